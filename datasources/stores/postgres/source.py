"""A PostgreSQL database as a store."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, ClassVar

import psycopg

from datasources.stores.errors import StoreError
from datasources.stores.lists import Lookup
from datasources.stores.measures import Measure
from datasources.stores.policy import Policy, Where
from datasources.stores.postgres import diagnosis, failures, keys, wire
from datasources.stores.postgres.catalog import Catalog
from datasources.stores.postgres.conditions import parse_condition
from datasources.stores.postgres.connections import Connections
from datasources.stores.postgres.fetching import fetch
from datasources.stores.postgres.fitting import FITTING
from datasources.stores.postgres.guard import GuardedSql, guard
from datasources.stores.postgres.introspection import read_catalog, reading_catalogs
from datasources.stores.postgres.lists import filled
from datasources.stores.postgres.measures import measure_in
from datasources.stores.postgres.overloads import avoid_overloads
from datasources.stores.postgres.provenance import sql_provenance
from datasources.stores.postgres.syntax import POSTGRES, quote_name, quote_text
from datasources.stores.protocol import (
    Finding,
    Limits,
    Rows,
    Sink,
    Viewer,
)
from datasources.stores.sql.store import GRACE_SECONDS, SqlStore, seconds_for
from workspace.common.provenance import Provenance
from workspace.runtime.stop import Stop

#: Before each new try of a query that the server cancelled for its own work.
CONFLICT_PAUSES = (0.1, 0.3, 1, 2, 4)


class PostgresStore(SqlStore[Catalog, GuardedSql]):
    dialect, fitting = POSTGRES, FITTING
    query_help: ClassVar[str] = (
        "Write one PostgreSQL SELECT statement. Joins, CTEs, subqueries, window functions and the built-in "
        "analytic, date, text and JSON functions all work; writes, system catalogs and EXPLAIN do not. "
        "The tables already hold only this customer's rows, so add no filter for that. Dates and times are "
        "in the customer's time zone. Put double quotes around names that have capitals or spaces. Long "
        "results are cut, so count and aggregate in SQL. For speed, compare bare columns with constants, "
        "as in created_at >= date '2025-01-06'."
    )

    def __init__(self, url: str, policy: Policy) -> None:
        policy.refuse_keys("PostgreSQL", "embedding_model")
        super().__init__(url, policy)
        self._connections = Connections(url)

    @property
    def server(self) -> str:
        return self._connections.server

    @staticmethod
    def literal(value: str | datetime) -> str:
        return quote_text(value if isinstance(value, str) else value.isoformat())

    def with_lists(self, query: Any, values_of: Lookup) -> Any:
        return filled(query, values_of)

    @staticmethod
    def trace(query: Any, columns: list[str]) -> Provenance:
        return sql_provenance(query, len(columns))

    @staticmethod
    def measure(query: Any) -> Measure | None:
        try:
            return measure_in(query)
        except (
            NotImplementedError,
            RecursionError,
        ):  # pglast can't print every query that PostgreSQL can run.
            return None

    def key_types(self) -> set[str]:
        return {column.base_type.removeprefix("_") for column in self._catalog().key_columns()}

    def key_fits(self, key: Any, type: str) -> bool:
        return keys.can_be(key, type)

    def key_as_text(self, key: Any) -> str:
        if (loosest := keys.as_compared(str(key))) == str(key):
            return loosest
        try:
            return keys.as_compared(str(key), list(self._catalog().key_columns()))
        except StoreError:
            return loosest

    def close(self) -> None:
        self._connections.close()

    def _check_condition(self, where: Where) -> object:
        return parse_condition(where)

    def _reading_catalogs(self) -> AbstractContextManager[wire.Connection]:
        return reading_catalogs(self._connections)

    def _read_catalog(self, connection: wire.Connection) -> Catalog:
        return read_catalog(connection, self._policy)

    def _problems(self, connection: wire.Connection, catalog: Catalog) -> Iterator[str]:
        return diagnosis.problems(connection, self._policy, catalog)

    def _remarks(self, connection: wire.Connection, catalog: Catalog) -> Iterator[Finding]:
        return diagnosis.remarks(connection, catalog)

    def _guard(self, query: Any, viewer: Viewer, catalog: Catalog) -> GuardedSql:
        return guard(query, viewer, catalog)

    def _execute(self, guarded: GuardedSql, limits: Limits, stop: Stop, into: Sink | None) -> Rows:
        may_retry, pauses = True, list(CONFLICT_PAUSES)
        while True:
            stop.check()
            seconds = seconds_for(limits, stop)
            try:
                return self._run(guarded, limits, seconds, stop, into)
            except psycopg.Error as error:
                stop.check()
                # Rows that a sink has taken can't be taken back.
                can_start_again = pauses and pauses[0] < stop.remaining / 2 and not (into and into.count)
                if error.sqlstate in failures.CONFLICTS and can_start_again:
                    stop.sleep(pauses.pop(0))
                    continue
                if may_retry and error.sqlstate in (failures.UNDEFINED_COLUMN, failures.UNDEFINED_TABLE):
                    may_retry = False
                    if afresh := self._guarded_afresh(guarded):
                        guarded = afresh
                        continue
                raise failures.explain(error, guarded, seconds) from None

    def _run(
        self, guarded: GuardedSql, limits: Limits, seconds: float, stop: Stop, into: Sink | None
    ) -> Rows:
        settings = {
            "search_path": ", ".join(map(quote_name, (*guarded.catalog.search_path, "pg_temp"))),
            "TimeZone": guarded.viewer.timezone,
            # Zero would mean no limit.
            "statement_timeout": str(max(1, math.ceil(seconds * 1000))),
            **self._policy.session_for(guarded.viewer.key),
        }
        patience = seconds + GRACE_SECONDS
        with self._connections.transaction(settings, stop) as connection, wire.cancelling(connection, stop):
            avoid_overloads(connection, guarded, patience)
            return fetch(connection, guarded, limits, patience, stop, into)
