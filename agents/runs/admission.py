"""Which runs may use workers now. Holding a place is a state of a run's row, so no crash can leak one.

Chat goes before scheduled work. Among tenants, the one with the fewest places goes first, and then the one
that has gone longest without a new one.
"""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from agents.harness.events import EventType
from agents.models import Conversation, Run, Step
from agents.models.states import HOLDING_A_PLACE, WANTING_A_PLACE, State
from agents.runs.durability import queue
from agents.runs.durability.changes import Change, changing
from workspace.common.errors import Problem
from workspace.db.compiled import compiled
from workspace.db.statements import brief_transaction, insert, lock
from workspace.tenants.models import Tenant

ANNOUNCED_AT_A_TIME = 100
_SCHEDULED = Q(kind__in=Run.SCHEDULED_KINDS)
_WAITING = Q(state__in=WANTING_A_PLACE)
_QUEUED_CHAT = Q(finished_at=None, state__in=[State.BEHIND, *WANTING_A_PLACE]) & ~_SCHEDULED

#: How many places are held, by tenant and by whether the runs are scheduled.
Places = Counter[tuple[int, bool]]


class _Waiter(NamedTuple):
    id: UUID
    tenant_id: int
    scheduled: bool
    created_at: datetime
    #: 1 for its tenant's oldest.
    rank: int


def admit(change: Change) -> list[Step]:
    """Lets the conversation's next run wait for a place, and hands out all free places.

    Returns a step to enqueue for each run that got one, in any conversation.
    """
    run = _take_up_next(change)
    steps = _hand_out(change.now)
    is_left_waiting = run and run.state in WANTING_A_PLACE and run.pk not in {step.run_id for step in steps}
    if run and is_left_waiting and not run.position and not run.is_scheduled:
        _tell_position(change, run, _positions().get(run.pk, 1))
    return steps


def refuse_if_full(run: Run) -> None:
    """Call after `admit`, in the transaction that stores the run, so that a refusal undoes it."""
    if not _is_queued(run.pk):
        return
    queued = Run.objects.filter(_QUEUED_CHAT)
    for count, limit, whose in (
        (queued.filter(tenant=run.tenant_id).count(), settings.DESCANT_QUEUE_PER_TENANT, "of this tenant's "),
        (queued.count(), settings.DESCANT_QUEUE, ""),
    ):
        if count > limit:
            message = f"{limit} {whose}messages are already waiting. Try again shortly."
            raise Problem(message, code="queue_full", status=429)


def announce(change: Change, run: Run) -> None:
    """A run's first event. It comes only when the run before it has ended, so that their events never mix."""
    change.emit(run, EventType.MESSAGE, {"text": run.question, "key": run.idempotency_key})


def sweep() -> None:
    """Hands out the places that nobody else did, and tells waiting runs when they have moved up."""
    if not _anyone_waiting():
        return
    with brief_transaction():
        steps = _hand_out(timezone.now())
    for step in steps:
        queue.send(step)
    waiting, positions = Run.objects.filter(_WAITING), _positions()
    moved = [
        run for run in waiting.filter(pk__in=positions).defer("question") if run.position != positions[run.pk]
    ]
    for run in sorted(moved, key=lambda run: positions[run.pk])[:ANNOUNCED_AT_A_TIME]:
        with suppress(Conversation.DoesNotExist), changing(run.conversation_id) as change:
            if waiting.filter(pk=run.pk, position=run.position).exists():
                _tell_position(change, run, positions[run.pk])


@compiled
def unfinished_in(conversation_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(conversation=conversation_id, finished_at=None).order_by("created_at")


def _take_up_next(change: Change) -> Run | None:
    """The conversation's active run. If it has none, its oldest message becomes that."""
    unfinished = unfinished_in(change.conversation_id)
    if active := next((run for run in unfinished if run.state != State.BEHIND), None):
        return active
    if not unfinished:
        return None
    unfinished[0].move_to(State.WAITING)
    announce(change, unfinished[0])
    return unfinished[0]


def _hand_out(now: datetime) -> list[Step]:
    lock("admission")
    if not _anyone_waiting():
        return []
    held, steps = _places(), []
    if held.total() >= settings.DESCANT_RUNS:
        return []
    for waiter in _in_order(held, settings.DESCANT_RUNS_PER_TENANT, scheduled_too=_has_scheduled_room(held)):
        if _has_room(waiter, held) and (step := _give_place(waiter.id, now)):
            steps.append(step)
            held[waiter.tenant_id, waiter.scheduled] += 1
    return steps


def _has_room(waiter: _Waiter, held: Places) -> bool:
    chat, scheduled = held[waiter.tenant_id, False], held[waiter.tenant_id, True]
    per_tenant = settings.DESCANT_RUNS_PER_TENANT
    if held.total() >= settings.DESCANT_RUNS or chat + scheduled >= per_tenant:
        return False
    most_scheduled = _at_most_half(settings.DESCANT_SCHEDULED_RUNS_PER_TENANT, per_tenant)
    return not waiter.scheduled or (scheduled < most_scheduled and _has_scheduled_room(held))


def _has_scheduled_room(held: Places) -> bool:
    taken = sum(count for (_, scheduled), count in held.items() if scheduled)
    return taken < _at_most_half(settings.DESCANT_SCHEDULED_RUNS, settings.DESCANT_RUNS)


def _at_most_half(wanted: int, places: int) -> int:
    """Scheduled runs get no more, so that chat always finds a place."""
    return min(wanted, max(1, places // 2))


def _give_place(run_id: UUID, now: datetime) -> Step | None:
    """Returns the run's next step, or None if the run no longer waits."""
    if not (run := _locked_if_waiting.first(run_id)):
        return None
    step = Step(run=run, kind=Step.Kind.BRAIN, status=Step.Status.READY, sent_at=now)
    if run.state == State.WAITING:
        run.move_to(State.ADMITTED, placed_at=now, position=0)
    else:
        assert run.deadline and run.paused_at
        # The time spent waiting for a person, and then for a place, doesn't count against the turn.
        run.move_to(State.RUNNING, placed_at=now, position=0, deadline=run.deadline + (now - run.paused_at))
        step.seen_at = now
    insert(step)
    return step


def _in_order(held: Places, per_tenant: int, *, scheduled_too: bool) -> list[_Waiter]:
    waiters = [_Waiter(*row) for row in _oldest(per_tenant=per_tenant, scheduled_too=scheduled_too)]
    last_placed: dict[int, float] = {}
    if len(tenants := {waiter.tenant_id for waiter in waiters}) > 1:
        latest = Run.objects.filter(tenant=OuterRef("pk"), placed_at__isnull=False).order_by("-placed_at")
        times = Tenant.objects.filter(pk__in=tenants).values_list(
            "pk", Subquery(latest.values("placed_at")[:1])
        )
        last_placed = {tenant: at.timestamp() for tenant, at in times if at}
    return sorted(
        waiters,
        key=lambda each: (
            each.scheduled,
            held[each.tenant_id, each.scheduled] + each.rank,
            last_placed.get(each.tenant_id, 0),
            each.created_at,
        ),
    )


def _positions() -> dict[UUID, int]:
    in_order = _in_order(_places(), settings.DESCANT_QUEUE, scheduled_too=False)
    return {waiter.id: position for position, waiter in enumerate(in_order, 1)}


def _tell_position(change: Change, run: Run, position: int) -> None:
    Run.objects.filter(pk=run.pk).update(position=position)
    message = f"Descant is busy. This message is number {position} in the queue."
    change.emit(run, EventType.BACKPRESSURE, {"reason": "queued", "position": position, "message": message})


def _places() -> Places:
    return Counter({(tenant, scheduled): count for tenant, scheduled, count in _place_counts()})


@compiled
def _place_counts() -> QuerySet[Run, Any]:
    placed = Run.objects.filter(state__in=HOLDING_A_PLACE).annotate(scheduled=_SCHEDULED)
    return placed.values_list("tenant", "scheduled").annotate(Count("pk"))


@compiled
def _oldest(*, per_tenant: int, scheduled_too: bool) -> QuerySet[Run, Any]:
    waiting = Run.objects.filter(_WAITING, Q() if scheduled_too else ~_SCHEDULED)
    rank = Window(RowNumber(), partition_by=[F("tenant"), F("scheduled")], order_by="created_at")
    ranked = waiting.annotate(scheduled=_SCHEDULED).annotate(rank=rank)
    return ranked.filter(rank__lte=per_tenant).values_list(*_Waiter._fields)


@compiled
def _locked_if_waiting(run_id: UUID) -> QuerySet[Run]:
    """Its conversation is not locked, so a run that somebody is changing is left for the next round."""
    return Run.objects.filter(_WAITING, pk=run_id).select_for_update(skip_locked=True, no_key=True)


@compiled
def _anyone_waiting() -> QuerySet[Run, Any]:
    return Run.objects.filter(_WAITING).values_list("pk")[:1]


@compiled
def _is_queued(run_id: UUID) -> QuerySet[Run, Any]:
    return Run.objects.filter(_QUEUED_CHAT, pk=run_id).values_list("pk")
