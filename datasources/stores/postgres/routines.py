"""Reads which functions, operators, casts and types a database adds, and decides which can be trusted."""

from collections import defaultdict
from typing import Any

from psycopg import Connection

from datasources.stores.policy import Policy
from datasources.stores.postgres import allowed
from datasources.stores.postgres.catalog import Routines

#: Objects made after initdb have this OID or a higher one.
FIRST_USER_OID = 16384

_OPERATOR_SCHEMAS = """
SELECT DISTINCT n.nspname FROM pg_operator o JOIN pg_namespace n ON n.oid = o.oprnamespace
JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_operator'::regclass, o.oid, 'e') ORDER BY 1
"""
_FUNCTIONS = f"""
SELECT p.oid, n.nspname AS schema, p.proname AS name, e.extname AS extension,
       p.provolatile = 'i' OR e.extname = 'unaccent' AS pure,
       p.pronargs >= 1 AND p.pronargs - p.pronargdefaults <= 1 AS unary,
       p.prolang IN (12, 13) AS compiled
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
LEFT JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_proc'::regclass, p.oid, 'e')
LEFT JOIN pg_extension e ON e.oid = d.refobjid
WHERE p.oid >= {FIRST_USER_OID}
"""
_BUILT_IN_NAMES = f"""
SELECT ARRAY(SELECT DISTINCT proname::text FROM pg_proc WHERE oid < {FIRST_USER_OID}
             AND pronamespace = 'pg_catalog'::regnamespace
             AND pronargs >= 1 AND pronargs - pronargdefaults <= 1) AS unary,
       ARRAY(SELECT DISTINCT oprname::text FROM pg_operator WHERE oid < {FIRST_USER_OID}) AS operators
"""
_OPERATORS = f"""
SELECT oid, oprname AS name, oprcode::oid AS function, oid::regoperator::text AS signature
FROM pg_operator WHERE oid >= {FIRST_USER_OID}
"""
_CASTS = f"""
SELECT castfunc AS function, casttarget = 'json'::regtype AS to_json,
       format_type(castsource, NULL) || ' to ' || format_type(casttarget, NULL) AS types
FROM pg_cast WHERE oid >= {FIRST_USER_OID} AND castfunc <> 0
"""
# A table's row type would give away its hidden columns, and a domain's check may call anything.
_TYPES = """
SELECT t.oid, n.nspname AS schema, t.typname AS name, t.typtype AS kind, e.extname AS extension,
       t.typtype IN ('e', 'r', 'm') OR t.typtype = 'd' AND b.typtype IN ('b', 'e') AND b.typname !~ '^(_|reg)'
       AND NOT EXISTS (
           SELECT FROM pg_constraint c JOIN pg_depend u ON (u.classid, u.objid) = (c.tableoid, c.oid)
           WHERE c.contypid = t.oid AND u.refobjid <> t.oid) AS inert
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace LEFT JOIN pg_type b ON b.oid = t.typbasetype
LEFT JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_type'::regclass, t.oid, 'e')
LEFT JOIN pg_extension e ON e.oid = d.refobjid
WHERE t.typrelid = 0
"""


def vouched_functions(policy: Policy) -> set[tuple[str, str]]:
    names = (name.rpartition(".") for name in policy.functions)
    return {(schema or "public", name) for schema, _, name in names}


def read_search_path(connection: Connection[Any], policy: Policy) -> tuple[str, ...]:
    """Without its extension's schema, citext would silently compare as text."""
    extensions = [row[0] for row in connection.execute(_OPERATOR_SCHEMAS)]
    vouched = sorted(schema for schema, _ in vouched_functions(policy))
    return tuple(dict.fromkeys(["pg_catalog", "public", *extensions, *vouched]))


def read_routines(
    connection: Connection[Any], policy: Policy, search_path: tuple[str, ...], shown_types: set[int]
) -> Routines:
    vouched = vouched_functions(policy)
    built_in = connection.execute(_BUILT_IN_NAMES).fetchall()[0]
    unsafe_attributes = set(built_in.unary) - allowed.FUNCTIONS
    schemas: dict[str, set[str]] = defaultdict(set)
    forbidden, suspects = set(), set()
    for function in connection.execute(_FUNCTIONS):
        if (function.schema, function.name) in vouched or (
            function.extension in allowed.EXTENSIONS
            and (function.pure or (function.extension, function.name) in allowed.STABLE_IN_EXTENSIONS)
        ):
            schemas[function.name].add(function.schema)
            continue
        forbidden.add((function.schema, function.name))
        if function.unary and function.schema in search_path:
            unsafe_attributes.add(function.name)
        # Only a superuser can install compiled code, and what backs an operator or a cast is pure.
        if not function.compiled and not function.extension:
            suspects.add(function.oid)
    # A call names no signature, so one forbidden overload spoils the name in its schema.
    for schema, name in forbidden:
        schemas[name].discard(schema)
    for name in (name for schema, name in vouched if schema == "pg_catalog"):
        schemas[name].add("pg_catalog")

    types = set()
    for row in connection.execute(_TYPES):
        in_use = bool(policy.owner) or row.oid in shown_types
        if (row.extension in allowed.EXTENSIONS and row.kind in "bd") or (row.inert and in_use):
            types.add((row.schema, row.name))
        elif row.schema in search_path and not (row.schema == "pg_catalog" and row.name in allowed.TYPES):
            unsafe_attributes.add(row.name)

    operators = connection.execute(_OPERATORS).fetchall()
    casts = connection.execute(_CASTS).fetchall()
    described = {row.function: f"the cast from {row.types}" for row in casts}
    described |= {row.function: f"the operator {row.signature}" for row in operators}
    return Routines(
        functions={name: frozenset(found) for name, found in schemas.items() if found},
        overloaded=frozenset(name for schema, name in forbidden if schema in search_path),
        unsafe_attributes=frozenset(unsafe_attributes),
        operators=frozenset(built_in.operators)
        | {row.name for row in operators if row.function not in suspects},
        types=frozenset(types),
        has_untrusted_json_cast=any(row.to_json and row.function in suspects for row in casts),
        untrusted={function: text for function, text in described.items() if function in suspects},
        untrusted_operator_ids=frozenset(row.oid for row in operators if row.function in suspects),
    )
