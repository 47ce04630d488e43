"""How a request fails when it certainly had no effect. When it may have had one, it raises OutcomeUnknown."""

from workspace.common.errors import NotDone


class NotSent(NotDone):
    """The request certainly did not take effect."""

    code = "not_sent"


class Unreachable(NotSent):
    """Trying again may help."""


class Busy(Unreachable):
    """The other side turned it away for now, and may have said for how long."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class Rejected(NotSent):
    """The other side answered, and said no."""
