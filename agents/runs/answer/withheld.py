"""What a member is shown of their own runs from when they had rights that they have since lost."""

from copy import copy
from typing import Any

from django.utils.translation import gettext_noop

from agents.harness.events import EventType
from agents.models import Run
from workspace.tenants.rights import Rights

WITHHELD = gettext_noop(
    "This is withheld, because your rights have changed since. Ask again for what you may see now."
)
#: These hold nothing from a source.
_ALWAYS_SHOWN = (EventType.MESSAGE, EventType.BACKPRESSURE, EventType.RESET, EventType.USAGE, EventType.DONE)


def as_shown(run: Run, rights: Rights) -> Run:
    """The run itself, or a copy that has only its question and its status. Never save the copy."""
    if rights.covers(run.rights):
        return run
    shown = copy(run)
    shown.answer, shown.error = run.answer and _answer(run.answer), run.error and _error(run.error)
    return shown


def shown_data(run: Run, rights: Rights, seq: int, type: str, data: dict[str, Any]) -> dict[str, Any]:
    """Of one of the run's events. One that is withheld has none."""
    is_covered = not rights.own or (rights.covers(run.rights) and seq > run.withheld_until)
    if is_covered or type in _ALWAYS_SHOWN:
        return data
    if type == EventType.FINALIZE:
        return _answer(data)
    return _error(data) if type == EventType.ERROR else {}


def _answer(answer: dict[str, Any]) -> dict[str, Any]:
    nothing: dict[str, Any] = {
        "citations": [],
        "figures": [],
        "files": [],
        "options": None,
        "verified_query": None,
    }
    return nothing | {
        "answer": WITHHELD,
        "partial": False,
        "engine": answer.get("engine", Run.Engine.BRAIN.value),
    }


def _error(error: dict[str, Any]) -> dict[str, Any]:
    return {"code": error["code"], "message": WITHHELD}
