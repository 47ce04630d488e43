"""Writes a SELECT out again, with its CTEs and set operations."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from datasources.stores.errors import Refused
from datasources.stores.mysql import comparisons, grouping
from datasources.stores.mysql.double_quotes import is_double_quoted, refuse_quoted_names
from datasources.stores.mysql.expressions import SIGNS, Expressions
from datasources.stores.mysql.grammar import SOURCE
from datasources.stores.mysql.scopes import MOST_ROWS, Cte, Finish, Output, Scope, Written, mark_read
from datasources.stores.mysql.sources import STORED, Sources, cte_key, note_condition, renamed
from datasources.stores.mysql.syntax import not_allowed, operands, unbracketed
from datasources.stores.mysql.terms import Term, combined, joined

_MAX_NAME_CHARS = 255


def write(
    node: exp.Expr, outer: Scope, *, as_table: bool = False, on_first: Callable[[Written], None] | None = None
) -> Written:
    """`on_first` is given the first of several combined queries, which names a recursive CTE's columns."""
    if with_clause := node.args.get("with_"):
        outer = Scope(outer.writing, outer)
        prefix, terms = _ctes(with_clause, outer)
    else:
        prefix, terms = "", []
    limit, offset = (_count(node.args.get(key)) for key in ("limit", "offset"))
    if offset is not None and limit is None:
        raise Refused("In MySQL, OFFSET needs a LIMIT before it.")
    if isinstance(node, exp.Select):
        rows = _Select(node, outer, as_table).write()
    elif isinstance(node, exp.Subquery) and not any(map(node.args.get, ("with_", "order", "limit"))):
        return write(node.this, outer, as_table=as_table, on_first=on_first)
    elif isinstance(node, exp.SetOperation | exp.Subquery):
        rows = _combination(node, outer, on_first)
    else:
        raise not_allowed(type(node).__name__)
    whole = replace(
        rows,
        body=lambda finish: prefix + rows.body(finish),
        terms=terms + rows.terms,
        limit=limit,
        offset=offset or 0,
        has_one_row=rows.has_one_row or limit == 1,
    )
    is_joined_to = as_table and isinstance(node, exp.Except | exp.Intersect)
    return _copied(whole) if is_joined_to and not outer.writing.catalog.is_mariadb else whole


def _copied(rows: Written) -> Written:
    """MySQL 8.0 can crash when a join builds an index on the rows of EXCEPT, but not on a copy of them."""
    return replace(
        rows, body=lambda finish: f"SELECT * FROM ({rows.sql(finish)}) AS copied", limit=MOST_ROWS, offset=0
    )


def _as_table(node: exp.Expr, outer: Scope) -> Written:
    return write(node, outer, as_table=True)


def _count(clause: exp.Expr | None) -> int | None:
    if not clause:
        return None
    if (count := _whole_number(clause.expression)) is None:
        raise Refused("LIMIT and OFFSET take a whole number.")
    return count


def _whole_number(node: exp.Expr) -> int | None:
    if not (
        isinstance(node, exp.Literal) and not node.is_string and node.name.isascii() and node.name.isdigit()
    ):
        return None
    return min(int(node.name.lstrip("0")[:21] or 0), MOST_ROWS)


def _ctes(clause: exp.Expr, scope: Scope) -> tuple[str, list[Term]]:
    definitions, terms, is_recursive = [], [], bool(clause.args.get("recursive"))
    for cte in clause.expressions:
        name, rows = _cte(cte, scope, is_recursive)
        definitions.append(f"{name} AS ({rows.sql()})")
        terms += rows.terms
    return f"WITH {'RECURSIVE ' if is_recursive else ''}{', '.join(definitions)} ", terms


def _cte(node: exp.Expr, scope: Scope, is_recursive: bool) -> tuple[str, Written]:
    name, budget = scope.writing.new_name("w"), scope.writing.budget
    tables_before = budget.tables

    def define(rows: Written) -> None:
        outputs = renamed(rows.outputs, node.alias_column_names)
        scope.ctes[cte_key(scope, node.alias)] = Cte(name, outputs, budget.tables - tables_before)

    define(rows := write(node.this, scope, as_table=True, on_first=define if is_recursive else None))
    return name, rows


def _combination(node: exp.Expr, outer: Scope, on_first: Callable[[Written], None] | None) -> Written:
    """UNION and its kin; or one query in brackets, with an ORDER BY or a LIMIT after them."""
    times, steps = outer.writing.times, _steps(node)
    branches = [write(steps[0][1], outer)]
    if on_first:
        on_first(branches[0])
    branches += [write(each, outer) for _, each in steps[1:]]
    if len({len(branch.outputs) for branch in branches}) > 1:
        raise Refused("The SELECTs of a UNION, INTERSECT or EXCEPT must have the same number of columns.")
    scope = Scope(outer.writing, outer)
    for at, first in enumerate(branches[0].outputs):
        terms = [branch.outputs[at].term for branch in branches]
        kind, zone = times.common(terms[:1] if on_first and first.term.zone else terms)
        scope.outputs.append(replace(first, term=replace(combined(first.alias, kind, terms), zone=zone)))
    order = _ordering(node, scope)

    def body(finish: Finish) -> str:
        def on_one_clock(at: int, term: Term) -> Term:
            return finish(at, times.as_one_of(term, scope.outputs[at].term.zone))

        texts = [
            word
            + (
                f"({branch.sql(on_one_clock)})"
                if isinstance(each, exp.Subquery)
                else branch.sql(on_one_clock)
            )
            for (word, each), branch in zip(steps, branches, strict=True)
        ]
        return " ".join([*texts, *(each.sql for each in order)])

    return Written(scope.outputs, body, [*(term for branch in branches for term in branch.terms), *order])


def _steps(node: exp.Expr) -> list[tuple[str, exp.Expr]]:
    """Each query, after the words that combine it with those before."""
    if isinstance(node, exp.Subquery):
        return [("", exp.Subquery(this=node.this))]
    steps = []
    while isinstance(node, exp.SetOperation):
        steps.append((f"{node.key.upper()} {'' if node.args.get('distinct') else 'ALL '}", node.expression))
        node = node.this
    return [("", node), *reversed(steps)]


def _ordering(node: exp.Expr, scope: Scope, *, by_index: bool = False) -> list[Term]:
    expressions = Expressions(scope, write)

    def key(each: exp.Expr) -> Term:
        each = unbracketed(each)
        # The server would sort by the text "Total", and so not at all.
        name = exp.column(each.name) if is_double_quoted(each, scope) else each
        output = _output_at(each, scope) or (scope.output(name) if isinstance(name, exp.Column) else None)
        term = output.by_alias if output else expressions.value(each)
        scope.writing.has_risky_key |= not (term.is_harmless or term.is_totalled)
        # A zero date sorts first, as null does.
        stored = (output.term if output else term).stored
        return replace(term, sql=stored) if by_index and stored else term

    return [expressions.calls.ordering(order, key)] if (order := node.args.get("order")) else []


def _output_at(node: exp.Expr, scope: Scope) -> Output | None:
    if (position := _whole_number(node)) is None:
        return None
    if not 1 <= position <= len(scope.outputs):
        raise Refused(f"There is no selected column number {position}.")
    return scope.outputs[position - 1]


class _Select:
    def __init__(self, node: exp.Select, outer: Scope, as_table: bool) -> None:
        self._node, self._as_table = node, as_table
        self._scope, self._writing = Scope(outer.writing, outer, node), outer.writing
        self._expressions = Expressions(self._scope, write)
        self._writing.scopes.append(self._scope)

    def write(self) -> Written:
        """Each clause is written once all that it may name is known."""
        node, scope = self._node, self._scope
        rows = [self._from(), self._where()]
        windows = self._select_list()
        group, having = self._group(), self._having()
        is_distinct, is_grouped = bool(node.args.get("distinct")), bool(group or scope.aggregates)
        keeps_rows = not (is_grouped or having or is_distinct)
        order = _ordering(node, scope, by_index=keeps_rows)
        refuse_quoted_names(node, scope)
        if is_distinct and node.args.get("limit"):
            grouping.refuse_loose_order(scope, order)
        selected, conditions = [output.term for output in scope.outputs], [each.sql for each in having]
        if group or scope.aggregates:
            read = [] if isinstance(node.parent, exp.Exists) else selected
            used = [*read, *having, *windows.values(), *(order if group else ())]
            conditions[:0] = grouping.checks(scope, used, is_rolled_up=group.endswith("ROLLUP"))
        clauses = [
            *rows,
            group,
            _clause("HAVING", " AND ".join(conditions)),
            _clause("WINDOW", ", ".join(f"{name} AS ({each.sql})" for name, each in windows.items())),
            joined(order),
        ]
        outputs = scope.outputs
        if not (self._as_table and keeps_rows):
            outputs = [replace(each, term=replace(each.term, stored=None)) for each in outputs]
        opening = self._writing.catalog.select + (" DISTINCT" if is_distinct else "")

        def body(finish: Finish) -> str:
            items = [f"{finish(at, each.term).sql} AS {each.alias}" for at, each in enumerate(outputs)]
            items += [f"{each.term.stored} AS {each.alias}{STORED}" for each in outputs if each.term.stored]
            return " ".join([opening, ", ".join(items), *filter(None, clauses)])

        terms = [*scope.terms, *scope.grouped, *selected, *having, *windows.values(), *order]
        return Written(outputs, body, terms, has_one_row=not group and (is_grouped or not scope.sources))

    def _select_list(self) -> dict[str, Term]:
        """Fills the scope's outputs. Gives the windows that they may name, by the names that we gave them."""
        scope, windows = self._scope, self._node.args.get("windows") or ()
        scope.windows = {each.name.lower(): self._writing.new_name("v") for each in windows}
        scope.clause = "select"
        for item in self._node.expressions:
            self._select(item)
        if not scope.outputs:
            raise Refused("The query selects no column.")
        written = {scope.windows[each.name.lower()]: self._expressions.calls.window(each) for each in windows}
        scope.clause = "other"
        return written

    def _from(self) -> str:
        clause, joins = self._node.args.get("from_"), self._node.args.get("joins") or []
        is_dual = clause and clause.name.upper() == "DUAL" and not clause.this.db and not joins
        if not clause or (is_dual and not clause.this.this.quoted):
            if joins:
                raise not_allowed("JOIN without FROM")
            return ""
        return f"FROM {Sources(self._expressions, self._scope, _as_table).write(clause.this, joins)}"

    def _where(self) -> str:
        if not (where := self._node.args.get("where")):
            return ""
        conditions = []
        for node in operands(where.this, exp.And):
            conditions.append(condition := self._expressions.condition(node, is_filter=True))
            note_condition(self._scope, condition, self._scope.sources)
            if operator := "BETWEEN" if isinstance(node, exp.Between) else SIGNS.get(type(node)):
                comparisons.note_bounds(self._writing.times, operator, condition, self._scope)
        return f"{'' if self._scope.sources else 'FROM DUAL '}WHERE {joined(conditions, ' AND ')}"

    def _select(self, item: exp.Expr) -> None:
        scope = self._scope
        if isinstance(item, exp.Star):
            named = _starred(scope.columns)
        elif isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            if not (sources := scope.named(item)):
                raise Refused(f"There is no table {item.table} in FROM.")
            named = _starred([column for source in sources for column in source.columns])
        else:
            named = [(_title(item), self._expressions.value(item.unalias()))]
        self._writing.budget.spend(columns=len(named))
        scope.outputs += [Output(name, self._writing.new_name("c"), term) for name, term in named]

    def _group(self) -> str:
        if not (group := self._node.args.get("group")):
            return ""
        scope, keys = self._scope, []
        for node in map(unbracketed, group.expressions):
            output = _output_at(node, scope)
            if isinstance(node, exp.Column) and len(scope.in_sources(node)) != 1:
                output = scope.output(node)
            term = output.term if output else self._expressions.value(node)
            # MariaDB's ROLLUP fails to see that a selected expression is the same as a key, unless it is named.
            output = output or next((each for each in scope.outputs if each.term.sql == term.sql), None)
            keys.append(key := output.by_alias if output else term)
            scope.grouped.append(term)
            self._writing.has_risky_key |= not key.is_harmless
        return f"GROUP BY {joined(keys)}{' WITH ROLLUP' if group.args.get('rollup') else ''}"

    def _having(self) -> list[Term]:
        if not (having := self._node.args.get("having")):
            return []
        self._scope.clause = "having"
        conditions = [self._expressions.condition(each) for each in operands(having.this, exp.And)]
        self._scope.clause = "other"
        # The optimizer may move a condition without an aggregate into WHERE.
        self._writing.has_risky_condition |= not all(
            each.is_harmless or each.is_totalled for each in conditions
        )
        return conditions


def _clause(word: str, contents: str) -> str:
    return f"{word} {contents}" if contents else ""


def _starred(columns: list[Term]) -> list[tuple[str, Term]]:
    return [
        (column.field.name, mark_read(column))
        for column in columns
        if column.field and (not column.field.attribute or column.field.attribute.is_in_star)
    ]


def _title(item: exp.Expr) -> str:
    """As the server would name it."""
    value = unbracketed(item)
    if isinstance(value, exp.Introducer):
        value = value.expression
    if isinstance(value, exp.Alias | exp.Column | exp.National) or value.is_string:
        title = value.alias_or_name
    elif isinstance(value, exp.Literal):
        title = item.meta[SOURCE].strip("+() ")
    else:
        title = "NULL" if isinstance(value, exp.Null) else item.meta[SOURCE]
    return title.lstrip()[:_MAX_NAME_CHARS]
