"""Keeps a query from running the application's own operators and casts, which can read any table.

They are chosen by operand types, often with nothing in the text to show it, so only the server can tell.
It is asked only about databases that have some.
"""

import re

import psycopg

from datasources.stores.errors import Refused, Unavailable
from datasources.stores.postgres import wire
from datasources.stores.postgres.fetching import QUERY_PREFIX
from datasources.stores.postgres.guard import GuardedSql
from datasources.stores.postgres.routines import FIRST_USER_OID
from datasources.stores.postgres.syntax import parse

_FUNCTION = re.compile(r":(?:funcid|opfuncid)\s+(\d+)")
_OPERATORS = re.compile(r":(?:opno|sortop|eqop|opnos\s+\(o)((?:\s+\d+)+)")
_TYPE = re.compile(r":\w*type(?:id)?\s+(\d+)")
_JSON_BUILDER = re.compile(r"to_json|jsonb?_(?:agg|build|object_agg)|'Json(?:Array|Object|Scalar|Argument)")
_REPORT_TREES = (
    "SET LOCAL debug_pretty_print = off; SET LOCAL client_min_messages = log; "
    "SET LOCAL debug_print_parse = on"
)
_REFUSAL = (
    "The query would use an operator or cast that the application defines, which is not allowed. "
    "Cast the operands to built-in types such as text or numeric, or select the columns as they are."
)


def avoid_overloads(connection: wire.Connection, guarded: GuardedSql, seconds: float) -> None:
    """Call within the query's transaction, whose search path it may narrow."""
    if not guarded.catalog.routines.untrusted:
        return
    untrusted, from_extensions = _inspect(connection, guarded, seconds)
    if not untrusted:
        return
    if not from_extensions:
        # A built-in operator may serve once its namesake is out of sight.
        wire.run(connection, "SET LOCAL search_path = pg_catalog, pg_temp", seconds)
        try:
            if not _inspect(connection, guarded, seconds)[0]:
                return
        except psycopg.ProgrammingError:
            pass
    raise Refused(_REFUSAL)


def _inspect(connection: wire.Connection, guarded: GuardedSql, seconds: float) -> tuple[bool, bool]:
    """Whether the query uses anything untrusted, and whether it uses an extension's operator."""
    tree = _resolved_tree(connection, f"{QUERY_PREFIX}{guarded.sql}) AS a) AS b", seconds)
    routines = guarded.catalog.routines
    functions = set(map(int, _FUNCTION.findall(tree)))
    operators = {int(oid) for found in _OPERATORS.findall(tree) for oid in found.split()}
    untrusted = functions & routines.untrusted.keys() or operators & routines.untrusted_operator_ids
    if routines.has_untrusted_json_cast and _builds_json_of_own_types(guarded.sql, tree):
        raise Refused(
            "The application defines its own cast to JSON, so JSON can't be built in this query. "
            "Select the columns as they are."
        )
    return bool(untrusted), any(oid >= FIRST_USER_OID for oid in operators - routines.untrusted_operator_ids)


def _builds_json_of_own_types(sql: str, tree: str) -> bool:
    has_own_types = any(int(oid) >= FIRST_USER_OID for oid in _TYPE.findall(tree))
    return has_own_types and bool(_JSON_BUILDER.search(str(parse(sql))))


def _resolved_tree(connection: wire.Connection, sql: str, seconds: float) -> str:
    details: list[str] = []

    def collect(notice: psycopg.errors.Diagnostic) -> None:
        details.append(notice.message_detail or "")

    wire.run(connection, _REPORT_TREES, seconds)
    connection.add_notice_handler(collect)
    try:
        wire.analyze(connection, sql, seconds)
    finally:
        connection.remove_notice_handler(collect)
    wire.run(connection, "SET LOCAL debug_print_parse = off; SET LOCAL client_min_messages = error", seconds)
    if not any(detail.startswith("{QUERY") for detail in details):
        raise Unavailable(
            "The database defines its own operators or casts, and would not say which are used."
        )
    return " ".join(details)
