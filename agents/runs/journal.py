"""What the journals of brain and clone share: each entry commits with its events, under the lease."""

import time
from typing import Any

from agents.harness.events import EventType
from agents.harness.model import Delta, Message, Reply
from agents.harness.tools import ToolCall, ToolReply
from agents.harness.transcript import calls_in, result_of
from agents.runs.accounting import record_call
from agents.runs.changes import Change
from agents.runs.leases import Lease
from agents.tools.delegate import DelegateTool
from agents.tools.finalize import Finalize
from agents.tools.plan import Plan
from workspace.text import shorten

_HAVE_THEIR_OWN_EVENTS = (Finalize.name, DelegateTool.name, Plan.name)


class StepJournal:
    """Keeps messages in memory. That is enough for a clone, which only reads and can start again."""

    def __init__(self, lease: Lease, messages: list[Message], replies: int = 0) -> None:
        self.lease = lease
        self.messages = messages
        self.replies = replies
        self._clone = lease.step.pk if lease.step.reports_to_id else None
        self._replied_at = time.monotonic()

    def stream(self, delta: Delta) -> None:
        """A clone's words are for the brain, so nobody watches them."""

    def record_reply(self, reply: Reply) -> None:
        with self.lease.changing() as change:
            record_call(self.lease.run, self.lease.step.kind, reply)
            self.append(change, {"role": "assistant", "content": reply.content})
            for call in calls_in(reply.content):
                self._show(change, EventType.TOOL_CALL, call, {"arguments": call.arguments})
        self.replies += 1
        self._replied_at = time.monotonic()

    def record_result(self, call: ToolCall, reply: ToolReply) -> None:
        data = {"error": shorten(reply.text, 1000) if reply.is_error else None, **reply.data}
        data["ms"] = round((time.monotonic() - self._replied_at) * 1000)
        with self.lease.changing() as change:
            self.append(change, result_of(call, reply))
            self._show(change, EventType.TOOL_RESULT, call, data)

    def record_note(self, note: Message) -> None:
        with self.lease.changing() as change:
            self.append(change, note)

    def review(self, answer: str, call: ToolCall | None) -> bool:
        return True

    def append(self, change: Change, message: Message) -> None:
        self.messages.append(message)

    def _show(self, change: Change, type: EventType, call: ToolCall, data: dict[str, Any]) -> None:
        if call.name not in _HAVE_THEIR_OWN_EVENTS:
            change.emit(
                self.lease.run, type, {"id": call.id, "tool": call.name, "clone": self._clone, **data}
            )
