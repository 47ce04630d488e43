"""Reads a PostgreSQL database across tenants, for the operator's draft and proof."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import psycopg
from psycopg.rows import tuple_row

from datasources.stores.errors import QueryFailed, Unavailable
from datasources.stores.policy import TENANT_KEY, Policy, Where
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation
from datasources.stores.postgres.conditions import write_condition
from datasources.stores.postgres.connections import Connections
from datasources.stores.postgres.failures import is_servers_fault
from datasources.stores.postgres.fences import ROW
from datasources.stores.postgres.fitting import FITTING
from datasources.stores.postgres.introspection import read_catalog, reading_catalogs
from datasources.stores.postgres.ownership import fits
from datasources.stores.postgres.syntax import POSTGRES, quote_name, quote_text
from datasources.stores.postgres.views import views_in
from datasources.stores.protocol import JSON_TYPES, Column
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
from datasources.stores.survey.protocol import Origin, Reading, Surveyed
from workspace.runtime.stop import Stop

#: Under row security, this many tenants' rows are read, one tenant at a time.
TENANTS_READ = 20

_FACTS = """
SELECT c.oid, c.relkind AS kind, c.relispopulated AS populated,
       pg_relation_size(c.oid) / current_setting('block_size')::int AS pages,
       (SELECT coalesce(sum(greatest(p.reltuples, 0)), 0)::bigint FROM pg_class p WHERE p.relkind <> 'p'
        AND p.oid IN (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid))) AS rows,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
             AND has_schema_privilege(c.relnamespace, 'USAGE')
             AND has_column_privilege(c.oid, attnum, 'SELECT')) AS readable,
       CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END AS definition
FROM pg_class c WHERE c.oid = ANY(%s::oid[])
"""
_UNIQUE = """
SELECT indrelid AS relation, ARRAY(
    SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY(indkey[:indnkeyatts - 1])) AS names
FROM pg_index WHERE indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND indrelid = ANY(%s::oid[])
"""
_DEPENDENCIES = """
SELECT r.ev_class AS view, d.refobjid AS relation, a.attname AS name
FROM pg_rewrite r JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (r.tableoid, r.oid, 'pg_class'::regclass)
JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum > 0 AND d.refobjsubid IN (0, a.attnum)
WHERE r.ev_class = ANY(%s::oid[]) AND d.refobjid <> r.ev_class
"""
_NEVER_SECRET = (
    "bool",
    "date",
    "float4",
    "float8",
    "interval",
    "vector",
    "tsvector",
    "geometry",
    "geography",
)


class PostgresSurvey(SqlSurvey[Catalog, Relation]):
    dialect, fitting = POSTGRES, FITTING

    def __init__(self, url: str, policy: Policy, keys: Sequence[Any] = ()) -> None:
        self._policy, self._keys = policy, list(keys)[:TENANTS_READ]
        self._connections = Connections(url)
        self._facts: dict[int, Any] = {}
        self._constants = {name: value for name, value in policy.session.items() if TENANT_KEY not in value}

    def tables(self) -> list[Surveyed]:
        relations = {each.oid: each for each in self._catalog.relations.values()}
        unique, dependencies = defaultdict(list), defaultdict(set)
        with reading_catalogs(self._connections) as connection:
            for index in connection.execute(_UNIQUE, [list(relations)]):
                unique[index.relation].append(tuple(index.names))
            for row in connection.execute(_DEPENDENCIES, [list(relations)]):
                if row.relation in relations:
                    dependencies[relations[row.view].label].add(
                        Origin(relations[row.relation].label, row.name)
                    )
        definitions = {
            relations[oid].label: facts.definition for oid, facts in self._facts.items() if facts.definition
        }
        views, kin = views_in(self._catalog, definitions, dependencies), _kin(relations)
        return [
            Surveyed(
                name=relation.label,
                columns=tuple(Column(each.name, _type_beneath(each)) for each in self._readable(relation)),
                primary_key=relation.primary_key,
                foreign_keys=relation.foreign_keys,
                unique=tuple(unique[oid]),
                required=frozenset(name for name, each in relation.attributes.items() if each.required),
                rows=self._facts[oid].rows,
                view=(view := views.get(relation.label)),
                overlaps=tuple(
                    sorted(
                        {
                            other
                            for each in (relation.label, *(view.reads if view else ()))
                            for other in kin[each]
                        }
                    )
                ),
                zoneless=tuple(name for name, each in relation.attributes.items() if each.is_zoneless),
                unreadable=self._why_unreadable(relation),
                row_settings=dict(relation.row_security.settings),
                forbidden=tuple(
                    name for name in relation.attributes if name not in self._facts[oid].readable
                ),
                by_tenant=self._is_read_by_tenant(relation),
            )
            for oid, relation in sorted(relations.items(), key=lambda item: item[1].label)
            if not relation.partition or relation.label in self._policy.tables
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
        conditions = [write_condition(each, relation, ROW, self._catalog).sql for each in where]
        if among is not None:
            conditions.append(_among(attributes[0], among))
        sample = self._sample(relation, limit) if among is None and limit >= FEWEST_SAMPLED else ""
        rows = self._select(
            relation,
            ", ".join(map(_as_key, attributes)),
            f"{sample} WHERE {' AND '.join(conditions) or 'true'}",
            limit + 1,
        )
        complete = not sample and len(rows) <= limit and not self._is_read_by_tenant(relation)
        if any(map(_is_list, attributes)):
            rows = [
                tuple(tuple(filter(None, cell)) if isinstance(cell, list) else cell for cell in row)
                for row in rows
            ]
        return Reading(rows[:limit], complete)

    def documents(self, table: str, limit: int) -> list[dict[str, Any]]:
        relation = self._catalog.relations[table]
        attributes = [each for each in self._readable(relation) if each.base_type not in _NEVER_SECRET]
        if not attributes:
            return []
        selected, facts = ", ".join(map(_as_text, attributes)), self._facts[relation.oid]
        rows = self._select(relation, selected, self._sample(relation, limit), limit)
        if facts.kind == "r" and (facts.rows > limit or len(rows) == limit):
            newest = f"WHERE ctid >= '({max(0, facts.pages - 10)}, 0)' ORDER BY ctid DESC"
            rows = list(dict.fromkeys([*self._select(relation, selected, newest, limit // 10), *rows]))
        return [
            {
                each.name: decoded(cell) if _is_nested(each) else cell
                for each, cell in zip(attributes, row, strict=True)
            }
            for row in rows
        ]

    def has_field(self, table: str, path: str) -> bool | None:
        relation = self._catalog.relations[table]
        column, *keys = relation.path_of(path)
        if not keys or column not in relation.attributes:
            return column in relation.attributes
        if relation.attributes[column].base_type not in JSON_TYPES:
            return False
        values = (
            f"SELECT {quote_name(column)}::jsonb AS value FROM {quote_name(relation.schema, relation.name)} "
            f"WHERE {quote_name(column)} IS NOT NULL LIMIT {SEARCHED_ROWS}"
        )
        inside = quote_text("$" + "".join(f".{json.dumps(key)}" for key in keys))
        query = (
            f"SELECT CASE WHEN EXISTS (SELECT FROM ({values}) v WHERE jsonb_path_exists(value, {inside})) THEN true "
            f"WHEN EXISTS ({values}) THEN false END"
        )
        return max((found for (found,) in self._rows(relation, query) if found is not None), default=None)

    def close(self) -> None:
        self._connections.close()

    def _read_catalog(self, policy: Policy) -> Catalog:
        with reading_catalogs(self._connections) as connection:
            catalog = read_catalog(connection, policy)
            oids = [relation.oid for relation in catalog.relations.values()]
            self._facts = {row.oid: row for row in connection.execute(_FACTS, [oids])}
        return catalog

    def _readable(self, relation: Relation) -> list[Attribute]:
        return [
            each for name, each in relation.attributes.items() if name in self._facts[relation.oid].readable
        ]

    def _why_unreadable(self, relation: Relation) -> str:
        facts = self._facts[relation.oid]
        if not facts.readable:
            return "the role may not read it"
        return relation.row_security.trouble if facts.populated else "it has never been refreshed"

    def _try(self, relation: Relation, where: Where) -> None:
        if not self._why_unreadable(relation):
            self._select(relation, "", f"WHERE {write_condition(where, relation, ROW, self._catalog).sql}", 0)

    def _is_read_by_tenant(self, relation: Relation) -> bool:
        return relation.row_security.follows_session and self._policy.session != self._constants

    def _sample(self, relation: Relation, limit: int) -> str:
        facts = self._facts[relation.oid]
        if facts.rows <= limit or facts.kind not in "rpm" or self._is_read_by_tenant(relation):
            return ""
        # Whole pages are quicker to sample, but a few of them would hold only a few tenants.
        method = "BERNOULLI" if facts.pages < 5000 and facts.kind != "p" else "SYSTEM"
        return f"TABLESAMPLE {method} ({90 * limit / facts.rows:.9f}) REPEATABLE (1)"

    def _select(self, relation: Relation, selected: str, clauses: str, limit: int) -> list[tuple[Any, ...]]:
        if self._is_read_by_tenant(relation):
            limit = -(-limit // max(1, len(self._keys)))
        table = quote_name(relation.schema, relation.name)
        return list(self._rows(relation, f"SELECT {selected} FROM {table} AS {ROW} {clauses} LIMIT {limit}"))

    def _rows(self, relation: Relation, query: str) -> Iterator[tuple[Any, ...]]:
        settings = {
            "search_path": ", ".join(map(quote_name, (*self._catalog.search_path, "pg_temp"))),
            "statement_timeout": f"{STATEMENT_SECONDS}s",
            "TimeZone": "UTC",
        }
        sessions = (
            [self._policy.session_for(key) for key in self._keys]
            if self._is_read_by_tenant(relation)
            else [self._constants]
        )
        for session in sessions:
            try:
                with self._connections.transaction(settings | session, Stop()) as connection:
                    rows = connection.cursor(row_factory=tuple_row).execute(query).fetchall()
            except psycopg.Error as error:
                raise _explained(error) from None
            yield from rows


def _explained(error: psycopg.Error) -> Exception:
    state, message = error.sqlstate or "", error.diag.message_primary or str(error).partition("\n")[0]
    if state == "57014":
        return too_slow_to_read()
    if is_servers_fault(state):
        return Unavailable(f"The database could not be read: {message}")
    # A message about a value would quote it.
    return QueryFailed(
        f"a value could not be converted (SQLSTATE {state})" if state.startswith("22") else message
    )


def _type_beneath(attribute: Attribute) -> str:
    """A domain's own name would not tell a key from a flag."""
    base = attribute.base_type
    return f"{base[1:]}[]" if base.startswith("_") else base


def _is_list(attribute: Attribute) -> bool:
    return attribute.base_type.startswith("_") or attribute.base_type == "jsonb"


def _as_key(attribute: Attribute) -> str:
    column = quote_name(ROW, attribute.name)
    match attribute.base_type:
        case "jsonb":
            return f"CASE jsonb_typeof({column}) WHEN 'array' THEN ARRAY(SELECT jsonb_array_elements_text({column})) END"
        case "citext":
            return f"lower({column}::text)"
        case "numeric":
            return f"trim_scale({column})::text"
    return f"{column}::text[]" if _is_list(attribute) else f"{column}::text"


def _among(attribute: Attribute, keys: Collection[str]) -> str:
    index_type = {"int2": "int8", "int4": "int8", "int8": "int8", "uuid": "uuid"}.get(attribute.base_type)
    if index_type:
        keys = [
            key for key in keys if fits(key, index_type) and (index_type == "uuid" or abs(int(key)) < 2**63)
        ]
    values = f"ARRAY[{', '.join(map(quote_text, keys))}]::{index_type or 'text'}[]"
    if index_type:
        return f"{quote_name(ROW, attribute.name)} = ANY({values})"
    return (
        f"{_as_key(attribute)} && {values}"
        if _is_list(attribute)
        else f"{_as_key(attribute)} = ANY({values})"
    )


def _is_nested(attribute: Attribute) -> bool:
    return attribute.base_type in (*JSON_TYPES, "hstore") or attribute.base_type.startswith("_")


def _as_text(attribute: Attribute) -> str:
    column = quote_name(ROW, attribute.name)
    if _is_nested(attribute):
        return f"left(to_json({column})::text, {JSON_CHARS})"
    return f"left({column}::text, {TEXT_CHARS})"


def _kin(relations: dict[int, Relation]) -> dict[str, set[str]]:
    """By label: its ancestors and descendants, and the other ancestors of those, with which it shares rows."""

    def lineage(relation: Relation) -> set[str]:
        parents = (relations[oid] for oid in relation.inherits if oid in relations)
        return {relation.label}.union(*map(lineage, parents))

    kin: dict[str, set[str]] = defaultdict(set)
    for labels in map(lineage, relations.values()):
        for label in labels:
            kin[label] |= labels - {label}
    return kin
