"""Keeps a worker's leases alive, and stops the steps whose leases it has lost."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import OperationalError

from agents.models import Step
from agents.runs.durability import refusals
from agents.runs.durability.changes import LeaseLost
from agents.runs.durability.leases import Lease, lease_time
from workspace.db.statements import execute
from workspace.runtime import telemetry

logger = logging.getLogger(__name__)

#: How soon a worker notices a cancel.
WATCH_SECONDS = 0.25
# The one write outside the conversation's lock: a single statement that never waits for a row.
_RENEW = f"""
    UPDATE {Step._meta.db_table} SET seen_at = now(), overdue = owner = ANY(%s::uuid[])
    WHERE id IN (
        SELECT id FROM {Step._meta.db_table} WHERE status = 'running' AND owner = ANY(%s::uuid[]) AND NOT overdue
        FOR NO KEY UPDATE SKIP LOCKED
    )
"""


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
        lease.stop.explain_wait = lease.explain_wait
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
        except OperationalError as error:
            if refusals.note(error):
                lease.excuse()
            raise
        finally:
            with self._lock:
                del self._held[lease.step.owner]
            # Breaks the cycles, so that the lease is freed at once.
            lease.stop.refresh, lease.stop.explain_wait = lambda: None, lambda reason, message: None

    def _confirm_if_stale(self, lease: Lease) -> None:
        """When a frozen process wakes, its steps may go on before the heartbeat has looked."""
        if time.monotonic() - lease.confirmed_at > settings.DESCANT_LEASE_SECONDS / 2:
            with suppress(DatabaseError):
                self._stop_the_lost({lease.step.owner: lease})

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
        stuck = [
            owner
            for owner, lease in held.items()
            if time.monotonic() > lease.overdue_at + lease.stop.postponed
        ]
        execute(_RENEW, [stuck, list(held)])


heartbeat = _Heartbeat()
