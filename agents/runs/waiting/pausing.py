"""A run that waits for a person holds no worker and no place.

The tool call that needs approval stays open in the transcript. After the decision, a new step makes the same
call again, and this time the gate finds its approval and carries it out or reports the refusal.

A new message ends the wait. It may well be about the action, so that is withdrawn, unless it is for somebody
else to approve. Then it is set aside, and `engines/deciding.py` takes it up once they have decided.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db.models import Q

from agents.harness.events import EventType
from agents.harness.outcomes import Proposal
from agents.models import Conversation, Run
from agents.models.states import State
from agents.runs import admission, lifecycle
from agents.runs.answer.partial import in_our_own_words, told_of_actions
from agents.runs.durability import queue
from agents.runs.durability.changes import Change, changing
from agents.runs.waiting import notices
from approvals import actions as approvals
from approvals.holds import last_restore
from approvals.models import Approval
from workspace.db.statements import insert
from workspace.tenants.eras import end_era

AT_A_TIME = 100
EARLIER = "About your earlier request: "
SET_ASIDE = "This is waiting for an admin to approve it. Their decision will appear in this conversation."


def pause(change: Change, run: Run, proposals: Sequence[Proposal]) -> None:
    ids: dict[str, Any] = {"conversation_id": run.conversation_id, "run_id": run.id}
    end_era(run.tenant_id)
    held = _was_asked_before_a_restore(run)
    for proposal in proposals:
        approval = approvals.request(run.member, latest=run.approve_by, held=held, **ids, **asdict(proposal))
        notices.arrange(run, approval)
        change.emit(
            run, EventType.APPROVAL, {"approval_id": str(approval.pk), **approvals.describe(approval)}
        )
    run.move_to(State.PAUSED, paused_at=change.now, watched_at=None)
    unfinished = admission.unfinished_in(run.conversation_id)
    if any(other.state == State.BEHIND and other.kind == Run.Kind.CHAT for other in unfinished):
        give_way(change, run)  # The message came while the turn was still thinking.
        return
    _go_on_if_decided(change, run.id)
    _let_decisions_pass(change)
    queue.enqueue(change, admission.admit(change))  # Its place is free for another run.


def give_way(change: Change, run: Run) -> None:
    """Ends a paused run, because another waits behind it."""
    if run.kind == Run.Kind.CHAT and approvals.set_aside(run.id):
        text = " ".join([*told_of_actions(run, everything=True), SET_ASIDE])
        lifecycle.deliver(change, run, in_our_own_words(run, text), in_transcript=False)
        _take_up_those_set_aside(change, run)  # Some may have been approved already.
    else:
        lifecycle.cancel(change, run, "the user sent a new message instead of deciding")


def _let_decisions_pass(change: Change) -> None:
    """What an admin has approved must not wait for days, until they get round to a later request."""
    unfinished = admission.unfinished_in(change.conversation_id)
    paused = next((run for run in unfinished if run.state == State.PAUSED), None)
    is_in_the_way = any(run.kind == Run.Kind.DECISION for run in unfinished)
    if (
        paused
        and is_in_the_way
        and paused.kind == Run.Kind.CHAT
        and approvals.waits_only_for_others(paused.id)
    ):
        give_way(change, paused)


def _was_asked_before_a_restore(run: Run) -> bool:
    """Then it may have got this far once already, and had the action carried out."""
    if not (restored_at := last_restore()):
        return False
    earlier = Q(created_at__lt=restored_at) | Q(occurrence__due_at__lt=restored_at)
    return Run.objects.filter(earlier, pk=run.pk).exists()


def take_decisions(conversation_id: UUID, run_id: UUID) -> None:
    """Safe to call at any time, and again."""
    try:
        with changing(conversation_id) as change:
            _go_on_if_decided(change, run_id)
    except Conversation.DoesNotExist:
        approvals.take_unannounced(run_id)


def sweep() -> None:
    approvals.expire()
    approvals.effects.give_up_on_the_silent()
    unannounced = Approval.objects.filter(announced=False).exclude(status=Approval.Status.PENDING)
    for ids in unannounced.values_list("conversation_id", "run_id").distinct()[:AT_A_TIME]:
        take_decisions(*ids)


def _take_up_those_set_aside(change: Change, run: Run) -> None:
    """Gives each that has been decided a run of its own."""
    approvals.take_unannounced(run.id)  # First, so that the sweeper finds a decision which lands in between.
    for approval in approvals.settled_aside(run.id):
        sequel = Run(
            conversation_id=run.conversation_id,
            member=run.member,
            tenant_id=run.tenant_id,
            kind=Run.Kind.DECISION,
            question=EARLIER + run.question.removeprefix(EARLIER),
            engine=run.engine,
            rights=approval.rights,  # Its events repeat the arguments.
            created_at=change.now,
        )
        insert(sequel)
        Approval.objects.filter(pk=approval.pk).update(run_id=sequel.pk, set_aside=False, announced=False)
    _let_decisions_pass(change)
    queue.enqueue(change, admission.admit(change))


def _go_on_if_decided(change: Change, run_id: UUID) -> None:
    run = Run.objects.select_related("member__tenant").get(pk=run_id)
    of_run = Approval.objects.filter(run_id=run_id)
    if run.finished_at:
        _take_up_those_set_aside(change, run)
        return
    if run.kind == Run.Kind.DECISION:  # It announces its own as it ends, after any run that is ahead of it.
        return
    # Looked at first, so that a decision which lands in between is announced before the run goes on.
    undecided = of_run.filter(Q(status=Approval.Status.PENDING) | Q(held=True)).exists()
    lifecycle.announce_decisions(change, run)
    if run.state != State.PAUSED or undecided:
        return
    if run.is_scheduled and of_run.filter(status=Approval.Status.EXPIRED).exists():
        lifecycle.cancel(change, run, "nobody approved it in time")  # Its next occurrence may be starting.
    else:
        end_era(run.tenant_id)
        run.move_to(State.RESUMING)
        queue.enqueue(change, admission.admit(change))
