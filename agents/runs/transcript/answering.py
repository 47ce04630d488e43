"""The journal of whoever writes the answer: it streams the draft, and holds answers to their results."""

from collections.abc import Mapping

from agents.harness.model import Delta, Message
from agents.harness.tools import ToolCall, ToolReply
from agents.harness.transcript import calls_in, from_user, result_of
from agents.models import Run
from agents.runs.answer import checking
from agents.runs.answer.draft import Draft
from agents.runs.durability.changes import Change, NewEvent
from agents.runs.durability.leases import Lease
from agents.runs.results import StepResults
from agents.runs.transcript.journal import StepJournal
from agents.tools.finalize import Finalize

REPAIRS = 1


class AnsweringJournal(StepJournal):
    def __init__(self, lease: Lease, results: StepResults, messages: list[Message], replies: int = 0) -> None:
        super().__init__(lease, results, messages, replies)
        self._draft = Draft()

    def append(self, change: Change, message: Message, holds: Mapping[str, str] | None = None) -> None:
        super().append(change, message, holds)
        calls = calls_in(message["content"])
        if message["role"] == "user" or (calls and all(call.name != Finalize.name for call in calls)):
            self._emit(change, self._draft.reset())  # The work goes on, so that text was not the answer.

    def stream(self, delta: Delta) -> None:
        self.lease.emit(list(self._draft.events_for(delta)))

    def review(self, answer: str, call: ToolCall | None) -> bool:
        run = self.lease.run
        if run.repairs >= REPAIRS or self.lease.stop.reason:
            return True
        if not (faults := checking.checked(run, answer, self.results).faults):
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
