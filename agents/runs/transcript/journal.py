"""What the journals of brain and clone share: each entry commits with its events, under the lease."""

from collections.abc import Mapping
from typing import Any

from agents.harness.events import EventType
from agents.harness.model import Block, Delta, Message, Reply
from agents.harness.results import Found, preview
from agents.harness.tools import ToolCall, ToolReply
from agents.harness.transcript import calls_in, result_of
from agents.runs.durability.changes import Change
from agents.runs.durability.leases import Lease
from agents.runs.results import StepResults
from agents.runs.spending.accounting import record_tool_use
from agents.tools.ask_user import AskUser
from agents.tools.delegate import DelegateTool
from agents.tools.finalize import Finalize
from agents.tools.plan import Plan
from agents.tools.wiki import WIKI
from workspace.common.text import shorten

_HAVE_THEIR_OWN_EVENTS = (Finalize.name, AskUser.name, DelegateTool.name, Plan.name)
KEPT_CHARS = 300


class StepJournal:
    """Keeps messages in memory. That is enough for a clone, which only reads and can start again."""

    def __init__(self, lease: Lease, results: StepResults, messages: list[Message], replies: int = 0) -> None:
        self.lease, self.results, self.messages, self.replies = lease, results, messages, replies
        #: Milliseconds by call id, for the calls that ran.
        self.timings: dict[str, int] = {}
        #: The pages, skills and other blocks that the messages hold, each with a digest.
        self.holds: dict[str, str] = {}
        self._turn_start = 0
        self._clone = lease.step.pk if lease.step.reports_to_id else None

    def turn(self) -> list[Message]:
        return self.messages[self._turn_start :]

    def stream(self, delta: Delta) -> None:
        """A clone's words are for the brain, so nobody watches them."""

    def record_reply(self, reply: Reply) -> None:
        message: Message = {"role": "assistant", "content": reply.content}
        events = [
            (EventType.TOOL_CALL, self._about(call) | {"arguments": call.arguments})
            for call in calls_in(reply.content)
            if call.name not in _HAVE_THEIR_OWN_EVENTS
        ]
        if self._clone:  # It saves no message.
            self.lease.emit(events)
            self.messages.append(message)
        else:
            with self.lease.changing() as change:
                self.append(change, message)
                for event in events:
                    change.emit(self.lease.run, *event)
        self.replies += 1

    def record_result(self, call: ToolCall, outcome: ToolReply | Found) -> None:
        with self.lease.changing() as change:
            reply = outcome if isinstance(outcome, ToolReply) else self.store(change, outcome)
            self.append(change, result_of(call, reply), reply.holds)
            error, ms = shorten(reply.text, 1000) if reply.is_error else None, self.timings.get(call.id, 0)
            if call.name not in _HAVE_THEIR_OWN_EVENTS:
                shown = self._about(call) | {"error": error, "ms": ms, **reply.data}
                change.emit(self.lease.run, EventType.TOOL_RESULT, shown)
                record_tool_use(self.lease.run, call.name, reply.is_error, ms)

    def store(self, change: Change, found: Found) -> ToolReply:
        result = self.results.save(change, found)
        if found.source == WIKI:
            paths = list(dict.fromkeys(row[0] for row in found.rows))
            change.emit(
                self.lease.run, EventType.RESEARCH, {"clone": self._clone, "pages": paths, "skills": []}
            )
        data = {
            "result": result.id,
            "row_count": len(result.rows),
            "truncated": result.truncated,
            **found.data,
        }
        return ToolReply(preview(result), data=data, holds=found.holds)

    def record_note(self, note: Message) -> None:
        with self.lease.changing() as change:
            self.append(change, note)

    def review(self, answer: str, call: ToolCall | None) -> bool:
        return True

    def compact(self) -> bool:
        """Keeps only the start of each tool's reply, which has its result's id."""

        def cut(block: Block) -> Block:
            return (
                block | {"content": shorten(block["content"], KEPT_CHARS)}
                if block["type"] == "tool_result"
                else block
            )

        before, self.holds = self.messages, {}
        self.messages = [
            {"role": each["role"], "content": list(map(cut, each["content"]))} for each in before
        ]
        return self.messages != before

    def append(self, change: Change, message: Message, holds: Mapping[str, str] | None = None) -> None:
        self.messages.append(message)
        self.holds |= holds or {}

    def _about(self, call: ToolCall) -> dict[str, Any]:
        return {"id": call.id, "tool": call.name, "clone": self._clone}
