"""Follows each column of a SELECT back to data or to literals, whatever its dialect.

The tree has the shape of PostgreSQL's, as JSON. Other dialects restate theirs in that shape.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from workspace.common.provenance import (
    DATA,
    Origin,
    Provenance,
    aggregated,
    arithmetic,
    choice,
    constant,
    derived,
    either,
)

Node = dict[str, Any]
#: Stands for all the columns of a table whose names we don't know.
ANY = "*"

_COUNTS = frozenset(
    "count count_star count_if countif row_number rank dense_rank ntile percent_rank cume_dist".split()
)
_AGGREGATES = frozenset(
    "sum avg min max any_value first last array_agg string_agg json_agg jsonb_agg list first_value last_value".split()
)
_PASS_FIRST = frozenset("round trunc abs ceil ceiling floor to_char to_number nullif lag lead unnest".split())
_PASS_ALL = frozenset(
    "coalesce ifnull greatest least concat concat_ws format printf replace regexp_replace json_build_object "
    "jsonb_build_object json_build_array jsonb_build_array json_object list_value struct_pack row ||".split()
)


@dataclass
class Table:
    columns: list[tuple[str, Origin]] = field(default_factory=lambda: [(ANY, DATA)])
    rows: Origin = DATA

    def whole(self) -> Origin:
        return either(origin for _, origin in self.columns)

    def named(self, name: str) -> list[Origin]:
        return [origin for column, origin in self.columns if column.lower() == name.lower()]

    def renamed(self, names: list[str]) -> "Table":
        if names and self.named(ANY):
            return Table([(name, self.whole()) for name in names] + self.columns, self.rows)
        columns = [(names[at] if at < len(names) else name, it) for at, (name, it) in enumerate(self.columns)]
        return Table(columns, self.rows)


@dataclass
class _Scope:
    known: dict[str, Table]
    outer: "_Scope | None" = None
    tables: list[tuple[str, Table]] = field(default_factory=list)
    #: DuckDB lets a column use the alias of an earlier one.
    selected: Table = field(default_factory=lambda: Table([]))

    #: USING and NATURAL move columns to the front of a star.
    is_reordered: bool = False

    def rows(self) -> Origin:
        return either(table.rows for _, table in self.tables)

    def _known_as(self, name: str) -> list[Origin]:
        own = [
            origin
            for table in (self.selected, *(table for _, table in self.tables))
            for origin in table.named(name)
        ]
        return own + (self.outer._known_as(name) if self.outer else [])

    def column(self, path: list[str]) -> Origin:
        tables = [table for alias, table in self.tables if len(path) == 1 or alias == path[-2].lower()]
        found = [origin for table in tables for origin in table.named(path[-1])]
        found = found or [table.whole() for alias, table in self.tables if [alias] == path]
        if not found and (unknown := [origin for table in tables for origin in table.named(ANY)]):
            # A table may lack the column, and the name then means something else that has it.
            found = unknown + (self._known_as(path[0]) if len(path) == 1 else [])
        if found := found or self.selected.named(path[-1]):
            return either(found)
        if self.outer:
            return self.outer.column(path)
        return either(table.whole() for _, table in self.tables)


def trace(select: Node, width: int, tables: Mapping[str, Table]) -> Provenance:
    """`tables` are those of which more is known than that they hold data."""
    table = _select(select, _Scope(dict(tables)))
    return Provenance.of(_spread(table, width), table.rows)


def _spread(table: Table, width: int) -> list[Origin]:
    origins = [origin for _, origin in table.columns]
    stars = [at for at, (name, _) in enumerate(table.columns) if name == ANY]
    if not stars:
        return origins if len(origins) == width else [table.whole()] * width
    head, tail = origins[: stars[0]], origins[stars[-1] + 1 :]
    return [*head, *[either(origins[stars[0] : stars[-1] + 1])] * (width - len(head) - len(tail)), *tail][
        :width
    ]


def _select(node: Node, outer: _Scope) -> Table:
    scope = _Scope(dict(outer.known), outer if outer.tables or outer.outer else None)
    for item in node.get("withClause", {}).get("ctes", []):
        cte = item["CommonTableExpr"]
        name, query, names = (
            cte["ctename"].lower(),
            cte["ctequery"]["SelectStmt"],
            _names(cte.get("aliascolnames")),
        )
        if node["withClause"].get("recursive") and "larg" in query:
            scope.known[name] = _select(query["larg"], scope).renamed(names)
        scope.known[name] = _select(query, scope).renamed(names)
    if "larg" in node:
        left, right = _select(node["larg"], scope), _select(node["rarg"], scope)
        if node["op"] != "SETOP_UNION":
            return Table(left.columns, either([left.rows, right.rows]))
        if left.named(ANY):
            columns = [(name, either([origin, right.whole()])) for name, origin in left.columns]
        else:
            pairs = zip(left.columns, _spread(right, len(left.columns)), strict=True)
            columns = [(name, choice([origin, other])) for (name, origin), other in pairs]
        return Table(columns, either([left.rows, right.rows]))
    if lists := node.get("valuesLists"):
        cells = zip(*(row["List"]["items"] for row in lists), strict=True)
        origins = [either(_value(cell, scope) for cell in column) for column in cells]
        return Table([(f"column{at}", origin) for at, origin in enumerate(origins, 1)], Origin())
    for item in node.get("fromClause", []):
        _read(item, scope)
    # A filter on a cut result, as in NOT IN (SELECT …), leaves the wrong rows.
    if any(_select(inner, scope).rows.partial for inner in _selects(node.get("whereClause"))):
        scope.tables.append(("", Table([], Origin(partial=True))))
    for target in node.get("targetList", []):
        value = target["ResTarget"]["val"]
        path = _names(value.get("ColumnRef", {}).get("fields"))
        if path[-1:] == [ANY]:
            tables = [table for alias, table in scope.tables if len(path) == 1 or alias == path[-2].lower()]
            starred = Table([column for table in tables for column in table.columns])
            if scope.is_reordered and len(path) == 1:
                starred = Table(
                    [(name, starred.whole()) for name, _ in starred.columns] + [(ANY, starred.whole())]
                )
            scope.selected.columns += starred.columns
        else:
            scope.selected.columns.append(
                (target["ResTarget"].get("name") or _title(value), _value(value, scope))
            )
    return Table(scope.selected.columns, scope.rows())


def _read(item: Node, scope: _Scope) -> None:
    [(kind, node)] = item.items()
    name = node.get("relname", "")
    if kind == "JoinExpr":
        _read(node["larg"], scope)
        _read(node["rarg"], scope)
        scope.is_reordered |= "usingClause" in node or "isNatural" in node
        if "alias" not in node:
            return
        table = Table([column for _, one in scope.tables for column in one.columns], scope.rows())
    elif kind == "RangeSubselect":
        table = _select(node["subquery"]["SelectStmt"], scope)
    elif kind == "RangeTableSample":
        _read(node["relation"], scope)
        return
    elif kind == "RangeVar":
        table = Table() if "schemaname" in node else scope.known.get(name.lower(), Table())
    else:
        origin = _value(node.get("functions", node), scope)
        table = Table([(ANY, origin)], Origin(origin.data, partial=origin.partial))
    alias = node.get("alias", {})
    scope.tables.append((alias.get("aliasname", name).lower(), table.renamed(_names(alias.get("colnames")))))


def _value(item: Any, scope: _Scope) -> Origin:
    if isinstance(item, list):
        return either(_value(one, scope) for one in item)
    if not isinstance(item, dict) or not item:
        return Origin()
    kind, node = next(iter(item.items()))
    match kind if len(item) == 1 else "":
        case "A_Const":
            return either(constant(node[key].get(key, 0)) for key in ("ival", "fval", "sval") if key in node)
        case "ColumnRef":
            path = _names(node["fields"])
            return scope.column(path[:-1] or path if path[-1] == ANY else path)
        case "TypeCast":
            dated = _names(node.get("typeName", {}).get("names"))[-1:] in (
                ["date"],
                ["timestamp"],
                ["timestamptz"],
            )
            origin = _value(node["arg"], scope)
            return replace(origin, literals=frozenset()) if dated else origin
        case "SQLValueFunction":
            return DATA
        case "CaseExpr":
            branches = [*(one["CaseWhen"]["result"] for one in node["args"]), node.get("defresult")]
            return choice(_value(branch, scope) for branch in branches)
        case "CoalesceExpr" | "MinMaxExpr":
            return choice(_value(argument, scope) for argument in node["args"])
        case "SubLink":
            table = _select(node["subselect"]["SelectStmt"], scope)
            return table.whole() if node["subLinkType"] in ("EXPR_SUBLINK", "ARRAY_SUBLINK") else table.rows
        case "A_Expr":
            sign, left, right = _names(node["name"])[-1], node.get("lexpr"), node.get("rexpr")
            if left is None or node.get("kind") == "AEXPR_NULLIF":
                return _value(left or right, scope)
            sides = [_value(left, scope), _value(right, scope)]
            if sign == "||":
                return either(sides) if any(side.data for side in sides) else derived(sides)
            return either(sides) if sign == "|" else arithmetic(sign, sides[0], sides[1], left == right)
        case "FuncCall":
            return _call(node, scope)
    return _value(list(node.values() if len(item) == 1 and isinstance(node, dict) else item.values()), scope)


def _call(node: Node, scope: _Scope) -> Origin:
    name, rows = _names(node["funcname"])[-1].lower(), scope.rows()
    arguments = [_value(argument, scope) for argument in node.get("args", [])]
    if name in _COUNTS:
        return aggregated("count", DATA, rows)
    if node.get("agg_within_group"):
        return aggregated(name, _value(node["agg_order"], scope), rows)
    if name == "pi":
        return constant(math.pi)
    if name == "mod" and len(arguments) == 2:
        return arithmetic("%", arguments[0], arguments[1], node["args"][0] == node["args"][1])
    if not arguments or name in _PASS_FIRST:
        return arguments[0] if arguments else DATA
    if name in _AGGREGATES:
        return aggregated(name, arguments[0], rows)
    value = choice(arguments) if name in _PASS_ALL and either(arguments).data else derived(arguments)
    return aggregated(name, value, rows) if node.get("is_aggregate") else value


def _title(item: Node) -> str:
    [(kind, node)] = item.items()
    if kind == "TypeCast":
        return _title(node["arg"])
    return (_names(node.get("fields") or node.get("funcname")) or [kind.lower().removesuffix("expr")])[-1]


def _names(items: list[Node] | None) -> list[str]:
    return [item["String"]["sval"] if "String" in item else ANY for item in items or []]


def _selects(node: Any) -> Iterator[Node]:
    if isinstance(node, dict) and "SelectStmt" in node:
        yield node["SelectStmt"]
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _selects(item)
