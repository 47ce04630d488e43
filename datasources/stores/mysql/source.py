"""A MySQL or MariaDB database as a store."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, ClassVar

from datasources.stores.errors import StoreError
from datasources.stores.lists import Lookup
from datasources.stores.measures import Measure
from datasources.stores.mysql import diagnosis, failures, keys, syntax
from datasources.stores.mysql.catalog import Catalog
from datasources.stores.mysql.connections import Connections
from datasources.stores.mysql.fetching import Fetch
from datasources.stores.mysql.fitting import FITTING
from datasources.stores.mysql.guard import GuardedSql, guard
from datasources.stores.mysql.introspection import read_catalog, reading_catalogs
from datasources.stores.mysql.lists import filled
from datasources.stores.mysql.measures import measure_in
from datasources.stores.mysql.provenance import sql_provenance
from datasources.stores.mysql.wire import Connection
from datasources.stores.policy import Policy, Where
from datasources.stores.protocol import Finding, Limits, Rows, Sink, Viewer
from datasources.stores.sql.store import SqlStore, seconds_for
from workspace.common.provenance import Provenance
from workspace.runtime.stop import Stop

#: The types that take the most spellings for one key.
_LENIENT_TYPES = ("uuid", "bigint")


class MysqlStore(SqlStore[Catalog, GuardedSql]):
    dialect, fitting = syntax.MYSQL, FITTING
    query_help: ClassVar[str] = (
        "Write one SELECT statement in the dialect of MySQL 8 and MariaDB, not PostgreSQL's. Joins, CTEs, "
        "subqueries, window functions and the built-in date, text and JSON functions all work; writes, variables, "
        "hints, SHOW and EXPLAIN do not. The tables already hold only this customer's rows, so add no filter for "
        "that. Dates, times and NOW() are already in the customer's time zone, so don't convert them. Never "
        "subtract one date from another, or a bare number from a date: use DATEDIFF, TIMESTAMPDIFF or "
        "- INTERVAL 7 DAY. Put text in single quotes, and odd names in backticks. Join text with CONCAT. Long "
        "results are cut, so count and aggregate in SQL. For speed, compare bare columns with constants, "
        "as in created_at >= '2025-01-06'."
    )

    def __init__(self, url: str, policy: Policy) -> None:
        policy.refuse_keys("MySQL", "embedding_model", "session")
        super().__init__(url, policy)
        self._connections = Connections(url)

    @property
    def server(self) -> str:
        return self._connections.address.server

    @staticmethod
    def literal(value: str | datetime) -> str:
        return syntax.quote_text(value if isinstance(value, str) else value.isoformat())

    def with_lists(self, query: Any, values_of: Lookup) -> Any:
        return filled(query, values_of)

    @staticmethod
    def trace(query: Any, columns: list[str]) -> Provenance:
        return sql_provenance(query, len(columns))

    @staticmethod
    def measure(query: Any) -> Measure | None:
        return measure_in(query)

    def key_types(self) -> set[str]:
        return {column.type for column in self._catalog().key_columns()}

    def key_fits(self, key: Any, type: str) -> bool:
        return keys.fits(key, type)

    def key_as_text(self, key: Any) -> str:
        if (loosest := keys.as_compared(key, _LENIENT_TYPES)) == str(key):
            return loosest
        try:
            return keys.as_compared(key, sorted(self.key_types()))
        except StoreError:
            return loosest

    def close(self) -> None:
        self._connections.close()

    def _check_condition(self, where: Where) -> object:
        return syntax.read_condition(where)

    def _reading_catalogs(self) -> AbstractContextManager[Connection]:
        return reading_catalogs(self._connections)

    def _read_catalog(self, connection: Connection) -> Catalog:
        return read_catalog(connection, self._connections.address.database, self._policy)

    def _problems(self, connection: Connection, catalog: Catalog) -> Iterator[str]:
        return diagnosis.problems(connection, catalog)

    def _remarks(self, connection: Connection, catalog: Catalog) -> Iterator[Finding]:
        return diagnosis.remarks(connection, self._connections.address)

    def _guard(self, query: Any, viewer: Viewer, catalog: Catalog) -> GuardedSql:
        return guard(query, viewer, catalog)

    def _execute(self, guarded: GuardedSql, limits: Limits, stop: Stop, into: Sink | None) -> Rows:
        may_retry = True
        while True:
            seconds = seconds_for(limits, stop)
            try:
                return Fetch(self._connections, guarded, limits, seconds, stop).run(into)
            except failures.Failure as failure:
                stop.check()
                if not (
                    may_retry
                    and failure.code in failures.MISSING
                    and (afresh := self._guarded_afresh(guarded))
                ):
                    raise failures.explain(failure, guarded, seconds) from None
                guarded, may_retry = afresh, False
