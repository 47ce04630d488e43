"""The answer as it is being written: text events that a `reset` can take back."""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic_core import from_json

from agents.harness.events import EventType
from agents.harness.figures.references import resolve_draft
from agents.harness.model import Delta
from agents.harness.results import Results
from agents.models import Event, Run
from agents.runs.durability.changes import NewEvent
from agents.tools.finalize import Finalize
from workspace.common.text import storable
from workspace.db.compiled import compiled

#: The data of the `reset` that a cancel brings. The draft before it was cut short, rather than found wrong.
STOPPED = {"reason": "stopped"}


def draft_of(run: Run) -> str:
    """What a client that has read all of the run's events is showing."""
    return _spelled_by(_drafting_in(run.pk))


def draft_at(run_id: str, seq: int) -> str:
    """The same, for one that has read as far as that event."""
    events = Event.objects.filter(run=UUID(run_id), seq__lte=seq, type__in=[EventType.TEXT, EventType.RESET])
    return _spelled_by(events.order_by("seq").values_list("type", "data"))


def _spelled_by(events: Iterable[tuple[str, Any]]) -> str:
    draft = ""
    for type, data in events:
        draft = draft + data["text"] if type == EventType.TEXT else ""
    return draft


@compiled
def _drafting_in(run_id: UUID) -> QuerySet[Event, Any]:
    events = Event.objects.filter(run=run_id, type__in=[EventType.TEXT, EventType.RESET])
    return events.order_by("seq").values_list("type", "data")


class Draft:
    """Turns a model's deltas into events. The answer is plain text, or the argument of `finalize`."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._shown = ""
        self._thinking = False
        self._block: int | None = None
        #: What the model has written: its text, or once `_block` is set, the arguments of `finalize`.
        self._written = ""

    def events_for(self, delta: Delta) -> Iterator[NewEvent]:
        if delta.kind == "restart":
            yield from self.reset(even_if_empty=self._thinking)
        elif delta.kind == "thinking":
            self._thinking = True
            yield EventType.THINKING, {"text": storable(delta.text)}
        elif delta.kind == "text" and self._block is None:
            self._written += storable(delta.text)
            yield from self._show(self._written, "en")
        elif delta.kind == "arguments" and delta.tool == Finalize.name:
            if delta.index != self._block:
                yield from self.reset()
                self._block = delta.index
            self._written += storable(delta.text)
            yield from self._show(*_answer_so_far(self._written))

    def reset(self, even_if_empty: bool = False) -> list[NewEvent]:
        shown, self._shown, self._thinking, self._block, self._written = self._shown, "", False, None, ""
        return [(EventType.RESET, {})] if shown or even_if_empty else []

    def _show(self, written: str, locale: str) -> Iterator[NewEvent]:
        """A locale that comes after the text changes what was shown. The delivery then resets the draft."""
        text = resolve_draft(written.lstrip(), self._results, locale)
        if len(text) > len(self._shown) and text.startswith(self._shown):
            added, self._shown = text[len(self._shown) :], text
            yield EventType.TEXT, {"text": added}


def _answer_so_far(arguments: str) -> tuple[str, str]:
    """And its locale."""
    try:
        parsed = from_json(arguments, allow_partial="trailing-strings")
    except ValueError:  # Cut inside an escape; the next piece completes it.
        parsed = None
    if not (isinstance(parsed, dict) and isinstance(answer := parsed.get("answer"), str)):
        return "", ""
    return storable(answer).strip(), str(parsed.get("locale"))[:35]
