"""Writes an expression out again from its tree, with brackets around every operation."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql import allowed, calls, comparisons, grammar, literals
from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.scopes import MAX_WRITTEN_CHARS, Scope, Written, as_condition
from datasources.stores.mysql.syntax import TOO_DEEP, not_allowed, operands, unbracketed
from datasources.stores.mysql.terms import Role, Term, combined, fields_in, joined
from datasources.stores.mysql.times import interval

SIGNS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.NullSafeEQ: "<=>",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
}
ARITHMETIC: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.IntDiv: "DIV",
    exp.Mod: "%",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
    exp.BitwiseLeftShift: "<<",
    exp.BitwiseRightShift: ">>",
}
QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not, exp.Escape, exp.RegexpLike, exp.Boolean)
_MOVES = {"DATE_ADD": "+", "ADDDATE": "+", "DATE_SUB": "-", "SUBDATE": "-"}
#: Longer numbers could make a sum overflow, and more wildcards could make a pattern slow.
_HARMLESS_DIGITS, _HARMLESS_WILDCARDS = 6, 3


class Expressions:
    """Those of one SELECT."""

    def __init__(self, scope: Scope, subquery: Callable[[exp.Expr, Scope], Written]) -> None:
        self._scope, self._subquery = scope, subquery
        self._writing, self._times = scope.writing, scope.writing.times

    def value(self, node: exp.Expr) -> Term:
        term = self._value(unbracketed(node))
        if len(term.sql) > MAX_WRITTEN_CHARS:
            raise Refused(TOO_DEEP)
        return term

    def condition(self, node: exp.Expr, *, is_filter: bool = False) -> Term:
        """A filter only asks whether it is true."""
        match node := unbracketed(node):
            case exp.And():
                return self._connected(" AND ", operands(node, exp.And), is_filter)
            case exp.Or() | exp.DPipe():
                _refuse_concatenation(node)
                return self._connected(" OR ", operands(node, exp.Or, exp.DPipe), is_filter)
            case exp.In() if node.args.get("query"):
                return self._against_rows(node.this, "IN", node.args["query"], is_filter)
            case exp.In():
                return self._comparison("IN", [node.this, *node.expressions], is_filter)
            case exp.Between():
                return self._comparison(
                    "BETWEEN", [node.this, node.args["low"], node.args["high"]], is_filter
                )
            case exp.Is() if isinstance(node.expression, exp.Null):
                return comparisons.is_null(self.value(node.this), is_filter=is_filter)
            case _ if type(node) not in SIGNS:
                return as_condition(self._times.local(self.value(node)))
            case _ if isinstance(rows := node.expression, exp.Any | exp.All):
                return self._against_rows(
                    node.this, f"{SIGNS[type(node)]} {rows.key.upper()}", rows.this, is_filter
                )
        return self._comparison(SIGNS[type(node)], [node.this, node.expression], is_filter)

    def ordering(self, order: exp.Expr, key: Callable[[exp.Expr], Term]) -> Term:
        keys = [key(each.this) for each in order.expressions]
        ways = (" DESC" if each.args.get("desc") else "" for each in order.expressions)
        return _fragment(
            "ORDER BY " + ", ".join(each.sql + way for each, way in zip(keys, ways, strict=True)), keys
        )

    def window(self, node: exp.Expr) -> Term:
        """What stands in the brackets after OVER."""
        parts = [
            _fragment(self.window_name(base.name), []) for base in filter(None, [node.args.get("alias")])
        ]
        if keys := [self.value(each) for each in node.args.get("partition_by") or ()]:
            parts.append(_fragment(f"PARTITION BY {joined(keys)}", keys))
        frame = node.args.get("spec")
        if order := node.args.get("order"):
            counts_days = frame and frame.find(exp.Interval)
            parts.append(self.ordering(order, self._local if counts_days else self.value))
        if frame:
            parts.append(self._frame(frame))
        return _fragment(joined(parts, " "), parts)

    def window_name(self, name: str) -> str:
        if name.lower() not in self._scope.windows:
            raise Refused(f"There is no window {name}. Define it with WINDOW {name} AS (...).")
        return self._scope.windows[name.lower()]

    def _value(self, node: exp.Expr) -> Term:
        if isinstance(node, literals.NODES):
            return literals.literal(node)
        if type(node) in ARITHMETIC:
            return self._arithmetic(ARITHMETIC[type(node)], node.this, node.expression)
        match node:
            case exp.Column():
                return self._column(node)
            case exp.And() | exp.Or() | exp.DPipe() | exp.In() | exp.Between():
                return self.condition(node)
            case exp.Is() if isinstance(node.expression, exp.Boolean):
                return self._operation("({} IS {})", [self.condition(node.this), self.value(node.expression)])
            case _ if type(node) in SIGNS or (
                isinstance(node, exp.Is) and isinstance(node.expression, exp.Null)
            ):
                return self.condition(node)
            case exp.Not():
                return self._operation("(NOT {})", [self.condition(node.this)])
            case exp.Xor():
                return self._connected(" XOR ", [node.this, node.expression], is_filter=False)
            case exp.Neg() if isinstance(node.this, exp.Literal) and not node.this.is_string:
                return replace(literals.number(f"-{node.this.name}"), sql=f"(-{node.this.name})")
            case exp.Neg() | exp.BitwiseNot():
                number = calls.as_number(self._writing, self.value(node.this))
                sign = "-" if isinstance(node, exp.Neg) else "~"
                return self._operation(f"({sign}{{}})", [number], number.kind == Kind.NUMBER)
            case exp.Like():
                return self._like(node, None)
            case exp.Escape() if isinstance(node.this, exp.Like):
                return self._like(node.this, node.expression)
            case exp.RegexpLike():
                return self._operation("({} REGEXP {})", self._locals(node.this, node.expression), False)
            case exp.JSONArrayContains():
                return self._operation("({} MEMBER OF ({}))", self._locals(node.this, node.expression), False)
            case exp.Collate() if allowed.COLLATIONS.fullmatch(node.expression.name):
                text = self._local(node.this)
                return combined(f"({text.sql} COLLATE `{node.expression.name}`)", Kind.TEXT, [text], False)
            case exp.Case():
                return self._case(node)
            case exp.Tuple():
                return self._row(self._locals(*node.expressions))
            case exp.Exists():
                return _of_subquery("EXISTS ({})", self._subquery(node.this, self._scope), Kind.NUMBER)
            case _ if isinstance(node, QUERIES):
                return self._scalar(self._subquery(node, self._scope))
            case exp.Window():
                return self._over(node)
        return self._aggregated(self._call(node), node)

    def _local(self, node: exp.Expr) -> Term:
        return self._times.local(self.value(node))

    def _locals(self, *nodes: exp.Expr) -> list[Term]:
        return [self._local(node) for node in nodes]

    def _operation(self, form: str, parts: list[Term], is_harmless: bool = True) -> Term:
        return combined(form.format(*(part.sql for part in parts)), Kind.NUMBER, parts, is_harmless)

    def _connected(self, word: str, nodes: list[exp.Expr], is_filter: bool) -> Term:
        parts = [self.condition(each, is_filter=is_filter) for each in nodes]
        return combined(f"({joined(parts, word)})", Kind.NUMBER, parts)

    def _column(self, node: exp.Column) -> Term:
        if not isinstance(node.this, exp.Identifier):
            raise not_allowed(type(node.this).__name__)
        name = node.name.upper()
        if name in allowed.BARE_CLOCKS and not node.table and not node.this.quoted:
            return self._times.clock(name)
        return self._scope.column(node)

    def _row(self, items: list[Term]) -> Term:
        return _fragment(f"({joined(items)})", items)

    def _comparison(self, operator: str, nodes: list[exp.Expr], is_filter: bool) -> Term:
        if len(nodes) < 2:
            raise Refused("IN needs at least one value.")
        rows = [[self.value(item) for item in _items(node)] for node in nodes]
        if len({len(row) for row in rows}) > 1:
            terms = [self._times.local(row[0]) if len(row) == 1 else self._row(row) for row in rows]
        elif len(rows[0]) > 1:
            columns = [comparisons.alike(self._times, column) for column in zip(*rows, strict=True)]
            terms = [self._row(list(row)) for row in zip(*columns, strict=True)]
        else:
            terms = [row[0] for row in rows]
        return comparisons.compared(self._times, operator, terms, is_filter=is_filter)

    def _against_rows(self, node: exp.Expr, operator: str, query: exp.Expr, is_filter: bool) -> Term:
        items, rows = [self.value(item) for item in _items(node)], self._subquery(query, self._scope)
        if len(items) != len(rows.outputs):
            raise Refused(f"The subquery must give {len(items)} column(s), and gives {len(rows.outputs)}.")
        pairs = [
            (self._times.as_one_of(item, output.term.zone), output.term)
            for item, output in zip(items, rows.outputs, strict=True)
        ]
        subject = pairs[0][0] if len(pairs) == 1 else self._row([item for item, _ in pairs])
        inner = _of_subquery("({})", rows, Kind.OTHER)
        if not (is_filter and operator == "IN") and not self._writing.catalog.is_mariadb:
            inner = replace(inner, sql=f"({rows.sql(_without_an_index_on_null)})")
        is_harmless = all(map(comparisons.is_harmless, pairs))
        return self._operation(f"({{}} {operator} {{}})", [subject, inner], is_harmless)

    def _scalar(self, rows: Written) -> Term:
        first = rows.outputs[0].term
        term = _of_subquery("({})", rows, first.kind if len(rows.outputs) == 1 else Kind.OTHER)
        if len(rows.outputs) > 1:
            return replace(term, sql=f"({rows.sql(lambda _, each: self._times.local(each))})")
        return replace(term, zone=first.zone, is_harmless=term.is_harmless and rows.has_one_row)

    def _arithmetic(self, sign: str, left: exp.Expr, right: exp.Expr) -> Term:
        if sign == "+" and isinstance(left, exp.Interval):
            left, right = right, left
        if sign in ("+", "-") and isinstance(right, exp.Interval):
            return self._times.moved(
                self.value(left), sign, self._local(right.this), _unit(right.args["unit"])
            )
        sides = [calls.as_number(self._writing, self.value(each)) for each in (left, right)]
        are_modest = all(
            each.kind == Kind.NUMBER and len(each.literal or "") <= _HARMLESS_DIGITS for each in sides
        )
        is_harmless = are_modest and (sign != "*" or any(each.literal for each in sides))
        return self._operation(f"({{}} {sign} {{}})", sides, is_harmless)

    def _like(self, node: exp.Like, escape: exp.Expr | None) -> Term:
        text, pattern, *rest = parts = self._locals(node.this, node.expression, *filter(None, [escape]))
        is_quick = pattern.literal is not None and pattern.literal.count("%") <= _HARMLESS_WILDCARDS
        form = "({} LIKE {} ESCAPE {})" if rest else "({} LIKE {})"
        return self._operation(form, parts, is_quick and text.kind == Kind.TEXT)

    def _case(self, node: exp.Case) -> Term:
        branches, default = node.args["ifs"], node.args.get("default")
        if node.this:
            values = [self.value(each) for each in (node.this, *(branch.this for branch in branches))]
            subject, *tests = read = comparisons.alike(self._times, values)
            opening, is_harmless = f"CASE {subject.sql}", comparisons.is_harmless(read)
        else:
            tests = read = [self.condition(branch.this) for branch in branches]
            opening, is_harmless = "CASE", True
        results = [
            self.value(each) for each in (*(branch.args["true"] for branch in branches), default) if each
        ]
        kind, zone = self._times.common(results)
        results = [self._times.as_one_of(each, zone) for each in results]
        cases = " ".join(
            f"WHEN {test.sql} THEN {result.sql}" for test, result in zip(tests, results, strict=False)
        )
        sql = f"({opening} {cases}{f' ELSE {results[-1].sql}' if default else ''} END)"
        return replace(combined(sql, kind, [*read, *results], is_harmless), zone=zone)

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
                return calls.cast(writing, self.value(node.this), node.args["to"])
            case exp.Extract():
                time = self._times.on_clock(self.value(node.expression), self._times.zone)
                return self._operation(
                    f"EXTRACT({_unit(node.this)} FROM {{}})", [time], time.kind == Kind.TIME
                )
            case exp.JSONExtract() | exp.JSONExtractScalar():  # MariaDB has no arrows.
                return self._arrow(node)
            case exp.Trim():
                parts = self._locals(*filter(None, [node.args.get("expression")]), node.this)
                sql = f"TRIM({node.args['position']} {joined(parts[:-1])} FROM {parts[-1].sql})"
                return combined(sql, Kind.TEXT, parts, False)
            case grammar.GroupConcat():
                return self._group_concat(node)
            case exp.WithinGroup():
                parts = [self._call(node.this), self.ordering(node.expression, self._local)]
                return combined(f"{parts[0].sql} WITHIN GROUP ({parts[1].sql})", parts[0].kind, parts, False)
        raise not_allowed(type(node).__name__)

    def _arrow(self, node: exp.Expr) -> Term:
        path = self.value(node.expression)
        if not (path.literal or "").startswith("$"):
            raise Refused("After -> or ->> comes a path, as in settings->>'$.plan.name'.")
        found = calls.call(self._writing, "JSON_EXTRACT", [self.value(node.this), path])
        return (
            found if isinstance(node, exp.JSONExtract) else calls.call(self._writing, "JSON_UNQUOTE", [found])
        )

    def _named_call(self, qualifier: str, node: exp.Anonymous) -> Term:
        nodes, opening = node.expressions, ""
        if not qualifier and node.name.upper() == "ROW":
            return self._row(self._locals(*nodes))
        name = calls.function_name(self._writing, qualifier, node.name)
        match name, nodes:
            case "COUNT", [exp.Star()]:
                return Term("COUNT(*)", Kind.NUMBER, is_harmless=True)
            case _, [exp.Distinct() as distinct] if name in allowed.AGGREGATES:
                nodes, opening = distinct.expressions, "DISTINCT "
            case _, [time, step] if name in _MOVES:
                amount, unit = (
                    (step.this, step.args["unit"]) if isinstance(step, exp.Interval) else (step, "DAY")
                )
                return self._times.moved(self.value(time), _MOVES[name], self._local(amount), _unit(unit))
            case "TIMESTAMPADD", [unit, amount, time]:
                return self._times.moved(self.value(time), "+", self._local(amount), _unit(unit.name))
            case "TIMESTAMPDIFF", [unit, *nodes]:
                opening = f"{_unit(unit.name)}, "
            case "GET_FORMAT", [unit, *nodes] if unit.name.upper() in ("DATE", "TIME", "DATETIME"):
                opening = f"{unit.name.upper()}, "
        return calls.call(self._writing, name, self._arguments(nodes, name in allowed.AGGREGATES), opening)

    def _arguments(self, nodes: Iterable[exp.Expr], of_an_aggregate: bool) -> list[Term]:
        """Inside an aggregate, HAVING names a row's columns as other clauses do."""
        scope, clause = self._scope, self._scope.clause
        if of_an_aggregate:
            scope.clause = "select"
        arguments = [self.value(each) for each in nodes]
        scope.clause = clause
        return arguments

    def _group_concat(self, node: exp.Expr) -> Term:
        parts = [self._times.local(each) for each in self._arguments(node.expressions, True)]
        sql = ("DISTINCT " if node.args.get("distinct") else "") + joined(parts)
        if order := node.args.get("order"):
            parts.append(self.ordering(order, lambda key: self._arguments([key], True)[0]))
            sql += f" {parts[-1].sql}"
        if separator := node.args.get("separator"):
            sql += f" SEPARATOR {self.value(separator).sql}"
        return combined(f"GROUP_CONCAT({sql})", Kind.TEXT, parts, False)

    def _aggregated(self, call: Term, node: exp.Expr) -> Term:
        """An aggregate is over the rows of the nearest SELECT whose columns it reads."""
        name = node.name.upper() if isinstance(node, exp.Anonymous) else ""
        if name == "ANY_VALUE":  # Its author vouches for it, though it groups nothing.
            return replace(call, role=Role.VOUCHED)
        if name not in allowed.AGGREGATES and not isinstance(node, grammar.GroupConcat):
            return call
        levels = {each.level for each in fields_in([call])}
        scope = next((each for each in self._scope.outwards() if each in levels), self._scope)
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
                place = interval(self.value(place.this), _unit(place.args["unit"])).sql
            elif isinstance(place, exp.Expr):
                place = self.value(place).sql
            elif place not in ("CURRENT ROW", "UNBOUNDED"):
                raise not_allowed("in this frame")
            return f"{place} {side if side in ('PRECEDING', 'FOLLOWING') else ''}"

        if (kind := frame.args["kind"].upper()) not in ("ROWS", "RANGE"):
            raise not_allowed(kind)
        edges = f"BETWEEN {edge('start')} AND {edge('end')}" if frame.args.get("end") else edge("start")
        return _fragment(f"{kind} {edges}", [])


def _fragment(sql: str, parts: list[Term]) -> Term:
    return replace(combined(sql, Kind.OTHER, parts), role=Role.FRAGMENT)


def _of_subquery(form: str, rows: Written, kind: Kind) -> Term:
    return replace(combined(form.format(rows.sql()), kind, rows.terms), role=Role.SUBQUERY)


def _without_an_index_on_null(position: int, term: Term) -> Term:
    """MySQL 8.0 forgets a subquery's WHERE when NOT IN looks for "this value or null" in a fenced table."""
    if (
        (field := term.field)
        and field.attribute
        and field.attribute.required
        and isinstance(field.level, Scope)
    ):
        may_be_null = any(each.is_optional for each in field.level.sources)
    else:
        may_be_null = True
    return replace(term, sql=f"COALESCE({term.sql})") if may_be_null else term


def _items(node: exp.Expr) -> list[exp.Expr]:
    node = unbracketed(node)
    is_row = isinstance(node, exp.Tuple) or (isinstance(node, exp.Anonymous) and node.name.upper() == "ROW")
    return node.expressions if is_row and node.expressions else [node]


def _unit(word: str) -> str:
    if (unit := word.upper().removeprefix("SQL_TSI_")) not in allowed.UNITS:
        raise Refused(
            f"MySQL has no unit {word[:40]}. Use SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR. "
            "WEEKDAY(value) gives the day of the week, and TIMESTAMPDIFF(SECOND, earlier, later) a duration."
        )
    return unit


def _refuse_concatenation(node: exp.Expr) -> None:
    for operand in operands(node, exp.Or, exp.DPipe):
        if not isinstance(operand, _CONDITIONS) and isinstance(
            operand.find_ancestor(exp.Or, exp.DPipe), exp.DPipe
        ):
            raise Refused("In MySQL, || means OR. Use CONCAT(a, b) to join text, and OR between conditions.")
