"""Runs a guarded query, reads no more of its result than the limits allow, and trusts none that warned."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any

import pymysql
from pymysql.cursors import SSCursor

from datasources.stores.mysql import decoding
from datasources.stores.mysql.connections import ROUND_TRIP_SECONDS, Connections, text_rows
from datasources.stores.mysql.failures import HARMLESS, INTERRUPTED, UNKNOWN, Failure
from datasources.stores.mysql.guard import GuardedSql
from datasources.stores.mysql.wire import Connection, RowTooLarge
from datasources.stores.protocol import Limits, Rows, Sink
from datasources.stores.sql.decoding import DecodingBudget
from datasources.stores.sql.store import GRACE_SECONDS
from datasources.stores.values import row_too_large, take
from workspace.runtime.stop import Stop

#: A row as it is sent can be longer than its JSON. `take` makes the exact cut.
_SLACK_BYTES = 65_536


class Fetch:
    """One query's runs on the server, which share its time. Each raises a Failure."""

    def __init__(
        self, connections: Connections, guarded: GuardedSql, limits: Limits, seconds: float, stop: Stop
    ) -> None:
        self._connections, self._guarded, self._limits, self._stop = connections, guarded, limits, stop
        self._deadline = time.monotonic() + seconds
        self._columns = [output.name for output in guarded.written.outputs]
        self._types: list[int] = []
        #: Whether the last run was read to its end, where the server tells of its warnings.
        self._is_finished = False

    def run(self, into: Sink | None) -> Rows:
        guarded = self._guarded
        try:
            return self._pass(into, is_sealed=False)
        except Failure as failure:
            if not failure.may_come_from_a_row or guarded.sealed == guarded.usual:
                raise
            was_finished = self._is_finished
        self._stop.check()
        if not (into and into.count):
            return self._pass(into, is_sealed=True)
        # Rows that a sink has taken can't be taken back. They stand if only other tenants' rows warned.
        is_cut = self._count(into.count + 1, is_sealed=True) > into.count
        if is_cut and not was_finished:
            raise Failure(INTERRUPTED, "")
        return Rows([], [], is_cut)

    def _pass(self, into: Sink | None, *, is_sealed: bool) -> Rows:
        limits, budget = self._limits, DecodingBudget(self._limits.bytes)
        with closing(self._cells(limits.rows + 1, is_sealed)) as cells:
            rows = self._decoded(cells, budget)
            kept, is_cut = ([], self._pour(rows, into, budget.release)) if into else take(rows, limits)
            count = into.count if into else len(kept)
            if count == limits.rows:  # Only the end of the reply is left.
                list(rows)
        if not self._is_finished:
            if not count and not is_cut:
                raise row_too_large(limits)
            is_cut = True
            self._count(count, is_sealed=is_sealed)
        return Rows([] if into else self._columns, kept, is_cut)

    def _pour(self, rows: Iterator[list[Any]], into: Sink, release: Callable[[], None]) -> bool:
        for count, row in enumerate(rows):
            if count == self._limits.rows or not into.add(self._columns, row):
                return True
            release()
        return False

    def _count(self, rows: int, *, is_sealed: bool) -> int:
        """Reads that many rows to their end, only to learn whether the server warns of them."""
        return sum(1 for _ in self._cells(rows, is_sealed))

    def _decoded(
        self, rows: Iterator[tuple[bytes | None, ...]], budget: DecodingBudget
    ) -> Iterator[list[Any]]:
        terms, zone = [output.term for output in self._guarded.written.outputs], self._guarded.viewer.timezone
        for count, cells in enumerate(rows):
            if not count:
                described = list(zip(self._types, terms, strict=True))
                decoders = [decoding.decoder(type, term, zone) for type, term in described]
                nested = [at for at, (type, term) in enumerate(described) if decoding.is_nested(type, term)]
            if not budget.admits((cells[at] for at in nested), is_first_row=not count):
                return
            yield [
                None if cell is None else decode(cell) for decode, cell in zip(decoders, cells, strict=True)
            ]

    def _cells(self, rows: int, is_sealed: bool) -> Generator[tuple[bytes | None, ...], None, None]:
        """Ends early at a row that is too large."""
        self._is_finished, row_bytes = False, self._limits.bytes + _SLACK_BYTES
        with self._connections.transaction(self._deadline - time.monotonic(), self._stop) as connection:
            connection.deadline, connection.allowance = self._deadline + GRACE_SECONDS, row_bytes + 2**20
            cursor, is_running = connection.cursor(SSCursor), True
            try:
                cursor.execute(self._guarded.sql(rows, is_sealed=is_sealed))
                self._types = [column[1] for column in cursor.description]
                connection.allowance = row_bytes
                for row in iter(cursor.fetchone, None):
                    yield row
                    self._stop.check()
                    connection.allowance = row_bytes
                is_running, self._is_finished = False, True
                if cursor.warning_count:
                    heed_warnings(connection, cursor.warning_count)
            except RowTooLarge:
                return
            except pymysql.Error as error:
                failure = failure_of(error)
                is_running = failure.is_silence
                raise failure from None
            finally:
                if is_running:
                    self._connections.kill(connection)
                    connection.abandon()


def failure_of(error: pymysql.Error) -> Failure:
    code = error.args[0] if error.args and isinstance(error.args[0], int) else 0
    return Failure(code, str(error.args[-1]) if error.args else "")


def heed_warnings(connection: Connection, count: int) -> None:
    """Where PostgreSQL would fail, MySQL often warns, and goes on with a zero, a null or a cut text."""
    listed = text_rows(connection, "SHOW WARNINGS", ROUND_TRIP_SECONDS)
    for _, code, message in listed:
        if int(code) not in HARMLESS:
            raise Failure(int(code), message)
    if len(listed) < count:  # The server keeps only its `max_error_count`.
        raise Failure(UNKNOWN, "")
