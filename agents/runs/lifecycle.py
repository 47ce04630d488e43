"""How a run goes on and how it ends. Callers hold the conversation's lock."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from agents.harness.events import EventType
from agents.harness.tools import ToolReply
from agents.harness.transcript import open_calls, result_of, text_block
from agents.models import Conversation, Message, Run, Step
from agents.models.states import State
from agents.runs import admission
from agents.runs.answer.draft import STOPPED, draft_of
from agents.runs.answer.partial import told_of_actions
from agents.runs.durability import queue
from agents.runs.durability.changes import Change
from agents.runs.durability.leases import turn_seconds
from agents.runs.spending.accounting import months_so_far, usage_of
from approvals import actions as approvals
from workspace.artifacts.redaction import without_links
from workspace.db.compiled import compiled
from workspace.db.statements import insert, update


def carry_on(change: Change, run: Run) -> None:
    """Gives a run a new step and a new deadline."""
    deadline = change.now + timedelta(seconds=turn_seconds(run))
    Run.objects.filter(pk=run.pk).update(deadline=deadline, continuations=run.continuations + 1)
    _drop_draft(change, run)
    step = Step.objects.create(run=run, kind=Step.Kind.BRAIN, status=Step.Status.READY, sent_at=change.now)
    queue.enqueue(change, [step])


def take_new_rights(change: Change, run: Run) -> None:
    """The run goes on under its member's rights as they are now. What it found under wider ones is withheld."""
    rights = run.member.rights
    has_found_things = run.kind == Run.Kind.DECISION or run.steps.count() > 1 or run.messages.exists()
    if has_found_things and not rights.covers_now(run.rights):
        # Now, because the events that announce this repeat the arguments, and must be withheld with the rest.
        approvals.withdraw(run.id, "Withdrawn, because the user's rights changed.")
        announce_decisions(change, run)
        if not rights.covers(run.rights):
            run.withheld_until = Conversation.objects.get(pk=run.conversation_id).last_seq + len(
                change.events
            )
        change.emit(run, EventType.RESET)
        message = "Your rights changed while this was being answered, so what had been found is left out."
        change.emit(run, EventType.WARNING, {"code": "rights_changed", "message": message})
        for clone in run.steps.filter(kind=Step.Kind.CLONE):
            report: dict[str, Any] = {"text": None, "error": "the user's rights changed", "previews": []}
            update(clone, task=clone.task | {"goal": "An earlier task"}, report=report)
    update(run, rights=rights.stamp, withheld_until=run.withheld_until)


def abandon_transcript(run: Run) -> None:
    _close_transcript(run, ToolReply("Not finished: the turn failed.", True), "(This turn failed.)")


def announce_decisions(change: Change, run: Run) -> None:
    for approval in approvals.take_unannounced(run.id):
        if not run.finished_at:  # Nothing follows a run's `done`.
            change.emit(
                run, EventType.DECISION, {"approval_id": str(approval.pk), **approvals.describe(approval)}
            )


def deliver(change: Change, run: Run, answer: dict[str, Any], *, in_transcript: bool = True) -> None:
    """End with an answer. Afterwards the text events since the last reset spell it exactly."""
    draft, text = draft_of(run), answer["answer"]
    if not text.startswith(draft):
        change.emit(run, EventType.RESET)
        draft = ""
    if rest := text.removeprefix(draft):
        change.emit(run, EventType.TEXT, {"text": rest})
    change.emit(run, EventType.FINALIZE, answer)
    run.answer = answer
    if in_transcript:
        _close_transcript(run, ToolReply("Delivered."))
    else:
        _close_transcript(run, ToolReply("Not finished: the turn ended first.", True), without_links(text))
    _end(change, run, State.DONE, "the turn ended")


def fail(change: Change, run: Run, code: str, message: str) -> None:
    actions = " ".join(told_of_actions(run, everything=True))
    run.error = {"code": code, "message": f"{message} {actions}".strip()}
    if actions:
        run.error["actions"] = actions  # For plain detail, which is not shown the cause.
    _drop_draft(change, run)
    change.emit(run, EventType.ERROR, run.error)
    _close_transcript(
        run, ToolReply("Not finished: the turn failed.", True), f"(This turn failed.) {actions}".strip()
    )
    _end(change, run, State.FAILED, "the turn failed")


def cancel(change: Change, run: Run, why: str = "the user cancelled") -> None:
    """Ends the run at once. Its workers find their leases gone, stop, and can write nothing more."""
    if run.state == State.BEHIND:
        admission.announce(change, run)
    if draft_of(run):
        change.emit(run, EventType.RESET, STOPPED)
    if actions := " ".join(told_of_actions(run, everything=True)):
        change.emit(run, EventType.WARNING, {"code": "actions", "message": actions})
    _close_transcript(
        run, ToolReply(f"Not finished: {why}.", True), f"(This turn stopped: {why}.) {actions}".strip()
    )
    _end(change, run, State.CANCELLED, why)


def _drop_draft(change: Change, run: Run) -> None:
    if draft_of(run):
        change.emit(run, EventType.RESET)


def _close_transcript(run: Run, reply: ToolReply, last_word: str = "") -> None:
    """Providers refuse a history in which a tool call has no result."""
    if run.engine != Run.Engine.BRAIN:
        return
    saved = _messages_of(run.pk)
    closing = [result_of(call, reply) for call in open_calls(saved)]
    if saved and last_word:
        closing.append({"role": "assistant", "content": [text_block(last_word)]})
    insert(
        *(
            Message(conversation_id=run.conversation_id, run=run, rights=run.rights, **each)
            for each in closing
        )
    )


@compiled
def _messages_of(run_id: UUID) -> QuerySet[Message, Any]:
    return Message.objects.filter(run=run_id).order_by("id").values("role", "content")


def _end(change: Change, run: Run, state: State, why: str) -> None:
    approvals.withdraw(run.id, f"Withdrawn, because {why}.")
    announce_decisions(change, run)
    # The run goes before its steps, because admission adds a step only while it holds the run's row.
    run.move_to(state, finished_at=change.now, answer=run.answer, error=run.error)
    Step.objects.filter(run=run, status__in=Step.UNFINISHED).update(status=Step.Status.DROPPED, owner=None)
    change.emit(run, EventType.USAGE, usage_of(run) | months_so_far(run.member))
    change.emit(run, EventType.DONE, {"status": run.status})
    queue.enqueue(change, admission.admit(change))
