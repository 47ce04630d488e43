"""Writes whatever is spelt like a function: calls, casts, aggregates and windows."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql import allowed, functions, grammar
from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.scopes import Scope
from datasources.stores.mysql.syntax import not_allowed
from datasources.stores.mysql.terms import Role, Term, combined, fields_in, fragment, joined, row_of
from datasources.stores.mysql.times import unit_named

_MOVES = {"DATE_ADD": "+", "ADDDATE": "+", "DATE_SUB": "-", "SUBDATE": "-"}


class Calls:
    def __init__(self, scope: Scope, value: Callable[[exp.Expr], Term]) -> None:
        """`value` writes any expression of the same SELECT."""
        self._scope, self._value = scope, value
        self._writing, self._times = scope.writing, scope.writing.times

    def write(self, node: exp.Expr) -> Term:
        return self._over(node) if isinstance(node, exp.Window) else self._aggregated(self._call(node), node)

    def ordering(self, order: exp.Expr, key: Callable[[exp.Expr], Term]) -> Term:
        keys = [key(each.this) for each in order.expressions]
        ways = (" DESC" if each.args.get("desc") else "" for each in order.expressions)
        return fragment(
            "ORDER BY " + ", ".join(each.sql + way for each, way in zip(keys, ways, strict=True)), keys
        )

    def window(self, node: exp.Expr) -> Term:
        """What stands in the brackets after OVER."""
        parts = [
            fragment(self._window_name(base.name), []) for base in filter(None, [node.args.get("alias")])
        ]
        if keys := [self._value(each) for each in node.args.get("partition_by") or ()]:
            parts.append(fragment(f"PARTITION BY {joined(keys)}", keys))
        frame = node.args.get("spec")
        if order := node.args.get("order"):
            counts_days = frame and frame.find(exp.Interval)
            parts.append(self.ordering(order, self._local if counts_days else self._value))
        if frame:
            parts.append(self._frame(frame))
        return fragment(joined(parts, " "), parts)

    def _window_name(self, name: str) -> str:
        if name.lower() not in self._scope.windows:
            raise Refused(f"There is no window {name}. Define it with WINDOW {name} AS (...).")
        return self._scope.windows[name.lower()]

    def _local(self, node: exp.Expr) -> Term:
        return self._times.local(self._value(node))

    def _call(self, node: exp.Expr) -> Term:
        """Anything that is spelt like a function."""
        writing = self._writing
        match node:
            case exp.Anonymous():
                return self._named_call("", node)
            case exp.Dot() if isinstance(node.this, exp.Identifier) and isinstance(
                node.expression, exp.Anonymous
            ):
                return self._named_call(node.this.name, node.expression)
            case grammar.Conversion():
                return functions.cast(writing, self._value(node.this), node.args["to"])
            case exp.Extract():
                time = self._times.on_clock(self._value(node.expression), self._times.zone)
                sql = f"EXTRACT({unit_named(node.this)} FROM {time.sql})"
                return combined(sql, Kind.NUMBER, [time], time.kind == Kind.TIME)
            case exp.JSONExtract() | exp.JSONExtractScalar():  # MariaDB has no arrows.
                return self._arrow(node)
            case exp.Trim():
                parts = [self._local(each) for each in (node.args.get("expression"), node.this) if each]
                sql = f"TRIM({node.args['position']} {joined(parts[:-1])} FROM {parts[-1].sql})"
                return combined(sql, Kind.TEXT, parts, False)
            case grammar.GroupConcat():
                return self._group_concat(node)
            case exp.WithinGroup():
                parts = [self._call(node.this), self.ordering(node.expression, self._local)]
                return combined(f"{parts[0].sql} WITHIN GROUP ({parts[1].sql})", parts[0].kind, parts, False)
        raise not_allowed(type(node).__name__)

    def _arrow(self, node: exp.Expr) -> Term:
        path = self._value(node.expression)
        if not (path.literal or "").startswith("$"):
            raise Refused("After -> or ->> comes a path, as in settings->>'$.plan.name'.")
        found = functions.call(self._writing, "JSON_EXTRACT", [self._value(node.this), path])
        return (
            found
            if isinstance(node, exp.JSONExtract)
            else functions.call(self._writing, "JSON_UNQUOTE", [found])
        )

    def _named_call(self, qualifier: str, node: exp.Anonymous) -> Term:
        nodes, opening = node.expressions, ""
        if not qualifier and node.name.upper() == "ROW":
            return row_of([self._local(each) for each in nodes])
        name = functions.function_name(self._writing, qualifier, node.name)
        match name, nodes:
            case "COUNT", [exp.Star()]:
                return Term("COUNT(*)", Kind.NUMBER, is_harmless=True)
            case _, [exp.Distinct() as distinct] if name in allowed.AGGREGATES:
                nodes, opening = distinct.expressions, "DISTINCT "
            case _, [time, step] if name in _MOVES:
                amount, unit = (
                    (step.this, step.args["unit"]) if isinstance(step, exp.Interval) else (step, "DAY")
                )
                return self._times.moved(
                    self._value(time), _MOVES[name], self._local(amount), unit_named(unit)
                )
            case "TIMESTAMPADD", [unit, amount, time]:
                return self._times.moved(self._value(time), "+", self._local(amount), unit_named(unit.name))
            case "TIMESTAMPDIFF", [unit, *nodes]:
                opening = f"{unit_named(unit.name)}, "
            case "GET_FORMAT", [unit, *nodes] if unit.name.upper() in (
                "DATE",
                "TIME",
                "DATETIME",
                "TIMESTAMP",
            ):
                opening = f"{unit.name.upper()}, "
        return functions.call(
            self._writing, name, self._arguments(nodes, name in allowed.AGGREGATES), opening
        )

    def _arguments(self, nodes: Iterable[exp.Expr], of_an_aggregate: bool) -> list[Term]:
        """Inside an aggregate, HAVING names a row's columns as other clauses do."""
        scope, clause = self._scope, self._scope.clause
        if of_an_aggregate:
            scope.clause = "select"
        arguments = [self._value(each) for each in nodes]
        scope.clause = clause
        return arguments

    def _group_concat(self, node: exp.Expr) -> Term:
        parts = [self._times.local(each) for each in self._arguments(node.expressions, True)]
        sql = ("DISTINCT " if node.args.get("distinct") else "") + joined(parts)
        if order := node.args.get("order"):
            parts.append(self.ordering(order, lambda key: self._arguments([key], True)[0]))
            sql += f" {parts[-1].sql}"
        if separator := node.args.get("separator"):
            sql += f" SEPARATOR {self._value(separator).sql}"
        return combined(f"GROUP_CONCAT({sql})", Kind.TEXT, parts, False)

    def _aggregated(self, call: Term, node: exp.Expr) -> Term:
        """An aggregate is over the rows of the nearest SELECT whose columns it reads."""
        name = node.name.upper() if isinstance(node, exp.Anonymous) else ""
        if name == "ANY_VALUE":  # Its author vouches for it, though it groups nothing.
            return replace(call, role=Role.VOUCHED)
        if name not in allowed.AGGREGATES and not isinstance(node, grammar.GroupConcat):
            return call
        levels = {each.level for each in fields_in([call])}
        scope = next(
            (each for each in self._scope.outwards() if each in levels and each.clause != "rows"), self._scope
        )
        if name == "MAX" and len(call.parts) == 1 and (stored := call.parts[0].stored):
            call = replace(call, sql=f"IF(MAX({stored}) > 0, MAX({stored}), NULL)")  # An index serves this.
        scope.aggregates.append(term := replace(call, role=Role.AGGREGATE, level=scope))
        return term

    def _over(self, node: exp.Window) -> Term:
        self._writing.has_window = True
        call, window = self._call(node.this), self.window(node)
        is_named = window.sql in self._scope.windows.values()
        sql = f"{call.sql} OVER {window.sql if is_named else f'({window.sql})'}"
        return Term(sql, call.kind, (*call.parts, window), role=Role.WINDOW, zone=call.zone)

    def _frame(self, frame: exp.Expr) -> Term:
        def edge(key: str) -> str:
            place, side = frame.args[key], (frame.args.get(f"{key}_side") or "").upper()
            if isinstance(place, exp.Interval):
                place = f"INTERVAL {self._value(place.this).sql} {unit_named(place.args['unit'])}"
            elif isinstance(place, exp.Expr):
                place = self._value(place).sql
            elif place not in ("CURRENT ROW", "UNBOUNDED"):
                raise not_allowed("in this frame")
            return f"{place} {side if side in ('PRECEDING', 'FOLLOWING') else ''}"

        if (kind := frame.args["kind"].upper()) not in ("ROWS", "RANGE"):
            raise not_allowed(kind)
        edges = f"BETWEEN {edge('start')} AND {edge('end')}" if frame.args.get("end") else edge("start")
        return fragment(f"{kind} {edges}", [])
