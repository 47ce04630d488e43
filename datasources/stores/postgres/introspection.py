"""Reads tables and columns from the system catalogs as the policy shows them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import psycopg
from psycopg import Connection

from datasources.stores.errors import Unavailable
from datasources.stores.policy import Policy, TableRule
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation, RowSecurity, label_of
from datasources.stores.postgres.connections import Connections
from datasources.stores.postgres.fitting import FITTING
from datasources.stores.postgres.routines import read_routines, read_search_path
from datasources.stores.postgres.row_security import read_row_security
from datasources.stores.protocol import ForeignKey
from datasources.stores.visibility import visible_rows
from workspace.runtime.stop import Stop

# An extension's views, such as pg_stat_statements, describe the server and count as system catalogs.
_RELATIONS = """
SELECT c.oid, n.nspname AS schema, c.relname AS name, c.relkind AS kind, c.relispartition AS partition,
       coalesce(obj_description(c.oid, 'pg_class'), '') AS comment,
       (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND c.relkind = 'v'
        AND rulename = '_RETURN') AS definition,
       ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid) AS parents
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND (n.nspname || '.' || c.relname = ANY(%(listed)s)
       OR n.nspname = 'public' AND c.relname::text = ANY(%(listed)s)
       OR %(owned)s AND has_schema_privilege(n.oid, 'USAGE') AND NOT (c.relkind = 'v' AND EXISTS (
           SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')))
ORDER BY n.nspname = 'public', n.nspname, c.relname
"""
_COLUMNS = """
SELECT a.attrelid AS relation, a.attname AS name, a.atttypid AS type_id,
       format_type(a.atttypid, a.atttypmod) AS type, a.attcollation IN (0, 100) AS usual_collation,
       a.attnotnull AS required, coalesce(d.description, '') AS comment
FROM pg_attribute a
LEFT JOIN pg_description d
  ON (d.objoid, d.classoid, d.objsubid) = (a.attrelid, 'pg_class'::regclass, a.attnum)
WHERE a.attrelid = ANY(%s::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum
"""
_TYPES = """
SELECT t.oid, n.nspname AS schema, t.typname AS name, t.typtype AS kind, t.typbasetype AS base,
       CASE WHEN t.typcategory = 'A' AND t.typname ~ '^_' THEN t.typelem ELSE 0 END AS element,
       t.typdelim AS delimiter,
       CASE WHEN t.typtype = 'e' THEN ARRAY(
           SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END AS choices,
       t.typtype IN ('e', 'r', 'm') OR t.typname IN ('varchar', 'cidr') OR t.oid IN (
           SELECT opcintype FROM pg_opclass WHERE opcdefault AND opcmethod = 403) AS sortable
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
"""
# A partition's keys count as its root's, on both ends.
_KEYS = """
SELECT contype AS kind, conrelid AS relation,
       coalesce(pg_partition_root(conrelid)::oid, conrelid) AS root,
       coalesce(pg_partition_root(confrelid)::oid, confrelid) AS target_root,
       ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY k(number, place)
             JOIN pg_attribute ON (attrelid, attnum) = (conrelid, number) ORDER BY place) AS column_names,
       ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k(number, place)
             JOIN pg_attribute ON (attrelid, attnum) = (confrelid, number) ORDER BY place) AS key_names
FROM pg_constraint
WHERE (contype = 'f' OR contype = 'p' AND NOT condeferrable)
  AND (conrelid = ANY(%(ids)s::oid[]) OR pg_partition_root(conrelid)::oid = ANY(%(ids)s::oid[]))
ORDER BY conname
"""
_CATALOG_SETTINGS = {"search_path": "pg_catalog, pg_temp", "statement_timeout": "15s"}
_DATABASE = "SELECT current_database() AS name, scale(0::money::numeric) AS money_scale"
_VIEW_TARGET = re.compile(r":resname (\S+) :ressortgroupref \d+ :resorigtbl (\d+)")


@contextmanager
def reading_catalogs(connections: Connections) -> Iterator[Connection[Any]]:
    try:
        with connections.transaction(_CATALOG_SETTINGS, Stop()) as connection:
            yield connection
    except psycopg.Error as error:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        raise Unavailable(f"Could not read the database's schema: {cause}") from None


def read_catalog(connection: Connection[Any], policy: Policy) -> Catalog:
    arguments = {"listed": list(policy.tables), "owned": bool(policy.owner)}
    tables = {row.oid: row for row in connection.execute(_RELATIONS, arguments)}
    types = {row.oid: row for row in connection.execute(_TYPES)}
    views = {row.oid for row in connection.execute("SELECT oid FROM pg_class WHERE relkind = 'v'")}
    columns = defaultdict(list)
    for row in connection.execute(_COLUMNS, [list(tables)]):
        columns[row.relation].append(row)

    secured = read_row_security(connection, tables, policy.session)

    relations: dict[int, Relation] = {}
    labels: set[str] = set()
    for oid, table in tables.items():
        label = _label(table, policy)
        # A table named "a.b" in public must not borrow the rule of b in the schema a, which comes first.
        if label in labels or not (rule := _rule(table, tables, policy)):
            continue
        labels.add(label)
        stored = _stored_columns(table.definition, views) if table.definition else None
        attributes = {column.name: _attribute(column, types, stored) for column in columns[oid]}
        relation = Relation(
            oid=oid, label=label, schema=table.schema, name=table.name, rule=rule, attributes=attributes,
            rows=visible_rows(policy, label, rule), row_security=secured.get(oid, RowSecurity()),
            stored=table.kind in "rpm", partition=table.partition, comment=table.comment,
            inherits=tuple(table.parents),
        )  # fmt: skip
        relations[oid] = FITTING.with_policy(relation, policy)
    _add_keys(connection, relations)

    shown_types = {
        column.type_id
        for oid, relation in relations.items()
        for column in columns[oid]
        if relation.attributes[column.name].shown
    }
    shown_types |= {types[oid].element or types[oid].base for oid in shown_types}
    search_path = read_search_path(connection, policy)
    database, money_scale = connection.execute(_DATABASE).fetchall()[0]
    catalog = Catalog(
        database=database,
        major_version=connection.info.server_version // 10_000,
        search_path=search_path,
        relations={relation.label: relation for relation in relations.values()},
        routines=read_routines(connection, policy, search_path, shown_types),
        arrays={
            oid: (_base(row.element, types).oid, row.delimiter) for oid, row in types.items() if row.element
        },
        owned=bool(policy.owner),
        money_scale=money_scale,
    )
    return FITTING.without_faults(catalog, policy)


def _label(table: Any, policy: Policy) -> str:
    in_full = f"{table.schema}.{table.name}"
    return in_full if in_full in policy.tables else label_of(table.schema, table.name)


def _rule(table: Any, tables: dict[int, Any], policy: Policy) -> TableRule | None:
    rule = policy.rule(_label(table, policy))
    if rule is None or not policy.owner:
        return rule
    # Otherwise a partition would show what its parent hides.
    for parent in (_rule(tables[oid], tables, policy) for oid in table.parents if oid in tables):
        if parent:
            inherited = {
                "hidden": (*rule.hidden, *parent.hidden),
                "columns": rule.columns or parent.columns,
                "where": rule.where or parent.where,
                "timestamps": parent.timestamps | rule.timestamps,
            }
            rule = rule.model_copy(update=inherited)
    return rule


def _base(type_id: int, types: dict[int, Any]) -> Any:
    return _base(types[type_id].base, types) if types[type_id].base else types[type_id]


def _stored_columns(definition: str, views: set[int]) -> set[str]:
    """The columns that a view passes on from a table unchanged. pg_get_viewdef would wait for locks."""
    origins = [(name, int(table)) for name, table in _VIEW_TARGET.findall(definition)]
    return {name for name, _ in origins} - {name for name, table in origins if not table or table in views}


def _attribute(column: Any, types: dict[int, Any], stored: set[str] | None) -> Attribute:
    base = _base(column.type_id, types)
    element = _base(base.element, types) if base.element else base
    return Attribute(
        name=column.name,
        type=column.type.removeprefix("public."),
        base_type="anyenum" if base.kind == "e" else base.name,
        operator_schema=base.schema if base.kind == "b" and not base.element else "pg_catalog",
        groupable=element.sortable,
        plain=column.usual_collation and (stored is None or column.name in stored),
        comment=column.comment,
        choices=tuple(element.choices or ()),
        required=column.required,
    )


def _add_keys(connection: Connection[Any], relations: dict[int, Relation]) -> None:
    for key in connection.execute(_KEYS, {"ids": list(relations)}):
        if key.kind == "p" and key.relation in relations:
            relations[key.relation] = replace(relations[key.relation], primary_key=tuple(key.column_names))
        elif key.kind == "f" and key.root in relations and key.target_root in relations:
            relation, target = relations[key.root], relations[key.target_root]
            found = ForeignKey(tuple(key.column_names), target.label, tuple(key.key_names))
            if found not in relation.foreign_keys:
                relations[key.root] = replace(relation, foreign_keys=(*relation.foreign_keys, found))
