"""Reads a MySQL database across tenants, for the operator's draft and proof."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import pymysql

from datasources.stores.errors import QueryFailed, Unavailable
from datasources.stores.mysql import keys
from datasources.stores.mysql.catalog import INTEGER_BITS, Attribute, Catalog, Kind, Relation
from datasources.stores.mysql.columns import json_path, without_zero_date
from datasources.stores.mysql.conditions import tried
from datasources.stores.mysql.confinement import ROW
from datasources.stores.mysql.connections import Connections, text_rows
from datasources.stores.mysql.failures import TIMED_OUT, advice_for
from datasources.stores.mysql.fetching import failure_of
from datasources.stores.mysql.fitting import FITTING
from datasources.stores.mysql.introspection import described, read_catalog, reading_catalogs
from datasources.stores.mysql.syntax import MYSQL, quote_name, quote_text
from datasources.stores.mysql.views import views_in
from datasources.stores.policy import Policy, Where
from datasources.stores.protocol import Column
from datasources.stores.sql.store import GRACE_SECONDS
from datasources.stores.sql.survey import (
    FEWEST_SAMPLED,
    JSON_CHARS,
    SEARCHED_ROWS,
    STATEMENT_SECONDS,
    TEXT_CHARS,
    SqlSurvey,
    decoded,
    too_slow_to_read,
)
from datasources.stores.survey.protocol import Key, Objection, Reading, Surveyed
from workspace.runtime.stop import Stop

#: There is no TABLESAMPLE. Up to this many rows are read to sample from; beyond, stretches of the primary key.
SCANNED_ROWS = 2_000_000
STRETCHES = 100
_NEVER_SECRET = ("bit", "date", "double", "float", "geometry", "point", "polygon", "time", "vector", "year")


class MysqlSurvey(SqlSurvey[Catalog, Relation]):
    dialect, fitting = MYSQL, FITTING

    def __init__(self, url: str, policy: Policy, keys: Sequence[Any] = ()) -> None:
        self._policy, self._connections = policy, Connections(url)
        self._sizes: dict[str, int] = {}
        self._definitions: dict[str, str] = {}

    def tables(self) -> list[Surveyed]:
        views = views_in(self._catalog, self._definitions)
        return [
            Surveyed(
                name=label,
                columns=tuple(Column(each.name, _type_for_drafts(each)) for each in _readable(relation)),
                primary_key=relation.primary_key,
                foreign_keys=relation.foreign_keys,
                unique=relation.unique,
                required=frozenset(name for name, each in relation.attributes.items() if each.required),
                rows=self._sizes[label],
                view=views.get(label),
                zoneless=tuple(name for name, each in relation.attributes.items() if each.is_zoneless),
                unreadable="" if _readable(relation) else "the account may not read it",
                forbidden=tuple(name for name, each in relation.attributes.items() if not each.is_readable),
            )
            for label, relation in sorted(self._catalog.relations.items())
        ]

    def read(
        self,
        table: str,
        columns: Sequence[str],
        limit: int,
        where: Sequence[Where] = (),
        among: Collection[str] | None = None,
    ) -> Reading:
        relation = self._catalog.relations[table]
        attributes = [relation.attributes[name] for name in columns]
        conditions = [tried(each, relation, ROW, self._catalog).sql for each in where]
        if among is not None:
            conditions.append(_among(attributes[0], among))
        sample = self._sample(relation, limit) if among is None and limit >= FEWEST_SAMPLED else []
        rows = self._select(relation, ", ".join(map(_as_key, attributes)), conditions + sample, limit + 1)
        if any(each.kind == Kind.JSON for each in attributes):
            rows = [tuple(map(_key_in, attributes, row)) for row in rows]
        return Reading(rows[:limit], complete=not sample and len(rows) <= limit)

    def documents(self, table: str, limit: int) -> list[dict[str, Any]]:
        relation = self._catalog.relations[table]
        attributes = [each for each in _readable(relation) if each.base_type not in _NEVER_SECRET]
        if not attributes:
            return []
        selected = ", ".join(map(_as_text, attributes))
        rows = self._select(relation, selected, self._sample(relation, limit), limit)
        if relation.primary_key and (self._sizes[table] > limit or len(rows) == limit):
            newest = f"ORDER BY {', '.join(f'{quote_name(ROW, name)} DESC' for name in relation.primary_key)}"
            rows = list(dict.fromkeys([*self._select(relation, selected, [], limit // 10, newest), *rows]))
        return [
            {
                each.name: decoded(cell) if each.kind == Kind.JSON else cell
                for each, cell in zip(attributes, row, strict=True)
            }
            for row in rows
        ]

    def has_field(self, table: str, path: str) -> bool | None:
        relation = self._catalog.relations[table]
        name, *inside = relation.path_of(path)
        if not inside or name not in relation.attributes:
            return name in relation.attributes
        if relation.attributes[name].kind != Kind.JSON:
            return False
        column = quote_name(name)
        paths = [
            json_path(inside),
            *(f"{json_path(inside[:at])}[*]{json_path(inside[at:])}" for at in range(len(inside))),
        ]
        has_key = (
            f"JSON_CONTAINS_PATH({column}, 'one', {', '.join(quote_text(f'${each}') for each in paths)})"
        )
        values = f"SELECT {has_key} AS found FROM {_table(relation)} WHERE {column} IS NOT NULL LIMIT {SEARCHED_ROWS}"
        [[found]] = self._rows(f"SELECT MAX(found) FROM ({values}) AS searched")
        return None if found is None else found == "1"

    def objections(self) -> list[Objection]:
        faults = (
            (label, self.fitting.way_fault(way, relation))
            for label, rule in self._policy.tables.items()
            if (relation := self._catalog.relations.get(label))
            for way in rule.ways
            if way.column in relation.attributes
        )
        return [
            *super().objections(),
            *(Objection(("tables", label), f"{why}.") for label, why in faults if why),
        ]

    def close(self) -> None:
        self._connections.close()

    def _read_catalog(self, policy: Policy) -> Catalog:
        with reading_catalogs(self._connections) as connection:
            catalog = read_catalog(connection, self._connections.address.database, policy)
            schemas = {relation.schema for relation in catalog.relations.values()}
            if not connection.is_mariadb:  # Otherwise MySQL gives the sizes that it saw up to a day ago.
                connection.run("SET SESSION information_schema_stats_expiry = 0", STATEMENT_SECONDS)
            sizes = described(connection, schemas, "tables", "table_rows")
            definitions = described(connection, schemas, "views", "view_definition")
        for label, relation in catalog.relations.items():
            place = relation.schema, relation.name
            self._sizes[label] = max((int(rows or 0) for [rows] in sizes[place]), default=0)
            if not relation.stored:
                self._definitions[label] = "".join(text or "" for [text] in definitions[place])
        return catalog

    def _try(self, relation: Relation, where: Where) -> None:
        if _readable(relation):
            self._select(relation, "1", [tried(where, relation, ROW, self._catalog).sql], 0)

    def _sample(self, relation: Relation, limit: int) -> list[str]:
        """Conditions that leave fewer rows than the limit, from all over the table."""
        if (size := self._sizes[relation.label]) <= limit:
            return []
        share = 0.9 * limit / size
        key = relation.attributes[relation.primary_key[0]] if relation.primary_key else None
        if size <= SCANNED_ROWS or not key or key.base_type not in INTEGER_BITS:
            # Without whole numbers to go by, only the start of a huge table is read. Random keys make that fair.
            return [f"RAND(1) < {max(share, limit / SCANNED_ROWS):.9f}"]
        column = quote_name(ROW, key.name)
        [[lowest, highest]] = self._select(relation, f"MIN({column}), MAX({column})", [], 1)
        step = max(1, (int(highest or 0) - int(lowest or 0)) // STRETCHES)
        starts = (int(lowest or 0) + at * step for at in range(STRETCHES))
        return [
            f"({' OR '.join(f'{column} BETWEEN {start} AND {start + int(step * share)}' for start in starts)})"
        ]

    def _select(
        self, relation: Relation, selected: str, conditions: list[str], limit: int, order: str = ""
    ) -> list[tuple[Any, ...]]:
        where = " AND ".join(conditions) or "TRUE"
        return self._rows(f"SELECT {selected} FROM {_table(relation)} WHERE {where} {order} LIMIT {limit}")

    def _rows(self, query: str) -> list[tuple[Any, ...]]:
        try:
            with self._connections.transaction(STATEMENT_SECONDS, Stop()) as connection:
                return text_rows(connection, query, STATEMENT_SECONDS + GRACE_SECONDS)
        except pymysql.Error as error:
            failure = failure_of(error)
        if failure.code in TIMED_OUT:
            raise too_slow_to_read()
        if failure.is_servers_fault:
            raise Unavailable(f"The database could not be read: {failure.message}")
        # A message about a value would quote it.
        raise QueryFailed(advice_for(failure) if failure.may_come_from_a_row else failure.message)


def _table(relation: Relation) -> str:
    return f"{quote_name(relation.schema, relation.name)} AS {ROW}"


def _readable(relation: Relation) -> list[Attribute]:
    return [each for each in relation.attributes.values() if each.is_readable]


def _type_for_drafts(attribute: Attribute) -> str:
    """A draft looks for flags, UUIDs and numbers under PostgreSQL's names."""
    if attribute.is_flag:
        return "bool"
    if attribute.kind == Kind.PACKED_UUID or attribute.type == "char(36)":
        return "uuid"
    return "numeric" if attribute.base_type == "decimal" else attribute.base_type


def _as_key(attribute: Attribute) -> str:
    column = quote_name(ROW, attribute.name)
    if attribute.kind == Kind.PACKED_UUID:
        text = f"HEX({column})"
        for place in (21, 17, 13, 9):
            text = f"INSERT({text}, {place}, 0, '-')"
        return f"LOWER({text})"
    if attribute.base_type == "decimal":
        return f"IF({column} = FLOOR({column}), CAST(FLOOR({column}) AS CHAR), CAST({column} AS CHAR))"
    if attribute.kind == Kind.TIME:
        return without_zero_date(column)
    return f"{column} + 0" if attribute.base_type in (*INTEGER_BITS, "bit") else column


def _key_in(attribute: Attribute, cell: str | None) -> Key:
    if attribute.kind != Kind.JSON:
        return cell
    items = decoded(cell)
    return tuple(str(item) for item in items if item is not None) if isinstance(items, list) else None


def _among(attribute: Attribute, wanted: Collection[str]) -> str:
    column = quote_name(ROW, attribute.name)
    if attribute.kind == Kind.JSON:
        values = [*wanted, *(int(each) for each in wanted if keys.as_held(each, "bigint"))]
        return f"JSON_OVERLAPS({column}, {quote_text(json.dumps(values))})"
    held = (keys.as_held(each, attribute.type) for each in wanted)
    return keys.is_among(column, attribute, [each for each in held if each is not None])


def _as_text(attribute: Attribute) -> str:
    if attribute.kind not in (Kind.TEXT, Kind.JSON, Kind.OTHER):
        return _as_key(attribute)
    return f"LEFT({quote_name(ROW, attribute.name)}, {JSON_CHARS if attribute.kind == Kind.JSON else TEXT_CHARS})"
