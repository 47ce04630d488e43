"""What a member is told when a model fails. The cause names keys, hosts and bills, so it is the operator's."""

import logging

from django.utils.translation import gettext_noop

from agents.harness.model import ModelError
from agents.models import Run

logger = logging.getLogger(__name__)

_UNAVAILABLE = gettext_noop("Sorry, the assistant is not available right now. Please try again later.")
_BY_CODE = {
    "context_window": gettext_noop("This conversation has grown too long. Please start a new one."),
    "model_overloaded": gettext_noop(
        "Sorry, the assistant is very busy right now. Please try again in a moment."
    ),
}


def log_failure(run: Run, error: ModelError) -> None:
    logger.error("The model failed in run %s (%s): %s", run.id, error.code, error)


def told_of(run: Run, code: str, cause: str) -> str:
    """The operator's own turns, from the command line and in exams, get the cause itself."""
    is_a_models = code.startswith("model_") or code in _BY_CODE
    if not is_a_models or run.member.is_operator or run.kind == Run.Kind.EXAM:
        return cause
    return _BY_CODE.get(code, _UNAVAILABLE)
