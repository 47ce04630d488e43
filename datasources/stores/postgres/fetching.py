"""Runs a guarded query and reads no more of its result than the limits allow."""

from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.pq.abc import PGresult

from datasources.stores.postgres import decoding, wire
from datasources.stores.postgres.guard import GuardedSql
from datasources.stores.protocol import Limits, Rows, Sink
from datasources.stores.sql.decoding import DecodingBudget
from datasources.stores.values import row_too_large, take
from workspace.runtime.stop import Stop

QUERY_PREFIX = "SELECT * FROM (SELECT * FROM ("
_TOO_LARGE = "descant: row too large"
#: A row's text form can be longer than its JSON. `take` makes the exact cut.
_SLACK_BYTES = 65_536


def bounded(guarded: GuardedSql, limits: Limits) -> str:
    """libpq holds a whole row in memory, so the server must fail on one that is too large to send."""
    size = "pg_catalog.octet_length((descant_result.*)::pg_catalog.text)"
    fits = f"{size} OPERATOR(pg_catalog.<=) {limits.bytes + _SLACK_BYTES}"
    # Printing a huge value takes seconds, while its stored size is known at once.
    stored_size = "pg_catalog.pg_column_size(descant_result.*)"
    may_fit = f"{stored_size} OPERATOR(pg_catalog.<=) {8 * (limits.bytes + _SLACK_BYTES)}"
    conditions = [f"(CASE WHEN {may_fit} AND {fits} THEN 'true' ELSE '{_TOO_LARGE}' END)::boolean"]
    # Conditions without columns are evaluated once, before anything else.
    conditions += [f"pg_catalog.num_nulls({constant}) IS NOT NULL" for constant in guarded.constants]
    return (
        f"{QUERY_PREFIX}{guarded.sql}) AS descant_query LIMIT {limits.rows + 1}) "
        f"AS descant_result WHERE {' AND '.join(conditions)}"
    )


def fetch(
    connection: wire.Connection,
    guarded: GuardedSql,
    limits: Limits,
    seconds: float,
    stop: Stop,
    into: Sink | None,
) -> Rows:
    reader = _Reader(guarded, limits, stop)
    results = wire.stream(connection, bounded(guarded, limits), seconds)
    try:
        if into:
            return Rows([], [], reader.pour(results, into))
        rows, truncated = take(reader.rows(results), limits)
        if len(rows) == limits.rows:
            # Only the end of the stream is left, and reading it lets the connection be reused.
            list(results)
    finally:
        if connection.info.transaction_status == TransactionStatus.ACTIVE:
            wire.cancel(connection)
    return Rows(reader.columns, rows, truncated or reader.cut)


class _Reader:
    def __init__(self, guarded: GuardedSql, limits: Limits, stop: Stop) -> None:
        self._arrays = guarded.catalog.arrays
        self._money_scale = guarded.catalog.money_scale
        self._limits = limits
        self._stop = stop
        self._decoders: list[decoding.Decoder] = []
        self._nested: list[int] = []
        self._budget = DecodingBudget(limits.bytes)
        self.columns: list[str] = []
        self.cut = False

    def rows(self, results: Iterator[PGresult]) -> Iterator[list[Any]]:
        count = 0
        try:
            for result in results:
                self._stop.check()
                if not count:
                    self._describe(result)
                if not result.ntuples:
                    continue
                cells = [result.get_value(0, index) for index in range(result.nfields)]
                if not self._budget.admits((cells[index] for index in self._nested), is_first_row=not count):
                    self.cut = True
                    return
                count += 1
                pairs = zip(self._decoders, cells, strict=True)
                yield [
                    None if cell is None else decode(cell.decode(errors="replace")) for decode, cell in pairs
                ]
        except psycopg.errors.InvalidTextRepresentation as error:
            if _TOO_LARGE not in (error.diag.message_primary or ""):
                raise
            if not count:
                raise row_too_large(self._limits) from None
            self.cut = True

    def pour(self, results: Iterator[PGresult], into: Sink) -> bool:
        for count, row in enumerate(self.rows(results)):
            if count == self._limits.rows or not into.add(self.columns, row):
                return True
            self._budget.release()
        return self.cut

    def _describe(self, result: PGresult) -> None:
        type_ids = [result.ftype(index) for index in range(result.nfields)]
        self.columns = [(result.fname(index) or b"").decode() for index in range(result.nfields)]
        self._decoders = [decoding.decoder(type_id, self._arrays, self._money_scale) for type_id in type_ids]
        self._nested = [n for n, type_id in enumerate(type_ids) if decoding.is_nested(type_id, self._arrays)]
