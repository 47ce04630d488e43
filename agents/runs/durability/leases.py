"""Claiming a step, keeping it, and writing only while it is still ours."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from cachetools import TTLCache, cached
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from agents.models import Run, Step
from agents.runs.durability.changes import Change, LeaseLost, NewEvent, change_at_once, changing, emit_alone
from workspace.db.compiled import compiled
from workspace.db.statements import release_connection, update
from workspace.runtime import telemetry
from workspace.runtime.stop import Stop

logger = logging.getLogger(__name__)

#: How soon a worker notices a cancel.
WATCH_SECONDS = 0.25
#: How long past its deadline a step may take to wind itself up before another worker does it.
OVERDUE_SECONDS = 5

# The one write outside the conversation's lock: a single statement that never waits for a row.
_RENEW = f"""
    UPDATE {Step._meta.db_table} SET seen_at = now(), overdue = owner = ANY(%s::uuid[])
    WHERE id IN (
        SELECT id FROM {Step._meta.db_table} WHERE status = 'running' AND owner = ANY(%s::uuid[]) AND NOT overdue
        FOR NO KEY UPDATE SKIP LOCKED
    )
"""
# The turn's clock starts with its first step, and stops while no worker has it, as during an outage.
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
            status = CASE WHEN deadline IS NULL THEN 'running' ELSE status END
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
    #: Held while an action is under way, which a worker that is draining lets finish.
    action: threading.Lock = field(default_factory=threading.Lock)
    confirmed_at: float = field(default_factory=time.monotonic)

    def changing(self, asking: str = "NULL", **values: Any) -> AbstractContextManager[Change]:
        return changing(self.run.conversation_id, (self.step.pk, self.step.owner), asking, **values)

    def emit(self, events: Sequence[NewEvent]) -> None:
        if events:
            emit_alone(self.run, (self.step.pk, self.step.owner), events)

    def finish(self, change: Change, report: dict[str, Any] | None = None) -> None:
        # On a copy, because the heartbeat knows the lease by its owner.
        update(copy(self.step), status=Step.Status.DONE, owner=None, seen_at=change.now, report=report)


def lease_time() -> timedelta:
    return timedelta(seconds=settings.DESCANT_LEASE_SECONDS)


def turn_seconds(run: Run) -> float:
    seconds: float = settings.DESCANT_SCHEDULE_SECONDS if run.scheduled else settings.DESCANT_TURN_SECONDS
    return seconds


def claimable(lease: timedelta) -> Q:
    return Q(status=Step.Status.READY) | Q(status=Step.Status.RUNNING, seen_at__lt=Now() - lease)


@compiled
def _worth_claiming(step_id: int, *, lease: timedelta) -> QuerySet[Step]:
    return Step.objects.filter(claimable(lease), pk=step_id)


@compiled
def _run_with_tenant(run_id: uuid.UUID) -> QuerySet[Run]:
    return Run.objects.select_related("member__tenant").filter(pk=run_id)


def find(step_id: int) -> Step | None:
    """The step, if it is worth trying to claim."""
    if heartbeat.draining:
        return None
    for step in _worth_claiming(step_id, lease=lease_time()):
        release_connection()  # A sibling may be reading the run for us.
        step.run = copy(_siblings_run(step)) if step.reports_to_id else _run_of(step)
        return step
    return None


def _run_of(step: Step) -> Run:
    if not (run := _run_with_tenant.first(step.run_id)):
        raise LeaseLost
    return run


#: Clones of one fan-out start together, and only read their run.
_siblings_run = cached(TTLCache(500, 2), lambda step: step.reports_to_id, condition=threading.Condition())(
    _run_of
)


def claim(step: Step, events: Sequence[NewEvent]) -> Lease | None:
    """The events are added only if the step becomes ours."""
    run, step.owner = step.run, uuid.uuid4()
    which = {"run": run.pk, "step": step.pk, "attempts": step.attempts, "owner": step.owner}
    times = {"lease": lease_time(), "turn": timedelta(seconds=turn_seconds(run))}
    if not (outcome := change_at_once(run, _CLAIM, events, **which, **times)):
        return None
    step.attempts += 1
    stop = _stop_for(step, outcome[0].total_seconds())
    return Lease(step, run, stop, overdue_at=time.monotonic() + stop.remaining + OVERDUE_SECONDS)


def _stop_for(step: Step, turn_left: float) -> Stop:
    if step.attempts > settings.DESCANT_STEP_ATTEMPTS:
        return Stop(0, f"the work was interrupted {settings.DESCANT_STEP_ATTEMPTS} times")
    is_clone = step.kind == Step.Kind.CLONE
    seconds = settings.DESCANT_CLONE_SECONDS if is_clone else settings.DESCANT_STEP_SECONDS
    limit = f"{seconds:g} s per {'clone' if is_clone else 'step'}"
    if turn_left < seconds:
        seconds, limit = turn_left, f"{turn_seconds(step.run):g} s per turn"
    return Stop(0 if step.overdue else seconds, f"the time limit of {limit} was reached")


class _Heartbeat:
    """One thread per process renews all its leases, and stops the steps that it no longer owns."""

    def __init__(self) -> None:
        self._held: dict[uuid.UUID | None, Lease] = {}
        self._lock = threading.Lock()
        self._running = False
        self.draining = False

    def drain(self) -> None:
        """Claims no more, and after a grace period hands back the steps that are still running."""
        self.draining = True
        timer = threading.Timer(settings.DESCANT_DRAIN_SECONDS, self._hand_back)
        timer.daemon = True
        timer.start()

    def _hand_back(self) -> None:
        for lease in sorted(dict(self._held).values(), key=lambda lease: lease.action.locked()):
            with lease.action, suppress(LeaseLost, DatabaseError), lease.changing() as change:
                long_ago = change.now - lease_time()  # So that the next sweep sends it.
                Step.objects.filter(pk=lease.step.pk).update(
                    status=Step.Status.READY, owner=None, sent_at=long_ago
                )
            lease.stop.set("the worker is shutting down")

    @contextmanager
    def keeping(self, lease: Lease) -> Iterator[None]:
        lease.stop.refresh = lambda: self._confirm_if_stale(lease)
        with self._lock:
            self._held[lease.step.owner] = lease
            if not self._running:
                self._running = True
                threading.Thread(target=self._beat, daemon=True, name="descant-heartbeat").start()
        try:
            with telemetry.step(
                lease.run.id,
                lease.step.kind,
                tenant=lease.run.member.tenant.slug,
                attempt=lease.step.attempts,
            ):
                yield
        finally:
            with self._lock:
                del self._held[lease.step.owner]
            lease.stop.refresh = lambda: None  # Breaks the cycle, so that the lease is freed at once.

    def _confirm_if_stale(self, lease: Lease) -> None:
        """When a frozen process wakes, its steps may go on before the heartbeat has looked."""
        if time.monotonic() - lease.confirmed_at > settings.DESCANT_LEASE_SECONDS / 2:
            with suppress(DatabaseError):
                self._stop_the_lost({lease.step.owner: lease})
            release_connection()

    def _beat(self) -> None:
        renewed = time.monotonic()
        while True:
            time.sleep(WATCH_SECONDS)
            with self._lock:
                if not (held := dict(self._held)):
                    self._running = False
                    return
            try:
                self._stop_the_lost(held)
                if time.monotonic() - renewed > settings.DESCANT_LEASE_SECONDS / 5:
                    self._renew(held)
                    renewed = time.monotonic()
            except DatabaseError as error:
                logger.warning("Could not renew leases: %s", error)
            finally:
                release_connection()

    @staticmethod
    def _stop_the_lost(held: dict[uuid.UUID | None, Lease]) -> None:
        asked_at = time.monotonic()
        steps = Step.objects.filter(pk__in=[lease.step.pk for lease in held.values()])
        owners = set(steps.values_list("owner", flat=True))
        for owner, lease in held.items():
            if owner in owners:
                lease.confirmed_at = asked_at
            else:
                lease.stop.set("the step was cancelled or taken over")

    @staticmethod
    def _renew(held: dict[uuid.UUID | None, Lease]) -> None:
        stuck = [owner for owner, lease in held.items() if time.monotonic() > lease.overdue_at]
        with connection.cursor() as cursor:
            cursor.execute(_RENEW, [stuck, list(held)])


heartbeat = _Heartbeat()
