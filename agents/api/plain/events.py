"""Events in plain detail. One that is withheld keeps its `seq`, with empty `data`."""

from typing import Any
from uuid import UUID

from django.utils.translation import gettext_noop

from agents.api.plain import objects
from agents.api.plain.shapes import Plain, Quoted, keys, pick, prose
from agents.harness.events import EventType
from agents.runs.answer.draft import draft_at
from agents.runs.answer.quoted import written_in

#: What each tool is doing, in everyday words.
_DOING = {
    "query": gettext_noop("Looking up your data"),
    "metric": gettext_noop("Looking up your figures"),
    "explain_change": gettext_noop("Looking for what changed"),
    "read_result": gettext_noop("Reading the rows"),
    "combine": gettext_noop("Putting results together"),
    "compute": gettext_noop("Working out the figures"),
    "run_code": gettext_noop("Analysing the data"),
    "chart": gettext_noop("Drawing a chart"),
    "board": gettext_noop("Seeing to your board"),
    "set_alert": gettext_noop("Setting an alert"),
    "export": gettext_noop("Making a file to download"),
    "use_integration": gettext_noop("Using a connected service"),
    **dict.fromkeys(
        ("research", "wiki_grep", "wiki_read", "load_skill"), gettext_noop("Reading up on your data")
    ),
    **dict.fromkeys(("read_file", "find_files"), gettext_noop("Reading your files")),
    **dict.fromkeys(("write_file", "edit_file", "delete_file", "save_skill"), gettext_noop("Updating notes")),
    **dict.fromkeys(
        ("list_schedules", "save_schedule", "cancel_schedule"), gettext_noop("Seeing to your schedules")
    ),
}


def _tool_call(call: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    return {
        **pick(keys("id tool clone"), call, quoted),
        "label": _DOING.get(call["tool"], gettext_noop("Working on it")),
    }


def _failure(error: str, quoted: Quoted) -> str:
    return gettext_noop("This step didn't work.")


class _ApprovalEvent(objects.Approval):
    approval_id: Plain[UUID]


_DATA: dict[str, Any] = {
    EventType.MESSAGE: keys("text key"),
    EventType.BACKPRESSURE: keys("reason position message"),
    EventType.RESET: keys("reason"),
    EventType.WARNING: objects.warning,
    EventType.PLAN: {"items": [keys("status") | {"text": prose}]},
    EventType.DELEGATE: {"tasks": [keys("clone source")]},
    EventType.CLONE: keys("clone status") | {"error": _failure},
    EventType.TOOL_CALL: _tool_call,
    EventType.TOOL_RESULT: keys(
        "id tool clone ms result row_count truncated file version approval_id outcome caveat"
    )
    | {"error": _failure, "files": [objects.Artifact]},
    EventType.APPROVAL: _ApprovalEvent,
    EventType.DECISION: _ApprovalEvent,
    EventType.FINALIZE: objects.ANSWER,
    EventType.ERROR: objects.error,
    EventType.DONE: keys("status"),
}


def event(value: dict[str, Any], quoted: Quoted) -> dict[str, Any]:
    """A piece of the draft is withheld here, since it can't be judged alone: see `PlainStream`."""
    return value | {"data": pick(_DATA.get(value["type"], {}), value["data"], quoted.within(value))}


def plain_draft_at(run_id: str, seq: int) -> str:
    """What plain detail was shown of a run's draft, up to that event."""
    draft = draft_at(run_id, seq)
    return draft and draft[: Quoted(run_id).screen.certain_length(draft)]


class PlainStream:
    """One client's events, in order. A draft flows until it may be quoting a query, and the rest waits for the answer."""

    def __init__(self, conversation_id: UUID, after: int) -> None:
        self._quoted, self._after = Quoted(conversation_id=conversation_id), after
        self._run_id, self._draft, self._shown = "", "", 0

    def screened(self, events: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for call in (each["data"] for each in events if each["type"] == EventType.TOOL_CALL):
            for text in written_in(call):
                self._quoted.screen.learn(text)
        shown = [event(each, self._quoted) for each in events]
        for at, each in enumerate(events):
            if each["type"] == EventType.RESET and each["run_id"] == self._run_id:
                self._draft, self._shown = "", 0
            elif each["type"] == EventType.TEXT:
                answers = [
                    it["data"]["answer"] for it in shown[at + 1 : at + 2] if it["type"] == EventType.FINALIZE
                ]
                shown[at]["data"] = {"text": self._more(each, *answers)}
        return shown

    def _more(self, piece: dict[str, Any], answer: str | None = None) -> str:
        if piece["run_id"] != self._run_id:
            self._run_id = piece["run_id"]
            self._draft = draft_at(self._run_id, piece["seq"] - 1) if self._after else ""
            self._shown = self._quoted.screen.certain_length(self._draft)
        self._draft += piece["data"]["text"]
        if answer is not None and answer.startswith(self._draft[: self._shown]):
            return answer[self._shown :]
        more = self._draft[self._shown : self._quoted.screen.certain_length(self._draft)]
        self._shown += len(more)
        return more
