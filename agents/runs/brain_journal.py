"""The brain's journal: saves every message, streams the draft, and holds answers to their results."""

from collections.abc import Iterable
from typing import Any

from agents.harness.events import EventType
from agents.harness.model import Delta
from agents.harness.model import Message as WireMessage
from agents.harness.results import Results
from agents.harness.tools import ToolCall, ToolReply
from agents.harness.transcript import calls_in, from_user, result_of, without_thinking
from agents.models import Message, Run
from agents.runs import answers
from agents.runs.changes import Change
from agents.runs.draft import Draft, NewEvent
from agents.runs.journal import StepJournal
from agents.runs.leases import Lease
from agents.tools.finalize import Finalize

REPAIRS = 1


class BrainJournal(StepJournal):
    def __init__(self, lease: Lease, prefix: str, results: Results) -> None:
        saved = list(Message.objects.filter(conversation_id=lease.run.conversation_id).order_by("id"))
        of_this_run = [row for row in saved if row.run_id == lease.run.id]
        replies = sum(row.role == "assistant" for row in of_this_run)
        super().__init__(lease, [_restore(row, prefix) for row in saved], replies)
        self.opened = bool(of_this_run)
        self.holds = {digest for row in saved for digest in row.holds}
        self._prefix = prefix
        self._results = results
        self._draft = Draft()

    def open_turn(self, message: WireMessage, holds: list[str]) -> None:
        with self.lease.changing() as change:
            self.append(change, message, holds)

    def append(self, change: Change, message: WireMessage, holds: Iterable[str] = ()) -> None:
        Message.objects.create(
            conversation_id=change.conversation_id,
            run=self.lease.run,
            prefix=self._prefix,
            holds=list(holds),
            **message,
        )
        super().append(change, message)
        calls = calls_in(message["content"])
        if message["role"] == "user" or (calls and all(call.name != Finalize.name for call in calls)):
            self._emit(change, self._draft.reset())  # The work goes on, so that text was not the answer.

    def stream(self, delta: Delta) -> None:
        if events := list(self._draft.events_for(delta)):
            with self.lease.changing() as change:
                self._emit(change, events)

    def show_plan(self, plan: dict[str, Any]) -> None:
        with self.lease.changing() as change:
            change.emit(self.lease.run, EventType.PLAN, plan)

    def review(self, answer: str, call: ToolCall | None) -> bool:
        run = self.lease.run
        if run.repairs >= REPAIRS or self.lease.stop.reason:
            return True
        if not (faults := answers.check(answer, self._results).faults):
            return True
        objection = "\n".join(["Not delivered. Mend these, then give the whole answer again:", *faults])
        with self.lease.changing() as change:
            run.repairs += 1
            Run.objects.filter(pk=run.pk).update(repairs=run.repairs)
            self.append(change, result_of(call, ToolReply(objection, True)) if call else from_user(objection))
        return False

    def _emit(self, change: Change, events: list[NewEvent]) -> None:
        for type, data in events:
            change.emit(self.lease.run, type, data)


def _restore(row: Message, prefix: str) -> WireMessage:
    message = WireMessage(role="user" if row.role == "user" else "assistant", content=row.content)
    return message if row.prefix == prefix else without_thinking(message)
