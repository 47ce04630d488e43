"""A circuit breaker per table, kept in PostgreSQL so that all processes share it."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from datasources.stores.errors import Busy, Unavailable
from datasources.stores.models import Circuit, Source
from workspace.db.statements import brief_transaction, execute

WHOLE_SOURCE = ""
_ANY_FAILING = f"SELECT 1 FROM {Circuit._meta.db_table} WHERE source_id = %s LIMIT 1"


class CircuitOpen(Unavailable):
    pass


class Breaker:
    """One query's view of its source's circuits."""

    def __init__(self, source: Source) -> None:
        self._source = source
        circuits = source.circuits.all() if execute(_ANY_FAILING, [source.pk]) else ()
        self._failing = {circuit.table: circuit for circuit in circuits}

    @contextmanager
    def around(self, tables: Iterable[str]) -> Iterator[None]:
        """Refuses at once while a table's circuit is open. Only Unavailable counts as a failure."""
        tables = sorted(tables)
        failing = [self._failing[table] for table in tables if table in self._failing]
        self._admit([circuit for circuit in failing if circuit.retry_at])
        try:
            yield
        except Busy:
            raise
        except Unavailable as error:
            for table in sorted(error.tables) or tables:
                self._count_failure(table, str(error))
            raise
        if failing:
            Circuit.objects.filter(pk__in=[circuit.pk for circuit in failing]).delete()

    def _admit(self, open_circuits: list[Circuit]) -> None:
        if not open_circuits:
            return
        now = timezone.now()
        with brief_transaction():  # A query that can't probe all its tables takes no table's probe.
            for circuit in open_circuits:
                # Half-open: whoever moves the time forward is the one probe.
                due = Circuit.objects.filter(pk=circuit.pk, retry_at__lte=now)
                if not due.update(retry_at=now + self._pause()):
                    wait = max(1, math.ceil(((circuit.retry_at or now) - now).total_seconds()))
                    raise CircuitOpen(
                        f"`{circuit.table or self._source.name}` is paused after repeated failures, and "
                        f"will be tried again in {wait} s. The last failure: {circuit.cause}"
                    )

    def _count_failure(self, table: str, cause: str) -> None:
        with brief_transaction():
            circuit, _ = Circuit.objects.select_for_update().get_or_create(source=self._source, table=table)
            circuit.failures += 1
            circuit.cause = cause
            if circuit.failures >= settings.DESCANT_BREAKER_FAILURES:
                circuit.retry_at = timezone.now() + self._pause()
            circuit.save()

    @staticmethod
    def _pause() -> timedelta:
        return timedelta(seconds=settings.DESCANT_BREAKER_SECONDS)
