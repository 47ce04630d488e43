"""A PostgreSQL database as a store."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar

import psycopg
from cachetools import LRUCache

from datasources.stores.errors import Refused, StoreError, Unavailable
from datasources.stores.lists import Lookup
from datasources.stores.policy import Policy
from datasources.stores.postgres import diagnosis, failures, keys, wire
from datasources.stores.postgres.catalog import ZONELESS_TYPES, Attribute, Catalog, Relation
from datasources.stores.postgres.conditions import check_conditions
from datasources.stores.postgres.connections import Connections
from datasources.stores.postgres.fetching import fetch
from datasources.stores.postgres.guard import GuardedSql, guard
from datasources.stores.postgres.introspection import read_catalog, reading_catalogs
from datasources.stores.postgres.lists import filled
from datasources.stores.postgres.narrowing import narrowed_catalog
from datasources.stores.postgres.overloads import avoid_overloads
from datasources.stores.postgres.provenance import sql_provenance
from datasources.stores.postgres.resolver import UnknownColumn, UnknownTable
from datasources.stores.postgres.syntax import quote_name, quote_text
from datasources.stores.protocol import (
    JSON_TYPES,
    Column,
    Finding,
    Limits,
    Rows,
    Sample,
    Sink,
    Store,
    Table,
    Viewer,
)
from datasources.stores.shapes import SAMPLE_SIZE, shape_of
from workspace.common.provenance import Provenance
from workspace.common.text import storable
from workspace.runtime.stop import Stop

CATALOG_SECONDS = 10
MAX_GROUP_CATALOGS = 64
#: How long after statement_timeout a silent server counts as lost.
_GRACE_SECONDS = 3
_LONGEST_SECONDS = 86_400
#: Before each new try of a query that the server cancelled for its own work.
CONFLICT_PAUSES = (0.1, 0.3, 1, 2, 4)


class PostgresStore(Store):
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
        check_conditions(policy)
        self._policy = policy
        self._connections = Connections(url)
        self._catalog_lock = threading.Lock()
        self._reading_ahead = threading.Lock()
        self._cached: Catalog | None = None
        self._read_at = -math.inf
        #: By the identity of a group's policy: the policy, the tenant's catalog, and the group's made from those.
        self._groups: LRUCache[int, tuple[Policy, Catalog, Catalog]] = LRUCache(MAX_GROUP_CATALOGS)
        self._groups_lock = threading.Lock()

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

    def narrowed(self, policy: Policy) -> Store:
        return _GroupStore(self, policy)

    def catalog_for(self, group_policy: Policy, max_age: float | None) -> Catalog:
        whole = self._catalog(max_age)
        with self._groups_lock:
            kept = self._groups.get(id(group_policy))
        if not (kept and kept[1] is whole):
            kept = group_policy, whole, narrowed_catalog(whole, group_policy)
            with self._groups_lock:
                self._groups[id(group_policy)] = kept
        return kept[2]

    def check_key(self, key: Any) -> None:
        is_text = isinstance(key, str) and key and storable(key) == key
        if not is_text and type(key) is not int:
            raise ValueError("a tenant's key in PostgreSQL is a whole number or a non-empty string")

    def key_types(self) -> set[str]:
        return {column.base_type.removeprefix("_") for column in keys.columns_in(self._catalog())}

    def key_fits(self, key: Any, type: str) -> bool:
        return keys.can_be(key, type)

    def key_as_text(self, key: Any) -> str:
        if (loosest := keys.as_compared(str(key))) == str(key):
            return loosest
        try:
            return keys.as_compared(str(key), keys.columns_in(self._catalog()))
        except StoreError:
            return loosest

    def tables(self) -> list[Table]:
        relations = self._catalog().relations
        return [_table(each, relations) for _, each in sorted(relations.items()) if not each.partition]

    def guard(self, query: Any, viewer: Viewer) -> GuardedSql:
        if isinstance(query, Sample):
            return replace(self.guard(self._sampling(query.table), viewer), is_sample=True)
        if not self._policy.owner:
            try:
                self.check_key(viewer.key)
            except ValueError:
                raise Refused("This tenant has no valid key for the source.") from None
        catalog = self._catalog()
        try:
            return guard(query, viewer, catalog)
        except (UnknownTable, UnknownColumn, Unavailable) as error:
            if isinstance(error, UnknownTable) and not self._policy.owner:
                raise
        # The table may have been created or altered since the catalog was read.
        return guard(query, viewer, self._catalog(max_age=0))

    def execute(self, guarded: GuardedSql, limits: Limits, stop: Stop, into: Sink | None = None) -> Rows:
        if guarded.is_sample:
            found = self.execute(replace(guarded, is_sample=False), limits, stop)
            return shape_of(dict(zip(found.columns, row, strict=True)) for row in found.rows)
        may_retry, pauses = True, list(CONFLICT_PAUSES)
        while True:
            stop.check()
            seconds = min(limits.seconds, stop.remaining, _LONGEST_SECONDS)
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
                    if (catalog := self._catalog(max_age=0)) != guarded.catalog:
                        guarded = guard(guarded.query, guarded.viewer, catalog)
                        continue
                raise failures.explain(error, guarded, seconds) from None

    def stream(self, guarded: GuardedSql, limits: Limits, stop: Stop, into: Sink) -> bool:
        return self.execute(guarded, limits, stop, into).truncated

    def prepare(self) -> None:
        is_ageing = time.monotonic() - self._read_at > CATALOG_SECONDS / 2
        if is_ageing and self._reading_ahead.acquire(blocking=False):
            threading.Thread(target=self._read_ahead, daemon=True, name="descant-catalog").start()

    def diagnose(self) -> list[Finding]:
        try:
            catalog = self._catalog(max_age=0)
            with reading_catalogs(self._connections) as connection:
                return diagnosis.diagnose(connection, self._policy, catalog)
        except Unavailable as error:
            return [Finding("problem", str(error))]

    def close(self) -> None:
        self._connections.close()

    def _read_ahead(self) -> None:
        try:
            with suppress(StoreError):  # The query will report it.
                self._catalog(max_age=CATALOG_SECONDS / 2)
        finally:
            self._reading_ahead.release()

    def _sampling(self, table: str) -> str:
        relation = self._catalog().relations.get(table)
        columns = (
            [quote_name(each.name) for each in relation.visible if each.type in JSON_TYPES]
            if relation
            else []
        )
        if not (relation and columns):
            raise Refused("Only a table with a JSON column can be sampled.")
        return f"SELECT {', '.join(columns)} FROM {quote_name(relation.schema, relation.name)} LIMIT {SAMPLE_SIZE}"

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
        patience = seconds + _GRACE_SECONDS
        with self._connections.transaction(settings, stop) as connection, wire.cancelling(connection, stop):
            avoid_overloads(connection, guarded, patience)
            return fetch(connection, guarded, limits, patience, stop, into)

    def _catalog(self, max_age: float | None = None) -> Catalog:
        oldest = time.monotonic() - (CATALOG_SECONDS if max_age is None else max_age)
        if self._cached and self._read_at >= oldest:
            return self._cached
        # The connection comes first, so that threads don't queue to learn that the server is down.
        with reading_catalogs(self._connections) as connection, self._catalog_lock:
            if not self._cached or self._read_at < oldest:
                started = time.monotonic()
                self._cached, self._read_at = read_catalog(connection, self._policy), started
            return self._cached


class _GroupStore(PostgresStore):
    """Differs only in its catalog."""

    def __init__(self, whole: PostgresStore, policy: Policy) -> None:
        self._whole, self._policy, self._connections = whole, policy, whole._connections

    def _catalog(self, max_age: float | None = None) -> Catalog:
        return self._whole.catalog_for(self._policy, max_age)


def _table(relation: Relation, relations: dict[str, Relation]) -> Table:
    def shows(label: str, columns: tuple[str, ...]) -> bool:
        return label in relations and all(relations[label].attributes[name].shown for name in columns)

    return Table(
        name=relation.label,
        columns=tuple(
            Column(each.name, _type_as_seen(each), each.comment, each.choices) for each in relation.visible
        ),
        primary_key=relation.primary_key if shows(relation.label, relation.primary_key) else (),
        foreign_keys=tuple(
            key
            for key in relation.foreign_keys
            if shows(relation.label, key.columns) and shows(key.table, key.keys)
        ),
        comment=relation.comment,
        withheld=tuple(name for name, each in relation.attributes.items() if not each.shown),
    )


def _type_as_seen(attribute: Attribute) -> str:
    return ZONELESS_TYPES[attribute.base_type] if attribute.stored_zone else attribute.type
