"""The brain's journal: saves every message, and opens each turn with its briefing."""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from agents.harness.blocks import block
from agents.harness.events import EventType
from agents.harness.model import Message as WireMessage
from agents.harness.model import Reply
from agents.harness.transcript import from_user, without_thinking
from agents.models import Message
from agents.runs.briefing.brain import Briefing
from agents.runs.durability.changes import Change
from agents.runs.durability.leases import Lease
from agents.runs.results import StepResults
from agents.runs.transcript import compaction, storage
from agents.runs.transcript.answering import AnsweringJournal
from workspace.db.compiled import compiled
from workspace.db.statements import insert

#: Each is half the size of the last.
COMPACTIONS_IN_A_ROW = 3

#: Given what the conversation holds, and the share of the usual room to take.
Brief = Callable[[Mapping[str, str], float], Briefing]


class BrainJournal(AnsweringJournal):
    def __init__(self, lease: Lease, results: StepResults, prefix: str, brief: Brief) -> None:
        run = lease.run
        saved = storage.load(run.conversation_id)
        earlier = sum(row["run"] != str(run.id) for row in saved)
        self.opened = earlier < len(saved)
        replies = len(_replies_in(run.pk)) if self.opened else 0
        super().__init__(lease, results, [_restore(row, prefix) for row in saved], replies)
        self.holds = {name: digest for row in saved for name, digest in row["holds"].items()}
        self._turn_start, self._prefix, self._brief = earlier, prefix, brief
        self._compactions = 0

    def open_turn(self) -> None:
        self._open(self._brief(self.holds, 1), None)

    def compact(self) -> bool:
        if self._compactions == COMPACTIONS_IN_A_ROW:
            return False
        share = 1 / 2**self._compactions
        self._compactions += 1
        self._open(self._brief({}, share), compaction.summary(self.lease.run, share))
        return True

    def _open(self, briefing: Briefing, summary: str | None) -> None:
        run = self.lease.run
        with self.lease.changing() as change:
            blocks = [*filter(None, [summary]), *briefing.blocks]
            if briefing.passages:
                blocks.append(f"<wiki>\n{self.store(change, briefing.passages).text}\n</wiki>")
            blocks += [block("table", self.store(change, table).text) for table in briefing.tables]
            if briefing.pages or briefing.skills:
                shown = {"clone": None, "pages": briefing.pages, "skills": briefing.skills}
                change.emit(run, EventType.RESEARCH, shown)
            for outage in briefing.outages:
                change.emit(run, EventType.WARNING, {"code": "integration_unavailable", "message": outage})
            if summary is not None:
                self.messages, self.holds, self._turn_start = [], {}, 0
            message = from_user("\n".join([*blocks, briefing.now]), run.question)
            self.append(change, message, briefing.holds, starts_over=summary is not None)

    def record_reply(self, reply: Reply) -> None:
        self._compactions = 0
        super().record_reply(reply)

    def append(
        self,
        change: Change,
        message: WireMessage,
        holds: Mapping[str, str] | None = None,
        starts_over: bool = False,
    ) -> None:
        row = Message(
            conversation_id=change.conversation_id,
            run=self.lease.run,
            prefix=self._prefix,
            holds=dict(holds or {}),
            starts_over=starts_over,
            **message,
        )
        insert(row)
        super().append(change, message, holds)

    def show_plan(self, plan: dict[str, Any]) -> None:
        self.lease.emit([(EventType.PLAN, plan)])


@compiled
def _replies_in(run_id: UUID) -> QuerySet[Message, Any]:
    return Message.objects.filter(run=run_id, role="assistant").values_list("pk")


def _restore(row: storage.Saved, prefix: str) -> WireMessage:
    message = WireMessage(role="user" if row["role"] == "user" else "assistant", content=row["content"])
    return message if row["prefix"] == prefix else without_thinking(message)
