"""A step's record of its work: the messages that its model is sent, and the events that people watch."""

from collections.abc import Mapping, Sequence
from typing import Any

from agents.harness.events import EventType
from agents.harness.model import Delta, Message, Reply
from agents.harness.results import Found, preview
from agents.harness.tools import ToolCall, ToolReply
from agents.harness.transcript import calls_in, result_of, text_block
from agents.runs.answer.draft import Draft
from agents.runs.durability.changes import Change
from agents.runs.durability.leases import Lease
from agents.runs.results import StepResults
from agents.runs.spending.accounting import record_tool_use
from agents.runs.transcript import storage
from agents.runs.transcript.withholding import withheld
from agents.tools.ask_user import AskUser
from agents.tools.delegate import DelegateTool
from agents.tools.finalize import Finalize
from agents.tools.plan import Plan
from agents.tools.wiki import WIKI
from workspace.common.text import shorten

_HAVE_THEIR_OWN_EVENTS = (Finalize.name, AskUser.name, DelegateTool.name, Plan.name)


class Journal:
    """Each entry commits together with its events, and only while the step has its lease.

    Messages are kept in memory, which is enough for a step that only reads and can start again. The brain's
    must outlive a crash, so it calls `continue_transcript`, after which every message is also stored.
    """

    def __init__(self, lease: Lease, results: StepResults) -> None:
        self.lease, self.results = lease, results
        self.messages: list[Message] = []
        #: How many replies the model has given in this turn.
        self.replies = 0
        #: Of this turn's tool calls. Approvals and clones are found by them, so none may come twice.
        self.call_ids: set[str] = set()
        #: Milliseconds by call id, for the calls that ran.
        self.timings: dict[str, int] = {}
        #: The pages, skills and other blocks that the messages hold, each with a digest.
        self.holds: dict[str, str] = {}
        self._turn_start = 0
        #: The positions of the messages that were made under rights which the member no longer has.
        self._withheld: set[int] = set()
        self._prefix: str | None = None
        self._clone = lease.step.pk if lease.step.reports_to_id else None
        self._draft = Draft(results)

    def continue_transcript(self, prefix: str) -> None:
        """Loads the conversation's messages. `prefix` is a digest of the model, system prompt and tools."""
        run, self._prefix = self.lease.run, prefix
        stored = storage.load(run.conversation_id)
        self.messages = [storage.as_message(row, prefix) for row in stored]
        rights = run.member.rights
        self._withheld = {at for at, row in enumerate(stored) if not rights.covers_now(row["rights"])}
        shown = (row for at, row in enumerate(stored) if at not in self._withheld)
        self.holds = {name: digest for row in shown for name, digest in row["holds"].items()}
        self._turn_start = sum(row["run"] != str(run.id) for row in stored)
        replies = storage.replies_in(run.pk)
        self.replies, self.call_ids = len(replies), {call.id for reply in replies for call in calls_in(reply)}

    def for_the_model(self) -> list[Message]:
        return [withheld(each) if at in self._withheld else each for at, each in enumerate(self.messages)]

    @property
    def ends_under_other_rights(self) -> bool:
        return len(self.messages) - 1 in self._withheld

    def turn(self) -> list[Message]:
        """The messages of this run."""
        return self.messages[self._turn_start :]

    def stream(self, delta: Delta) -> None:
        self.lease.emit(list(self._draft.events_for(delta)))

    def record_reply(self, reply: Reply) -> None:
        message: Message = {"role": "assistant", "content": reply.content}
        events = [
            (EventType.TOOL_CALL, self._about(call) | {"arguments": call.arguments})
            for call in calls_in(reply.content)
            if call.name not in _HAVE_THEIR_OWN_EVENTS
        ]
        if self._clone:  # It has only events to write, which takes one round trip.
            self.lease.emit(events)
            self.messages.append(message)
        else:
            with self.lease.changing() as change:
                self.append(change, message)
                for event in events:
                    change.emit(self.lease.run, *event)
        self.replies += 1
        self.call_ids |= {call.id for call in calls_in(reply.content)}

    def record_result(self, call: ToolCall, outcome: ToolReply | Found) -> None:
        with self.lease.changing() as change:
            reply = outcome if isinstance(outcome, ToolReply) else self.store(change, outcome)
            self.append(change, result_of(call, reply), reply.holds)
            if call.name not in _HAVE_THEIR_OWN_EVENTS:
                error = shorten(reply.text, 1000) if reply.is_error else None
                ms = self.timings.get(call.id, 0)
                shown = self._about(call) | {"error": error, "ms": ms, **reply.data}
                change.emit(self.lease.run, EventType.TOOL_RESULT, shown)
                record_tool_use(self.lease.run, call.name, reply.is_error, ms)

    def record_note(self, note: Message) -> None:
        with self.lease.changing() as change:
            self.append(change, note)

    def store(self, change: Change, found: Found) -> ToolReply:
        """Stores rows as a result, and returns what the model is shown of them."""
        result = self.results.save(change, found)
        if found.source == WIKI:
            paths = list(dict.fromkeys(row[0] for row in found.rows))
            change.emit(
                self.lease.run, EventType.RESEARCH, {"clone": self._clone, "pages": paths, "skills": []}
            )
        data = {"result": result.id, "row_count": len(result.rows), "truncated": result.truncated}
        return ToolReply(preview(result), data=data | found.data, holds=found.holds)

    def append(
        self,
        change: Change,
        message: Message,
        holds: Mapping[str, str] | None = None,
        *,
        starts_over: bool = False,
    ) -> None:
        """With `starts_over`, the message sums up and replaces all that came before it."""
        holds = dict(holds or {})
        if starts_over:
            self.messages, self.holds, self._turn_start, self._withheld = [], {}, 0, set()
        self.messages.append(message)
        self.holds |= holds
        if self._prefix is not None:
            storage.add(self.lease.run, message, prefix=self._prefix, holds=holds, starts_over=starts_over)
        calls = calls_in(message["content"])
        is_dropped = not message["content"]
        if (
            message["role"] == "user"
            or is_dropped
            or (calls and all(call.name != Finalize.name for call in calls))
        ):
            for event in self._draft.reset():  # The work goes on, so the text so far was not the answer.
                change.emit(self.lease.run, *event)

    def add_to_last(self, blocks: Sequence[str], holds: Mapping[str, str]) -> None:
        """Puts more before the question. Only while the model has not replied to it, and inside a change."""
        briefing, *rest = self.messages[-1]["content"]
        content = [text_block("\n".join([briefing["text"], *blocks])), *rest]
        self.messages[-1] = {"role": "user", "content": content}
        self.holds |= holds
        storage.amend_last(self.lease.run, content, holds)

    def _about(self, call: ToolCall) -> dict[str, Any]:
        return {"id": call.id, "tool": call.name, "clone": self._clone}
