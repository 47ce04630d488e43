"""Reads a plain aggregate query as a measure."""

import re

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.measures import FUNCTIONS, Condition, Measure, sorted_out
from datasources.stores.mysql import allowed, syntax
from datasources.stores.mysql.grammar import SOURCE


def measure_in(sql: str) -> Measure | None:
    try:
        select = syntax.read(sql)
    except Refused:
        return None
    origin = select.args.get("from_")
    if not origin or any(map(select.args.get, ("with_", "having"))) or not origin.this.name:
        return None
    target = next((each for each in select.expressions if _has_aggregate(each)), None)
    if not (target and (call := _rounded(target.unalias())) and len(call.expressions) == 1):
        return None
    function, [argument] = FUNCTIONS[call.name.lower()], call.expressions
    if isinstance(argument, exp.Distinct):
        if function != "count" or len(argument.expressions) > 1:
            return None
        function, [argument] = "count_distinct", argument.expressions
    table, joins = origin.this, select.args.get("joins") or []
    is_one_table = not joins and len(list(select.find_all(exp.Select))) == 1
    prefix = re.compile(rf"(?<![\w.'])`?{re.escape(table.alias_or_name)}`?\.")

    def plain(text: str) -> str:
        return prefix.sub("", text) if is_one_table else text

    def part(node: exp.Expr) -> Condition:
        columns = (
            each
            for each in node.find_all(exp.Column, bfs=False)
            if each.name.upper() not in allowed.BARE_CLOCKS
        )
        first = next(
            (".".join(syntax.MYSQL.spelled(name.name) for name in each.parts) for each in columns), ""
        )
        text = plain(node.meta[SOURCE])
        return Condition(f"({text})" if isinstance(node, exp.Connector) else text, plain(first))

    where = select.args.get("where")
    conditions, time, by = sorted_out(
        [part(each) for each in syntax.operands(where.this, exp.And)] if where else [],
        [part(each.unalias()) for each in select.expressions if not _has_aggregate(each)],
    )
    name = ".".join(syntax.MYSQL.spelled(each.name) for each in table.parts)
    return Measure(
        function=function,
        expression="*" if isinstance(argument, exp.Star) else part(argument).text,
        rows=name if is_one_table else " ".join([name, table.alias, *(each.meta[SOURCE] for each in joins)]),
        is_one_table=is_one_table,
        conditions=conditions,
        time=time,
        by=by,
        name=target.alias,
    )


def _has_aggregate(node: exp.Expr) -> bool:
    return any(call.name.upper() in allowed.AGGREGATES for call in node.find_all(exp.Anonymous))


def _rounded(figure: exp.Expr) -> exp.Expr | None:
    """Its aggregate. `SUM(cents) / 100` has none, since a metric of the sum alone would be wrong."""
    while isinstance(figure, exp.Anonymous) and figure.expressions:
        if figure.name.lower() in FUNCTIONS:
            return None if figure.find(exp.Select) else figure
        if figure.name.upper() not in ("ROUND", "COALESCE", "IFNULL"):
            break
        figure = figure.expressions[0]
    return None
