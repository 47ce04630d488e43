"""The two ways in which a call gets no answer. The text is fit for a user and holds no secret."""


class IntegrationError(Exception):
    code = "integration_error"


class NotSent(IntegrationError):
    """The request certainly did not take effect."""

    code = "not_sent"


class Unreachable(NotSent):
    """Trying again may help."""


class Rejected(NotSent):
    """The other side answered, and said no."""


class OutcomeUnknown(IntegrationError):
    """The request may have taken effect, so it must not be repeated."""

    code = "outcome_unknown"
