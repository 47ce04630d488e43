"""What any action may raise. Every face shows the code and the text as they are, so they hold no secret."""


class Problem(Exception):
    code = "invalid"
    status = 400

    def __init__(self, message: str, *, code: str | None = None, status: int | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.status = status or self.status

    def about(self, what: str) -> "Problem":
        """The same refusal, saying which of several things it concerns."""
        return Problem(f"{what}: {self}", code=self.code, status=self.status)


class NotFound(Problem):
    """Also for what exists but belongs to somebody else."""

    code = "not_found"
    status = 404


class Forbidden(Problem):
    code = "forbidden"
    status = 403


class Conflict(Problem):
    code = "conflict"
    status = 409


class NotDone(Exception):
    """An effect on the outside world certainly did not happen."""


class OutcomeUnknown(Exception):
    """An effect on the outside world may have happened, so it must not be tried again."""

    code = "outcome_unknown"
