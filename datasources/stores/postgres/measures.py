"""Reads a plain aggregate query as the parts of a metric: what it adds up, over which rows, by what and when."""

import re
from dataclasses import dataclass
from typing import Any

from pglast import ast, enums, parse_sql
from pglast.parser import ParseError
from pglast.stream import RawStream
from pglast.visitors import Visitor

_FUNCTIONS = {"count": "count", "sum": "sum", "avg": "average", "min": "min", "max": "max"}
_ABOUT_TIME = re.compile(
    r"'\d{4}-\d\d|\b(now\(|current_date|current_timestamp|date_trunc|extract|to_char)", re.I
)


@dataclass(frozen=True)
class Condition:
    text: str
    #: The first that it names.
    column: str


@dataclass(frozen=True)
class Measure:
    #: As a metric's definition names it.
    function: str
    expression: str
    #: The FROM clause.
    rows: str
    #: Whether that is one table. Columns then have no prefix.
    is_one_table: bool
    #: Without those that choose a period.
    conditions: tuple[Condition, ...]
    time: str
    by: tuple[str, ...]
    #: What the query calls its figure, if anything.
    name: str


class _Found(Visitor):
    def __init__(self, node: Any) -> None:
        self.columns: list[Any] = []
        self.aggregates: list[Any] = []
        self.has_subquery = False
        self(node)

    def visit_ColumnRef(self, ancestors: Any, node: Any) -> None:
        self.columns.append(node)

    def visit_SubLink(self, ancestors: Any, node: Any) -> None:
        self.has_subquery = True

    def visit_FuncCall(self, ancestors: Any, node: Any) -> None:
        if node.funcname[-1].sval in _FUNCTIONS and not node.over:
            self.aggregates.append(node)


def measure_in(sql: str) -> Measure | None:
    """Of its first aggregate. None if that can't be taken out of the query and keep its meaning."""
    try:
        select: Any = parse_sql(sql)[0].stmt
    except (ParseError, IndexError):
        return None
    if not (isinstance(select, ast.SelectStmt) and select.fromClause and select.targetList):
        return None
    figures = [(target, found) for target in select.targetList if (found := _Found(target)).aggregates]
    if not figures or select.withClause or select.havingClause:
        return None
    target, found = figures[0]
    if (
        found.has_subquery
        or len(found.aggregates) > 1
        or not _is_only_rounded(target.val, found.aggregates[0])
    ):
        return None
    call, first = found.aggregates[0], select.fromClause[0]
    function = _FUNCTIONS[call.funcname[-1].sval]
    if call.agg_distinct and function != "count":
        return None
    everything = _Found(select)
    if (
        is_one_table := len(select.fromClause) == 1
        and isinstance(first, ast.RangeVar)
        and not everything.has_subquery
    ):
        first.alias = None
        for column in everything.columns:
            column.fields = column.fields[-1:]
    conditions = [_part(each) for each in (*_conjuncts(select.whereClause), *_conjuncts(call.agg_filter))]
    groupings = [_part(each.val) for each in select.targetList if not _Found(each).aggregates]
    times = [each for each in (*conditions, *groupings) if each.column and _ABOUT_TIME.search(each.text)]
    time = times[0].column if times else ""
    return Measure(
        function="count_distinct" if call.agg_distinct else function,
        expression=_text(call.args[0]) if call.args else "*",
        rows=", ".join(map(_text, select.fromClause)),
        is_one_table=is_one_table,
        conditions=tuple(each for each in conditions if not (each in times and each.column == time)),
        time=time,
        by=tuple(each.column for each in groupings if each.column and each.text == each.column),
        name=target.name or "",
    )


def _is_only_rounded(figure: Any, aggregate: Any) -> bool:
    """`sum(cents) / 100` is not its aggregate, so a metric of that alone would be wrong."""
    while figure is not aggregate:
        if isinstance(figure, ast.TypeCast):
            figure = figure.arg
        elif isinstance(figure, ast.CoalesceExpr) or (
            isinstance(figure, ast.FuncCall) and _text(figure).startswith("round(")
        ):
            figure = (figure.args or [None])[0]
        else:
            return False
    return True


def _conjuncts(condition: Any) -> list[Any]:
    if isinstance(condition, ast.BoolExpr) and condition.boolop == enums.BoolExprType.AND_EXPR:
        return [part for each in condition.args or () for part in _conjuncts(each)]
    return [condition] if condition else []


def _part(node: Any) -> Condition:
    columns, text = _Found(node).columns, _text(node)
    is_or = isinstance(node, ast.BoolExpr) and node.boolop == enums.BoolExprType.OR_EXPR
    return Condition(f"({text})" if is_or else text, _text(columns[0]) if columns else "")


def _text(node: Any) -> str:
    return str(RawStream()(node))
