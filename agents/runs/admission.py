"""Which runs may use workers now. A place is a flag on a run's row, so no crash can leak one.

Chat goes before scheduled work. Among tenants, the one with the fewest places goes first, and then the one
that has gone longest without a new one.
"""

from collections import Counter
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from agents.harness.events import EventType
from agents.models import Conversation, Run, Step
from agents.runs.durability import queue
from agents.runs.durability.changes import Change, changing
from workspace.common.errors import Problem
from workspace.db.compiled import compiled
from workspace.db.statements import brief_transaction, insert_with_ids, lock, update
from workspace.tenants.models import Tenant

ANNOUNCED_AT_A_TIME = 100
_UNPLACED = Q(finished_at=None, has_place=False) & ~Q(status=Run.Status.AWAITING_APPROVAL)
_WAITING = _UNPLACED & Q(active=True)
_anyone_waiting = compiled(lambda: Run.objects.filter(_WAITING).values_list("pk")[:1])
_is_queued = compiled(lambda id: Run.objects.filter(_UNPLACED, scheduled=False, pk=id).values_list("pk"))


class _Waiter(NamedTuple):
    id: UUID
    tenant_id: int
    scheduled: bool
    created_at: datetime
    #: 1 for its tenant's oldest.
    rank: int


def admit(change: Change, newcomer: Run | None = None) -> None:
    """Hands out the free places, and tells the newcomer if it got none."""
    steps = _hand_out(change.now)
    change.afterwards += [partial(queue.send_or_explain, step) for step in steps]
    if newcomer and not newcomer.scheduled and newcomer.pk not in {step.run_id for step in steps}:
        _tell(change, newcomer, _positions().get(newcomer.pk, 1))


def refuse_if_full(run: Run) -> None:
    """Call in the transaction that adds the run, after `admit`."""
    if not _is_queued(run.pk):
        return
    queued = Run.objects.filter(_UNPLACED, scheduled=False)
    lock("admission")
    for count, limit, whose in (
        (queued.filter(tenant=run.tenant_id).count(), settings.DESCANT_QUEUE_PER_TENANT, "of this tenant's "),
        (queued.count(), settings.DESCANT_QUEUE, ""),
    ):
        if count > limit:
            raise Problem(
                f"{limit} {whose}messages are already waiting. Try again shortly.",
                code="queue_full",
                status=429,
            )


def sweep() -> None:
    if not _anyone_waiting():
        return
    waiting = Run.objects.filter(_WAITING)
    with brief_transaction():
        steps = _hand_out(timezone.now())
    for step in steps:
        queue.send(step)
    positions = _positions()
    moved = [
        run for run in waiting.filter(pk__in=positions).defer("question") if run.position != positions[run.pk]
    ]
    for run in sorted(moved, key=lambda run: positions[run.pk])[:ANNOUNCED_AT_A_TIME]:
        try:
            with changing(run.conversation_id) as change:
                if waiting.filter(pk=run.pk, position=run.position).exists():
                    _tell(change, run, positions[run.pk])
        except Conversation.DoesNotExist:
            continue


def _hand_out(now: datetime) -> list[Step]:
    lock("admission")
    if not _anyone_waiting():
        return []
    held = _places()
    free = settings.DESCANT_RUNS - held.total()
    # At most half, so that chat always finds a place.
    most_scheduled = min(settings.DESCANT_SCHEDULED_RUNS, max(1, settings.DESCANT_RUNS // 2))
    free_scheduled = most_scheduled - sum(count for (_, scheduled), count in held.items() if scheduled)
    if free <= 0:
        return []
    steps: list[Step] = []
    for waiter in _in_order(held, settings.DESCANT_RUNS_PER_TENANT, scheduled_too=free_scheduled > 0):
        if len(steps) < free and _has_room(waiter, held, free_scheduled) and (step := _place(waiter.id, now)):
            steps.append(step)
            held[waiter.tenant_id, waiter.scheduled] += 1
            free_scheduled -= waiter.scheduled
    return steps


def _has_room(waiter: _Waiter, held: Counter[tuple[int, bool]], free_scheduled: int) -> bool:
    scheduled, limit = held[waiter.tenant_id, True], settings.DESCANT_RUNS_PER_TENANT
    if held[waiter.tenant_id, False] + scheduled >= limit:
        return False
    most_scheduled = min(settings.DESCANT_SCHEDULED_RUNS_PER_TENANT, max(1, limit // 2))
    return not waiter.scheduled or (free_scheduled > 0 and scheduled < most_scheduled)


def _place(run_id: UUID, now: datetime) -> Step | None:
    if not (run := _locked_if_waiting.first(run_id)):
        return None
    if run.deadline and run.paused_at:  # The wait for a person, and for a place, is not the turn's.
        run.deadline += now - run.paused_at
    update(run, has_place=True, placed_at=now, position=0, deadline=run.deadline)
    seen_at = now if run.paused_at else None
    step = Step(run=run, kind=Step.Kind.BRAIN, status=Step.Status.READY, sent_at=now, seen_at=seen_at)
    insert_with_ids(step)
    return step


@compiled
def _locked_if_waiting(run_id: UUID) -> QuerySet[Run]:
    """Its conversation is not locked, so a run that somebody is changing is left for the next round."""
    return Run.objects.filter(_WAITING, pk=run_id).select_for_update(skip_locked=True, no_key=True)


@compiled
def _place_counts() -> QuerySet[Run, Any]:
    return Run.objects.filter(has_place=True).values_list("tenant", "scheduled").annotate(Count("pk"))


def _places() -> Counter[tuple[int, bool]]:
    return Counter({(tenant, scheduled): count for tenant, scheduled, count in _place_counts()})


@compiled
def _oldest(*, per_tenant: int, scheduled_too: bool) -> QuerySet[Run, Any]:
    waiting = Run.objects.filter(_WAITING, Q() if scheduled_too else Q(scheduled=False))
    rank = Window(RowNumber(), partition_by=[F("tenant"), F("scheduled")], order_by="created_at")
    return waiting.annotate(rank=rank).filter(rank__lte=per_tenant).values_list(*_Waiter._fields)


def _in_order(held: Counter[tuple[int, bool]], per_tenant: int, *, scheduled_too: bool) -> list[_Waiter]:
    waiters = [_Waiter(*row) for row in _oldest(per_tenant=per_tenant, scheduled_too=scheduled_too)]
    served: dict[int, float] = {}
    if len(tenants := {waiter.tenant_id for waiter in waiters}) > 1:
        latest = Run.objects.filter(tenant=OuterRef("pk"), placed_at__isnull=False).order_by("-placed_at")
        times = Tenant.objects.filter(pk__in=tenants).values_list(
            "pk", Subquery(latest.values("placed_at")[:1])
        )
        served = {tenant: at.timestamp() for tenant, at in times if at}
    return sorted(
        waiters,
        key=lambda each: (
            each.scheduled,
            held[each.tenant_id, each.scheduled] + each.rank,
            served.get(each.tenant_id, 0),
            each.created_at,
        ),
    )


def _positions() -> dict[UUID, int]:
    return {
        waiter.id: position
        for position, waiter in enumerate(
            _in_order(_places(), settings.DESCANT_QUEUE, scheduled_too=False), 1
        )
    }


def _tell(change: Change, run: Run, position: int) -> None:
    Run.objects.filter(pk=run.pk).update(position=position)
    message = f"Descant is busy. This message is number {position} in the queue."
    change.emit(run, EventType.BACKPRESSURE, {"reason": "queued", "position": position, "message": message})
