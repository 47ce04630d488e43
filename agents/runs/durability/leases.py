"""Claiming a step, and writing only while it is still ours."""

import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from cachetools import TTLCache, cached
from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest, Now

from agents.harness.events import EventType
from agents.models import Run, Step
from agents.models.states import State
from agents.runs.durability.changes import (
    Change,
    Holder,
    LeaseLost,
    NewEvent,
    change_at_once,
    changing,
    emit_at_once,
)
from workspace.db.compiled import compiled
from workspace.db.statements import update
from workspace.runtime.stop import Stop

#: How long past its deadline a step may take to wind itself up before another worker does it.
OVERDUE_SECONDS = 5
#: In case it is the step itself that fills the disk.
MOST_EXCUSED = 100

# One statement takes the step, and if it is the run's first, moves the run from ADMITTED to RUNNING and starts
# the turn's clock. The clock stops while no worker has the run, as during an outage.
_CLAIM = f"""
    clock AS (SELECT clock_timestamp() AS now),
    claimed AS (
        UPDATE {Step._meta.db_table} SET status = 'running', owner = %(owner)s, seen_at = now, attempts = attempts + 1
        FROM clock WHERE id = %(step)s AND attempts = %(attempts)s
        AND (status = 'ready' OR status = 'running' AND seen_at < now - %(lease)s) RETURNING now
    ),
    timed AS (
        UPDATE {Run._meta.db_table} SET
            deadline = coalesce(deadline + (now - last_seen), now + %(turn)s),
            state = CASE state WHEN '{State.ADMITTED}' THEN '{State.RUNNING}' ELSE state END
        FROM claimed, (SELECT max(seen_at) AS last_seen FROM {Step._meta.db_table} WHERE run_id = %(run)s) AS before
        WHERE id = %(run)s AND (deadline IS NULL OR last_seen < now - %(lease)s) RETURNING deadline
    ),
    outcome AS (
        SELECT coalesce((TABLE timed), deadline) - now FROM claimed, {Run._meta.db_table} WHERE id = %(run)s
    )
"""


@dataclass
class Lease:
    step: Step
    run: Run
    stop: Stop
    overdue_at: float
    #: What the turn had left when the step was claimed.
    turn_left: float
    #: Held while an action is under way, which a worker that is draining lets finish.
    action: threading.Lock = field(default_factory=threading.Lock)
    claimed_at: float = field(default_factory=time.monotonic)
    confirmed_at: float = field(default_factory=time.monotonic)

    def changing(self) -> AbstractContextManager[Change]:
        """Raises LeaseLost, as `emit` does."""
        return changing(self.run.conversation_id, Holder(self.step.pk, self.step.owner))

    def emit(self, events: Sequence[NewEvent]) -> None:
        if events:
            emit_at_once(self.run, Holder(self.step.pk, self.step.owner), events)

    def explain_wait(self, reason: str, message: str) -> None:
        self.emit([(EventType.BACKPRESSURE, {"reason": reason, "message": message})])

    def postpone_turn(self) -> None:
        """Takes the step's time in queues off the turn's clock. Siblings wait together, so their waits don't add up."""
        worked = time.monotonic() - self.claimed_at - self.stop.postponed
        deadline = Greatest("deadline", Now() + timedelta(seconds=self.turn_left - worked))
        with self.changing():
            Run.objects.filter(pk=self.run.pk).update(deadline=deadline)

    def excuse(self) -> None:
        """Gives up the step, and takes this attempt off its count and off the turn's clock."""
        lost = timedelta(seconds=time.monotonic() - self.claimed_at)
        with suppress(DatabaseError):  # Then it is not tried again either, until writes work.
            Step.objects.filter(pk=self.step.pk, owner=self.step.owner, excused__lt=MOST_EXCUSED).update(
                status=Step.Status.READY, owner=None, excused=F("excused") + 1, seen_at=Now() - lost
            )

    def finish(self, change: Change, report: dict[str, Any] | None = None) -> None:
        # On a copy, because the heartbeat knows the lease by its owner.
        update(copy(self.step), status=Step.Status.DONE, owner=None, seen_at=change.now, report=report)


def lease_time() -> timedelta:
    return timedelta(seconds=settings.DESCANT_LEASE_SECONDS)


def turn_seconds(run: Run) -> float:
    seconds: float = settings.DESCANT_SCHEDULE_SECONDS if run.is_scheduled else settings.DESCANT_TURN_SECONDS
    return seconds


def claimable(lease: timedelta) -> Q:
    return Q(status=Step.Status.READY) | Q(status=Step.Status.RUNNING, seen_at__lt=Now() - lease)


@compiled
def _worth_claiming(step_id: int, *, lease: timedelta) -> QuerySet[Step]:
    return Step.objects.filter(claimable(lease), pk=step_id)


@compiled
def _run_with_tenant(run_id: uuid.UUID) -> QuerySet[Run]:
    return Run.objects.select_related("member__tenant", "member__group").filter(pk=run_id)


def find(step_id: int) -> Step | None:
    """The step, if it is worth trying to claim."""
    if not (step := _worth_claiming.first(step_id, lease=lease_time())):
        return None
    step.run = copy(_run_of_siblings(step)) if step.reports_to_id else _run_of(step)
    return step


def _run_of(step: Step) -> Run:
    if not (run := _run_with_tenant.first(step.run_id)):
        raise LeaseLost
    return run


@cached(TTLCache(500, ttl=2), key=lambda step: step.reports_to_id, condition=threading.Condition())
def _run_of_siblings(step: Step) -> Run:
    """Clones of one fan-out start together and never change their run, so one of them reads it for all."""
    return _run_of(step)


def claim(step: Step, events: Sequence[NewEvent]) -> Lease | None:
    """The events are added only if the step becomes ours."""
    run, step.owner = step.run, uuid.uuid4()
    which = {"run": run.pk, "step": step.pk, "attempts": step.attempts, "owner": step.owner}
    times = {"lease": lease_time(), "turn": timedelta(seconds=turn_seconds(run))}
    if not (outcome := change_at_once(run, _CLAIM, which | times, events)):
        return None
    step.attempts += 1
    run.state = State.RUNNING
    stop = _stop_for(step, turn_left := outcome[0].total_seconds())
    return Lease(step, run, stop, time.monotonic() + stop.remaining + OVERDUE_SECONDS, turn_left)


def _stop_for(step: Step, turn_left: float) -> Stop:
    if step.counted_attempts > settings.DESCANT_STEP_ATTEMPTS:
        return Stop(0, f"the work was interrupted {settings.DESCANT_STEP_ATTEMPTS} times")
    is_clone = step.kind == Step.Kind.CLONE
    seconds = settings.DESCANT_CLONE_SECONDS if is_clone else settings.DESCANT_STEP_SECONDS
    limit = f"{seconds:g} s per {'clone' if is_clone else 'step'}"
    if turn_left < seconds:
        seconds, limit = turn_left, f"{turn_seconds(step.run):g} s per turn"
    return Stop(0 if step.overdue else seconds, f"the time limit of {limit} was reached")
