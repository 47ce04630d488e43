"""Sorts the server's errors by whose fault they are, and words them without the rewritten query."""

import re

import psycopg

from datasources.stores.errors import QueryFailed, Refused, StoreError, Unavailable
from datasources.stores.postgres.fences import ROW
from datasources.stores.postgres.fetching import QUERY_PREFIX
from datasources.stores.postgres.guard import GuardedSql
from datasources.stores.postgres.syntax import POSTGRES
from datasources.stores.sql.failures import LOCKED, too_slow
from workspace.common.text import shorten

UNDEFINED_COLUMN, UNDEFINED_TABLE = "42703", "42P01"
#: A standby cancelled the query to replay its log, or a deadlock did. Another try may well succeed.
CONFLICTS = ("40001", "40P01")

#: Connections, authorization, missing databases, rollbacks, resources, shutdowns, I/O, foreign servers, bugs.
_SERVER_FAULTS = ("08", "28", "3D", "40", "53", "55", "57", "58", "F0", "HV", "XX001", "XX002")
#: Running out of memory or of temporary space is the query's doing.
_TOO_HUNGRY = ("53200", "53400")
# The server's own hints and details are left out, since they can name anything in the database.
_HINTS = {
    "42883": "Check the argument types and add casts, as in round(x::numeric, 2).",
    "42702": "Put the table's alias before it.",
    "22012": "Divide by nullif(divisor, 0).",
    "21000": "Aggregate the subquery, or add LIMIT 1.",
}
_TENANT_FILTER = re.compile(rf'("{ROW}_*"\."[^"]*" )OPERATOR\([^)]*\) ')
_COLUMN_NAME = re.compile(r'"(.+?)"|\.(\S+)')


def explain(error: psycopg.Error, guarded: GuardedSql, seconds: float) -> StoreError:
    state = error.sqlstate or ""
    # str(error) would quote the rewritten query.
    message = shorten(error.diag.message_primary or "", 400).replace("pg_catalog.", "")
    if not state:
        cause = shorten(str(error).partition("\n")[0], 200)
        return Unavailable(f"The connection to the PostgreSQL database was lost: {cause}")
    if state == "57014":
        return too_slow(seconds)
    if state in CONFLICTS:
        # Not Unavailable: shorter queries get through, so it must not pause the table for everyone.
        return QueryFailed(
            f"The database kept cancelling the query for its own work: {message} (SQLSTATE {state}). On a "
            "standby that happens to long queries. Try again, or read fewer rows."
        )
    if state == "55P03":
        return Unavailable(LOCKED)
    if state == "42501":
        named = frozenset(each.label for each in guarded.relations if message.endswith(f" {each.name}"))
        what = ", ".join(sorted(named)) or "something that the query needs"
        return Unavailable(f"This source's database role is not permitted to read {what}.", named)
    if is_servers_fault(state):
        return Unavailable(f"The database could not run the query: {message} (SQLSTATE {state}).")
    if state.startswith("22") and guarded.may_quote_hidden:
        return QueryFailed(
            f"A value could not be converted or computed (SQLSTATE {state}), in the query or in a `where` of "
            f"this source's policy. {_HINTS.get(state, 'Check its casts.')}"
        )
    if _is_in_own_text(error, guarded):
        return Unavailable(
            "The policy of this source does not fit its tables. An administrator must correct it."
        )
    if state == UNDEFINED_COLUMN:
        match = _COLUMN_NAME.search(message)
        return Refused(
            POSTGRES.no_such_column(message, match[1] or match[2] if match else "", guarded.relations)
        )
    if state == "25006":
        return Refused("The query tried to write, and this source is read-only.")
    return QueryFailed(f"{message} (SQLSTATE {state}). {_HINTS.get(state, '')}".strip())


def is_servers_fault(state: str) -> bool:
    return not state or (state.startswith(_SERVER_FAULTS) and state not in _TOO_HUNGRY)


def _is_in_own_text(error: psycopg.Error, guarded: GuardedSql) -> bool:
    """Whether the error points at a tenant filter, as when a `via` joins columns of unlike types."""
    if not error.diag.statement_position or ROW in guarded.query:
        return False
    position = int(error.diag.statement_position) - 1 - len(QUERY_PREFIX)
    return any(position in (found.end(1), found.end()) for found in _TENANT_FILTER.finditer(guarded.sql))
