"""Tells whether the database's own row security would silently hold rows back from a source.

A policy that compares a column with a setting that nobody has set raises no error. It shows no rows, and the
answer would be a checked zero.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import psycopg
from pglast import ast, parse_sql
from pglast.enums import BoolExprType
from pglast.stream import RawStream

from datasources.stores.policy import TENANT_KEY
from datasources.stores.postgres.catalog import RowSecurity
from datasources.stores.postgres.syntax import descendants, parse, quote_name, quote_text, words

# A view reads its tables as its owner, unless it is marked security_invoker.
_SECURED = """
WITH RECURSIVE me AS (SELECT oid FROM pg_roles WHERE rolname = current_user), reach(top, relation, reader) AS (
    SELECT c.oid, c.oid, me.oid FROM pg_class c, me WHERE c.relrowsecurity OR c.oid = ANY(%s::oid[])
    UNION
    SELECT top, d.refobjid,
           CASE WHEN v.reloptions::text ~* 'security_invoker=(t|on|1|y)' THEN me.oid ELSE v.relowner END
    FROM reach JOIN pg_class v ON v.oid = relation AND v.relkind = 'v' JOIN pg_rewrite r ON r.ev_class = v.oid
    JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (r.tableoid, r.oid, v.tableoid)
     AND d.refobjid <> v.oid, me)
SELECT top, c.oid, c.relname AS name, p.polpermissive AS permissive, pg_get_expr(p.polqual, c.oid) AS condition
FROM reach JOIN pg_class c ON c.oid = relation AND c.relrowsecurity JOIN pg_roles u ON u.oid = reader
LEFT JOIN pg_policy p ON p.polrelid = c.oid AND p.polcmd IN ('r', '*') AND p.polqual IS NOT NULL AND EXISTS (
    SELECT FROM unnest(p.polroles) role WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(reader, role, 'USAGE') END)
WHERE NOT (u.rolsuper OR u.rolbypassrls) AND (c.relforcerowsecurity OR NOT pg_has_role(reader, c.relowner, 'USAGE'))
"""
_COLUMNS = """
SELECT attrelid AS relation, attname AS name, format_type(atttypid, NULL) AS type FROM pg_attribute
WHERE attrelid = ANY(%s::oid[]) AND attnum > 0 AND NOT attisdropped
"""
_FUNCTIONS = """
SELECT proname AS name, pg_get_functiondef(oid) AS body FROM pg_proc
WHERE proname = ANY(%s) AND prokind = 'f' AND pronamespace <> 'pg_catalog'::regnamespace
"""
_SETTING = re.compile(r"current_setting\s*\(\s*(?:CAST\s*\(\s*)?'([^']+)'", re.IGNORECASE)
_ASKS_THE_SESSION = re.compile(
    r"\b(current_setting|current_user|session_user|current_role|pg_has_role)\b", re.IGNORECASE
)
_CALL = re.compile(r'(\w+)"?\s*\(')
#: A key that no tenant has. A condition that such a row passes doesn't tell tenants apart.
_STRANGERS = {
    **dict.fromkeys(("smallint", "integer", "bigint", "numeric"), "-32123"),
    **dict.fromkeys(("text", "character varying", "name", "uuid"), "7c1d0f6e-52aa-4b39-9e0c-d35c0ffee000"),
}


class Effect(Enum):
    ADMITS_ALL = auto()
    #: It narrows by the row alone, as `deleted_at IS NULL` does.
    FILTERS = auto()
    #: It narrows by a setting that `session` gives.
    FOLLOWS_SESSION = auto()
    #: It narrows by something that the source doesn't give.
    WITHHOLDS = auto()
    ADMITS_NONE = auto()


#: In an AND the last effect of `Effect` decides. In an OR the first of these does.
_IN_OR = (Effect.ADMITS_ALL, Effect.FOLLOWS_SESSION, Effect.WITHHOLDS, Effect.FILTERS, Effect.ADMITS_NONE)


@dataclass
class _Verdict:
    effect: Effect = Effect.ADMITS_ALL
    #: The settings that its policies read, each with the one column that it is compared with, if there is one.
    settings: dict[str, str] = field(default_factory=dict)

    def summary(self) -> RowSecurity:
        withholds = self.effect in (Effect.WITHHOLDS, Effect.ADMITS_NONE)
        settings = tuple((column, name) for name, column in self.settings.items() if column)
        return RowSecurity(
            self._advice() if withholds else "", self.effect is Effect.FOLLOWS_SESSION, settings
        )

    def _advice(self) -> str:
        admit = "give the role a policy of its own: CREATE POLICY descant ON … FOR SELECT TO … USING (true)"
        if not self.settings:
            return f"row security hides its rows from this role. To mend that, {admit}"
        lines = ", ".join(f'{name}: "{TENANT_KEY}"' for name in self.settings)
        return (
            f"row security hides its rows unless {', '.join(self.settings)} is set. "
            f"Add `session: {{{lines}}}` to the source, or {admit}"
        )


def read_row_security(
    connection: psycopg.Connection[Any], relations: Collection[int], session: Mapping[str, str]
) -> dict[int, RowSecurity]:
    """For those of the relations that row security applies to, and for views over such tables."""
    if not connection.execute("SELECT FROM pg_class WHERE relrowsecurity LIMIT 1").rowcount:
        return {}
    reader = _Reader(connection, connection.execute(_SECURED, [list(relations)]).fetchall(), session)
    return {oid: reader.of(oid).summary() for oid in relations if oid in reader.policies}


class _Reader:
    def __init__(
        self, connection: psycopg.Connection[Any], rows: list[Any], session: Mapping[str, str]
    ) -> None:
        self._connection = connection
        self._session = {name.lower(): value for name, value in session.items()}
        self._tables = {row.name: row.oid for row in rows if row.top == row.oid}
        self._found: dict[int, _Verdict] = {}
        self._bodies: dict[str, str] = {}
        self._passes: dict[str, bool] = {}
        #: By relation, then by the secured table beneath it.
        self.policies: dict[int, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for row in rows:
            self.policies[row.top][row.oid].append(row)
        self._types: dict[int, dict[str, str]] = defaultdict(dict)
        for column in connection.execute(_COLUMNS, [list({row.oid for row in rows})]):
            self._types[column.relation][column.name] = column.type

    def of(self, relation: int) -> _Verdict:
        if relation not in self._found:
            found = self._found[relation] = _Verdict()
            effects = []
            for policies in self.policies[relation].values():
                judged = [
                    (row.permissive, self._effect(_expression(row.condition), row, found))
                    for row in policies
                    if row.condition
                ]
                effects.append(_either([effect for permissive, effect in judged if permissive]))
                effects += [effect for permissive, effect in judged if not permissive]
            found.effect = _both(effects)
        return self._found[relation]

    def _effect(self, condition: ast.Node, table: Any, found: _Verdict) -> Effect:
        if isinstance(condition, ast.BoolExpr) and condition.boolop != BoolExprType.NOT_EXPR:
            parts = [self._effect(part, table, found) for part in condition.args or ()]
            return _both(parts) if condition.boolop == BoolExprType.AND_EXPR else _either(parts)
        sql = RawStream()(condition)
        nodes = list(descendants(parse(f"SELECT {sql}")))
        named = {words(node["ColumnRef"]["fields"])[-1] for node in nodes if "ColumnRef" in node}
        columns = sorted(named & self._types[table.oid].keys())
        source = self._with_functions(sql)
        settings = [name.lower() for name in _SETTING.findall(source)]
        if columns:
            found.settings |= dict.fromkeys(settings, columns[0] if len(named) == 1 else "")
        others = (self._tables.get(node["RangeVar"]["relname"]) for node in nodes if "RangeVar" in node)
        through = [self.of(other) for other in others if other and other != table.oid]
        for other in through:
            found.settings = dict.fromkeys(other.settings, "") | found.settings

        given = [self._session[name] for name in settings if name in self._session]
        if any(columns or TENANT_KEY in value for value in given):
            own = Effect.FOLLOWS_SESSION
        elif columns and not _ASKS_THE_SESSION.search(source):
            own = Effect.FILTERS
        elif self._passes_for_a_stranger(sql, table, columns):
            own = Effect.ADMITS_ALL
        else:
            own = Effect.WITHHOLDS if columns else Effect.ADMITS_NONE
        return _both([own, *(other.effect for other in through)])

    def _with_functions(self, sql: str) -> str:
        """The condition, and the bodies of the application's functions that it calls."""
        texts, seen = [sql], set[str]()
        for text in texts:
            called = set(_CALL.findall(text)) - seen
            seen |= called
            if unread := list(called - self._bodies.keys()):
                self._bodies |= dict.fromkeys(unread, "")
                for function in self._connection.execute(_FUNCTIONS, [unread]):
                    self._bodies[function.name] += function.body
            texts += [self._bodies[name] for name in sorted(called)]
        return "\n".join(texts)

    def _passes_for_a_stranger(self, condition: str, table: Any, columns: list[str]) -> bool:
        types = self._types[table.oid]
        values = (
            f"CAST({quote_text(_STRANGERS[types[name]]) if types[name] in _STRANGERS else 'NULL'} "
            f"AS {types[name]}) AS {quote_name(name)}"
            for name in columns
        )
        query = f"SELECT FROM (SELECT {', '.join(values)}) AS {quote_name(table.name)} WHERE {condition}"
        if query not in self._passes:
            constants = {name: value for name, value in self._session.items() if TENANT_KEY not in value}
            try:
                with self._connection.transaction(force_rollback=True):
                    for setting in (constants | {"search_path": "pg_catalog, public"}).items():
                        self._connection.execute("SELECT set_config(%s, %s, true)", setting)
                    self._passes[query] = bool(self._connection.execute(query).rowcount)
            except (psycopg.ProgrammingError, psycopg.DataError, psycopg.InternalError):
                self._passes[query] = False
        return self._passes[query]


def _expression(sql: str) -> Any:
    select: Any = parse_sql(f"SELECT {sql}")[0].stmt
    return select.targetList[0].val


def _both(effects: list[Effect]) -> Effect:
    return max(effects, key=lambda effect: effect.value, default=Effect.ADMITS_ALL)


def _either(effects: list[Effect]) -> Effect:
    return min(effects, key=_IN_OR.index, default=Effect.ADMITS_NONE)
