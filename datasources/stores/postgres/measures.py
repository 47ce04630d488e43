"""Reads a plain aggregate query as a measure."""

from typing import Any

from pglast import ast, enums, parse_sql
from pglast.parser import ParseError
from pglast.stream import RawStream
from pglast.visitors import Visitor

from datasources.stores.measures import FUNCTIONS, Condition, Measure, sorted_out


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
        if node.funcname[-1].sval in FUNCTIONS and not node.over:
            self.aggregates.append(node)


def measure_in(sql: str) -> Measure | None:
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
    function = FUNCTIONS[call.funcname[-1].sval]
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
    kept, time, by = sorted_out(conditions, groupings)
    return Measure(
        function="count_distinct" if call.agg_distinct else function,
        expression=_text(call.args[0]) if call.args else "*",
        rows=", ".join(map(_text, select.fromClause)),
        is_one_table=is_one_table,
        conditions=kept,
        time=time,
        by=by,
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
