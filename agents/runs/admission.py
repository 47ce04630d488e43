"""Which runs may use workers now. Holding a place is a state of a run's row, so no crash can leak one.

There are as many places for chat as the live workers can carry, so a turn waits before it begins and not
halfway through. Scheduled runs have places of their own. A run that has begun goes first; then the tenant with
the fewest places; then the one that has gone longest without a new one.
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
from django.utils.translation import gettext_noop

from agents.harness.events import EventType
from agents.models import Conversation, Run, Step
from agents.models.states import HOLDING_A_PLACE, WANTING_A_PLACE, State
from agents.runs.durability import queue, workers
from agents.runs.durability.changes import Change, changing
from workspace.common.errors import Problem
from workspace.db.compiled import compiled
from workspace.db.statements import brief_transaction, insert, locking
from workspace.runtime.shares import leaves_room
from workspace.tenants.models import Tenant

ANNOUNCED_AT_A_TIME = 100
QUEUED = gettext_noop("It is busy just now. This message is number {position} in the queue.")
NO_WORKER = gettext_noop("Nothing can be answered just now. The message is saved, and will be answered.")
_LOCK = locking("admission")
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
    state: str
    #: 1 for its tenant's oldest.
    rank: int


def admit(change: Change) -> list[Step]:
    """Lets the conversation's next run wait for a place, and hands out all free places.

    Returns a step to enqueue for each run that got one, in any conversation.
    """
    run = _take_up_next(change)
    capacity = workers.capacity(after=_LOCK)
    steps = _hand_out(change.now, capacity)
    if run and run.state in WANTING_A_PLACE and not run.position and not run.is_scheduled:
        if run.pk not in {step.run_id for step in steps}:
            _tell_position(change, run, _positions().get(run.pk, 1))
        elif not capacity.workers:  # Then there is no sweeper either, to say so later.
            change.emit(run, EventType.BACKPRESSURE, {"reason": "no_worker", "message": NO_WORKER})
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
        steps = _hand_out(timezone.now(), workers.capacity(after=_LOCK))
    for step in steps:
        queue.send(step)
    waiting, positions = Run.objects.filter(_WAITING), _positions()
    runs = waiting.filter(pk__in=positions).only("conversation", "position")
    # A long queue moves all the time, and a step from 180 to 179 is no news.
    moved = [run for run in runs if abs(run.position - positions[run.pk]) > run.position // 10]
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


def _hand_out(now: datetime, capacity: workers.Capacity) -> list[Step]:
    """The caller holds the lock."""
    if not _anyone_waiting():
        return []
    # While no worker is alive, as many as the next one to start will take.
    places = min(settings.DESCANT_RUNS, capacity.places or settings.DESCANT_WORKER_RUNS)
    held, steps = _places(), []
    for waiter in _in_order(held, settings.DESCANT_RUNS_PER_TENANT, scheduled_too=_has_scheduled_room(held)):
        if _has_room(waiter, held, places) and (step := _give_place(waiter.id, now)):
            steps.append(step)
            held[waiter.tenant_id, waiter.scheduled] += 1
    return steps


def _has_room(waiter: _Waiter, held: Places, places: int) -> bool:
    own, per_tenant = held[waiter.tenant_id, waiter.scheduled], settings.DESCANT_RUNS_PER_TENANT
    if waiter.scheduled:
        most = _at_most_half(settings.DESCANT_SCHEDULED_RUNS_PER_TENANT, per_tenant)
        return own < most and _has_scheduled_room(held)
    free = places - _taken(held, scheduled=False)
    if per_tenant >= settings.DESCANT_RUNS:  # The operator lets one tenant have them all.
        return free > 0
    return own < per_tenant and leaves_room(own, free)


def _taken(held: Places, *, scheduled: bool) -> int:
    return sum(count for (_, is_scheduled), count in held.items() if is_scheduled == scheduled)


def _has_scheduled_room(held: Places) -> bool:
    return _taken(held, scheduled=True) < _at_most_half(
        settings.DESCANT_SCHEDULED_RUNS, settings.DESCANT_RUNS
    )


def _at_most_half(wanted: int, places: int) -> int:
    """So that an operator who lowers chat's limits lowers these too."""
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
            each.state != State.RESUMING,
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
    message = QUEUED.format(position=position)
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
