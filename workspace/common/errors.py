"""Refusals that any action may raise. Every face shows the code and the text as they are."""


class Problem(Exception):
    code = "invalid"
    status = 400

    def __init__(self, message: str, *, code: str | None = None, status: int | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.status = status or self.status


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
