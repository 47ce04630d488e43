"""Reads tables and columns from the system catalogs and holds the policy against them."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from psycopg import Connection

from datasources.stores.policy import Policy, TableRule
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation, label_of
from datasources.stores.postgres.routines import read_routines, read_search_path
from datasources.stores.protocol import ForeignKey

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
       coalesce(d.description, '') AS comment
FROM pg_attribute a
LEFT JOIN pg_description d
  ON (d.objoid, d.classoid, d.objsubid) = (a.attrelid, 'pg_class'::regclass, a.attnum)
WHERE a.attrelid = ANY(%s::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum
"""
_TYPES = """
SELECT t.oid, n.nspname AS schema, t.typname AS name, t.typtype AS kind, t.typbasetype AS base,
       CASE WHEN t.typcategory = 'A' AND t.typname ~ '^_' THEN t.typelem ELSE 0 END AS element,
       t.typdelim AS delimiter,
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
_VIEW_TARGET = re.compile(r":resname (\S+) :ressortgroupref \d+ :resorigtbl (\d+)")


def read_catalog(connection: Connection[Any], policy: Policy) -> Catalog:
    arguments = {"listed": list(policy.tables), "owned": bool(policy.owner)}
    tables = {row.oid: row for row in connection.execute(_RELATIONS, arguments)}
    types = {row.oid: row for row in connection.execute(_TYPES)}
    views = {row.oid for row in connection.execute("SELECT oid FROM pg_class WHERE relkind = 'v'")}
    columns = defaultdict(list)
    for row in connection.execute(_COLUMNS, [list(tables)]):
        columns[row.relation].append(row)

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
        relations[oid] = Relation(
            label, table.schema, table.name, rule, attributes,
            stored=table.kind in "rpm", partition=table.partition, comment=table.comment,
        )  # fmt: skip
    _add_keys(connection, relations)

    by_label = {relation.label: relation for relation in relations.values()}
    faults = _faults(by_label, policy)
    shown_types = {
        column.type_id
        for oid, relation in relations.items()
        for column in columns[oid]
        if column.name not in relation.rule.hidden
    }
    shown_types |= {types[oid].element or types[oid].base for oid in shown_types}
    search_path = read_search_path(connection, policy)
    return Catalog(
        database=connection.execute("SELECT current_database()").fetchall()[0][0],
        major_version=connection.info.server_version // 10_000,
        search_path=search_path,
        relations={label: relation for label, relation in by_label.items() if label not in faults},
        faults=faults,
        routines=read_routines(connection, policy, search_path, shown_types),
        arrays={
            oid: (_base(row.element, types).oid, row.delimiter) for oid, row in types.items() if row.element
        },
        owned=bool(policy.owner),
    )


def _label(table: Any, policy: Policy) -> str:
    in_full = f"{table.schema}.{table.name}"
    return in_full if in_full in policy.tables else label_of(table.schema, table.name)


def _rule(table: Any, tables: dict[int, Any], policy: Policy) -> TableRule | None:
    rule = policy.rule(_label(table, policy))
    if rule is None or not policy.owner:
        return rule
    # Otherwise a partition would show what its parent hides.
    parents = (_rule(tables[oid], tables, policy) for oid in table.parents if oid in tables)
    inherited = [name for parent in parents if parent for name in parent.hidden]
    return TableRule(shared=True, hidden=(*rule.hidden, *inherited))


def _base(type_id: int, types: dict[int, Any]) -> Any:
    return _base(types[type_id].base, types) if types[type_id].base else types[type_id]


def _stored_columns(definition: str, views: set[int]) -> set[str]:
    """The columns that a view passes on from a table unchanged. pg_get_viewdef would wait for locks."""
    origins = [(name, int(table)) for name, table in _VIEW_TARGET.findall(definition)]
    return {name for name, _ in origins} - {name for name, table in origins if not table or table in views}


def _attribute(column: Any, types: dict[int, Any], stored: set[str] | None) -> Attribute:
    base = _base(column.type_id, types)
    return Attribute(
        name=column.name,
        type=column.type.removeprefix("public."),
        base_type="anyenum" if base.kind == "e" else base.name,
        operator_schema=base.schema if base.kind == "b" and not base.element else "pg_catalog",
        groupable=(_base(base.element, types) if base.element else base).sortable,
        plain=column.usual_collation and (stored is None or column.name in stored),
        comment=column.comment,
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


def _faults(relations: dict[str, Relation], policy: Policy) -> dict[str, str]:
    faults = {
        label: fault for label in {*relations, *policy.tables} if (fault := _fault(label, relations, policy))
    }
    if policy.owner:
        # Under a misspelt table name, the columns meant to be hidden could be anywhere.
        for label, rule in policy.tables.items():
            if rule.hidden and label not in relations:
                return dict.fromkeys(relations, f"`{label}` has hidden columns but does not exist") | faults
    return faults


def _fault(label: str, relations: dict[str, Relation], policy: Policy) -> str | None:
    if label not in relations:
        return "there is no such table or view"
    rule, attributes = relations[label].rule, relations[label].attributes
    for name in (rule.tenant, rule.tenant_list, rule.via and rule.via.column, *rule.hidden):
        if name and name not in attributes:
            return f"it has no column `{name}`"
    if rule.tenant_list and not re.match("_|jsonb$", attributes[rule.tenant_list].base_type):
        return f"`{rule.tenant_list}` is neither an array nor jsonb"
    if rule.via and _fault(rule.via.table, relations, policy):
        return f"its path to the tenant runs through `{rule.via.table}`, which is at fault"
    if rule.via and rule.via.key not in relations[rule.via.table].attributes:
        return f"`{rule.via.table}` has no column `{rule.via.key}`"
    return None
