"""Writes an expression out again from its tree, with brackets around every operation."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql import allowed, comparisons, functions, literals
from datasources.stores.mysql.calls import Calls
from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.scopes import Finish, Scope, Written, as_condition, unchanged
from datasources.stores.mysql.syntax import not_allowed, operands, unbracketed
from datasources.stores.mysql.terms import Role, Term, combined, joined, row_of
from datasources.stores.mysql.times import unit_named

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
#: Longer numbers could make a sum overflow, and more wildcards could make a pattern slow.
_HARMLESS_DIGITS, _HARMLESS_WILDCARDS = 6, 3


class Expressions:
    """Those of one SELECT."""

    def __init__(self, scope: Scope, subquery: Callable[[exp.Expr, Scope], Written]) -> None:
        self._scope, self._subquery = scope, subquery
        self._writing, self._times = scope.writing, scope.writing.times
        self.calls = Calls(scope, self.value)

    def value(self, node: exp.Expr) -> Term:
        term = self._value(unbracketed(node))
        self._writing.budget.spend(chars=len(term.sql))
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
                return as_condition(comparisons.by_label(self._local(node)))
            case _ if isinstance(rows := node.expression, exp.Any | exp.All):
                return self._against_rows(
                    node.this, f"{SIGNS[type(node)]} {rows.key.upper()}", rows.this, is_filter
                )
        return self._comparison(SIGNS[type(node)], [node.this, node.expression], is_filter)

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
                number = functions.as_number(self._writing, self.value(node.this))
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
                return row_of(self._locals(*node.expressions))
            case exp.Exists():
                return _of_subquery("EXISTS ({})", self._subquery(node.this, self._scope), Kind.NUMBER)
            case _ if isinstance(node, QUERIES):
                return self._scalar(self._subquery(node, self._scope))
        return self.calls.write(node)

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

    def _comparison(self, operator: str, nodes: list[exp.Expr], is_filter: bool) -> Term:
        if len(nodes) < 2:
            raise Refused("IN needs at least one value.")
        rows = [[self.value(item) for item in _items(node)] for node in nodes]
        if len({len(row) for row in rows}) > 1:
            terms = [self._times.local(row[0]) if len(row) == 1 else row_of(row) for row in rows]
        elif len(rows[0]) > 1:
            columns = [comparisons.alike(self._times, column) for column in zip(*rows, strict=True)]
            terms = [row_of(list(row)) for row in zip(*columns, strict=True)]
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
        for pair in pairs:
            if any(each.kind == Kind.TEXT for each in pair):
                comparisons.refuse_packed(pair)
        sought, offered = zip(*map(comparisons.by_value, pairs), strict=True)
        subject = sought[0] if len(sought) == 1 else row_of(list(sought))
        may_be_joined = is_filter and operator in ("IN", "= ANY")
        is_simple_join = may_be_joined and all(each.copied for each in offered)
        needs_care = not (is_simple_join or self._writing.catalog.is_mariadb)

        def finish(position: int, term: Term) -> Term:
            _, value = comparisons.by_value([pairs[position][0], term])
            return _without_an_index_on_null(position, value) if needs_care else value

        inner, form = _of_subquery("({})", rows, Kind.OTHER, finish), f"({{}} {operator} {{}})"
        if needs_care and may_be_joined:
            # Inside a call it is not made a join, where MySQL 8.0 can look a computed value up by itself.
            form = f"IF({form}, 1, 0)"
        return self._operation(form, [subject, inner], all(map(comparisons.is_harmless, pairs)))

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
                self.value(left), sign, self._local(right.this), unit_named(right.args["unit"])
            )
        sides = [functions.as_number(self._writing, self.value(each)) for each in (left, right)]
        if (
            {each.kind for each in sides} == {Kind.TIME, Kind.NUMBER}
            and sign in "+-"
            and sides[1].literal != "0"
        ):
            raise Refused(
                f"MySQL would work on the date's digits, not on its days. Write date {sign} INTERVAL 7 DAY."
            )
        are_modest = all(
            each.kind == Kind.NUMBER and len(each.literal or "") <= _HARMLESS_DIGITS for each in sides
        )
        is_harmless = are_modest and (sign != "*" or any(each.literal for each in sides))
        return self._operation(f"({{}} {sign} {{}})", sides, is_harmless)

    def _like(self, node: exp.Like, escape: exp.Expr | None) -> Term:
        text, pattern, *rest = parts = self._locals(node.this, node.expression, *filter(None, [escape]))
        comparisons.refuse_packed(parts)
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


def _of_subquery(form: str, rows: Written, kind: Kind, finish: Finish = unchanged) -> Term:
    return replace(combined(form.format(rows.sql(finish)), kind, rows.terms), role=Role.SUBQUERY)


def _without_an_index_on_null(position: int, term: Term) -> Term:
    """MySQL 8.0 forgets a subquery's WHERE when NOT IN looks for "this value or null" in a fenced table."""
    return replace(term, sql=f"COALESCE({term.sql})")


def _items(node: exp.Expr) -> list[exp.Expr]:
    node = unbracketed(node)
    is_row = isinstance(node, exp.Tuple) or (isinstance(node, exp.Anonymous) and node.name.upper() == "ROW")
    return node.expressions if is_row and node.expressions else [node]


def _refuse_concatenation(node: exp.Expr) -> None:
    for operand in operands(node, exp.Or, exp.DPipe):
        is_condition = isinstance(operand, _CONDITIONS) or operand.name.upper() == "ISNULL"
        if not is_condition and isinstance(operand.find_ancestor(exp.Or, exp.DPipe), exp.DPipe):
            raise Refused("In MySQL, || means OR. Use CONCAT(a, b) to join text, and OR between conditions.")
