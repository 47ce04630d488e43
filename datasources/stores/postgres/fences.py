"""Decides how to keep a query's fallible expressions away from other tenants' rows.

The planner evaluates conditions in any order, so `ref::int > 3` could fail on a row that the tenant's filter
would have removed. A fence (OFFSET 0) prevents that, but also keeps joins from using the table's indexes.
So a table is fenced only where it is needed:

- Conditions are evaluated as rows are read. A fallible one fences the columns that it reads, or every table
  if it involves several, a subquery or anything computed.
- All else is evaluated on rows that have left their scan, and so have passed a filter on a tenant column.
  But a `via` filter is a join, which may come later: such tables are confined whenever anything may fail.
"""

from dataclasses import dataclass, field

from datasources.stores.postgres.columns import as_seen
from datasources.stores.postgres.harmless import Judge, comparable
from datasources.stores.postgres.printing import printed
from datasources.stores.postgres.scopes import Bindings, Field, TableUse
from datasources.stores.postgres.syntax import (
    Node,
    children,
    conjuncts,
    descendants,
    quote_name,
    unwrap,
    words,
)
from datasources.stores.postgres.timestamps import index_bounds
from datasources.stores.postgres.vetting import is_aggregate

#: The alias of a table inside its own replacement.
ROW = "descant_row"

_ORDERINGS = ("groupClause", "sortClause", "distinctClause", "windowClause")


@dataclass
class Exposure:
    #: Tables on whose rows or statistics a fallible condition could be evaluated.
    exposed: set[TableUse] = field(default_factory=set)
    #: Tables that are exposed only to conditions on their own columns, with the names of those.
    exposed_columns: dict[TableUse, set[str]] = field(default_factory=dict)
    #: Whether anything fallible could be evaluated before the last join.
    fails_early: bool = False
    #: Harmless conditions that may be repeated inside a table's fence, so that they reach its indexes.
    filters: dict[TableUse, list[str]] = field(default_factory=dict)
    #: What those imply for stored timestamps. They go beside the tenant's filter, fence or not.
    bounds: dict[TableUse, list[str]] = field(default_factory=dict)
    #: Tables that have a FROM clause to themselves.
    alone: set[TableUse] = field(default_factory=set)
    #: To be evaluated before any row is read.
    constants: list[str] = field(default_factory=list)


def assess(statement: Node, bindings: Bindings) -> Exposure:
    return _Assessment(statement, bindings).run()


class _Assessment:
    def __init__(self, statement: Node, bindings: Bindings) -> None:
        self._statement = statement
        self._bindings = bindings
        self._judge = Judge(bindings, self._select)
        self._exposure = Exposure()
        self._harmless: dict[int, bool] = {}

    def run(self) -> Exposure:
        statement = self._statement
        for select in self._bindings.selects.values():
            if not self._select(select.node) and select.node is not statement:
                self._exposure.fails_early = True
        if self._exposure.exposed or self._exposure.exposed_columns or self._may_fail_before_joins(statement):
            self._exposure.fails_early = True
        self._exposure.constants = list(self._judge.constants)
        return self._exposure

    def _may_fail_before_joins(self, select: Node) -> bool:
        """The outermost outputs are computed last, but the planner may compute sort keys as rows are read."""
        if not all(self._source_is_harmless(item) for item in select.get("fromClause", ())):
            return True
        outputs = [select.get(key, []) for key in ("targetList", *_ORDERINGS)]
        calls = (node for node in descendants(outputs) if is_aggregate(node) or "over" in unwrap(node)[1])
        may_sort = any(outputs[1:]) or any(calls)
        return may_sort and not all(map(self._fails_only_after_grouping, children(outputs)))

    def _fails_only_after_grouping(self, node: Node) -> bool:
        kind, contents = unwrap(node)
        if kind == "String" or self._is_value(node):
            return True
        is_late = kind in ("ResTarget", "SortBy", "WindowDef", "GroupingSet") or _holds_aggregate(node)
        return is_late and all(map(self._fails_only_after_grouping, children(contents)))

    def _select(self, select: Node) -> bool:
        """Notes what its conditions expose, and tells whether it can run at all without an error."""
        if id(select) not in self._harmless:
            # A CTE that refers to itself finds this.
            self._harmless[id(select)] = False
            uses = self._bindings.selects[id(select)].namespace.uses
            items = select.get("fromClause", [])
            if len(items) == 1 and "RangeVar" in items[0]:
                self._exposure.alone.update(uses)
            verdicts = [self._condition(part, uses, uses) for part in conjuncts(select.get("whereClause"))]
            verdicts += [self._having(part, select) for part in conjuncts(select.get("havingClause"))]
            verdicts += [self._join_conditions(item) for item in items]
            verdicts += [self._source_is_harmless(item) for item in items]
            self._harmless[id(select)] = all(verdicts) and self._outputs_are_harmless(select)
        return self._harmless[id(select)]

    def _outputs_are_harmless(self, select: Node) -> bool:
        values = [target["ResTarget"]["val"] for target in select.get("targetList", ())]
        keys = [sort["SortBy"]["node"] for sort in select.get("sortClause", ())]
        keys += select.get("groupClause", []) + [key for key in select.get("distinctClause", ()) if key]
        output = self._bindings.selects[id(select)].output
        compares_rows = keys or select.keys() & {"distinctClause", "larg", "valuesLists"}
        limits = [select[key] for key in ("limitCount", "limitOffset") if key in select]
        return (
            all(self._select(select[side]) for side in ("larg", "rarg") if side in select)
            and all(map(self._is_value, values))
            and not any("over" in unwrap(node)[1] for node in descendants(values + keys))
            and all(map(self._judge.kind, keys))
            and not any("useOp" in sort["SortBy"] for sort in select.get("sortClause", ()))
            and (not compares_rows or (output.complete and all(map(self._judge.field, output.fields))))
            and all(
                limit.get("A_Const", {}).get("ival", {"ival": -1}).get("ival", 0) >= 0 for limit in limits
            )
        )

    def _is_value(self, node: Node) -> bool:
        # Passing a column on can't fail. Computing it is judged where that is done.
        return "ColumnRef" in node or self._judge.kind(node) is not None

    def _source_is_harmless(self, item: Node) -> bool:
        kind, node = unwrap(item)
        if kind == "JoinExpr":
            return self._source_is_harmless(node["larg"]) and self._source_is_harmless(node["rarg"])
        if kind == "RangeSubselect":
            return self._select(node["subquery"]["SelectStmt"])
        if cte := self._bindings.ctes.get(id(node)):
            return self._select(cte.body)
        use = next((use for use in self._bindings.uses if use.node is item), None)
        return use is not None and (use.relation.stored or all(each.plain for each in use.relation.visible))

    def _join_conditions(self, item: Node) -> bool:
        if not (node := item.get("JoinExpr")):
            return True
        join = self._bindings.joins[id(node)]
        both = join.left + join.right
        filtered = {"JOIN_INNER": both, "JOIN_LEFT": join.right, "JOIN_RIGHT": join.left}
        verdicts = [self._join_conditions(node["larg"]), self._join_conditions(node["rarg"])]
        for part in conjuncts(node.get("quals")):
            verdicts.append(self._condition(part, both, filtered.get(node["jointype"], [])))
        if not all(comparable(*map(self._judge.field, pair)) for pair in join.pairs):
            self._exposure.exposed.update(self._bindings.uses)
            return False
        return all(verdicts)

    def _having(self, condition: Node, select: Node) -> bool:
        """The planner moves a condition into WHERE unless it holds an aggregate of this very SELECT."""
        namespace = self._bindings.selects[id(select)].namespace
        own = [field for source in namespace.qualified + namespace.unqualified for field in source.fields]
        references = (node for node in descendants([condition]) if "ColumnRef" in node)
        if _holds_aggregate(condition) and (
            select is self._statement or all(self._bindings.column(node) in own for node in references)
        ):
            return self._judge.kind(condition) is not None
        return self._condition(condition, namespace.uses, [])

    def _condition(self, condition: Node, uses: list[TableUse], filtered: list[TableUse]) -> bool:
        if self._judge.kind(condition):
            self._note_filter(condition, filtered)
            return True
        use = self._only_table(condition)
        if use and use in uses:
            fields = map(self._bindings.column, descendants([condition]))
            names = {field.attribute.name for field in fields if field and field.attribute}
            self._exposure.exposed_columns.setdefault(use, set()).update(names)
        else:
            self._exposure.exposed.update(self._bindings.uses)
        return False

    def _only_table(self, condition: Node) -> TableUse | None:
        """The one table at whose scan a condition will be evaluated, if that is certain."""
        fields = []
        for node in descendants([condition]):
            if "SubLink" in node:
                return None
            if "ColumnRef" in node:
                fields.append(self._bindings.column(node))
            # From `a.x = k AND a.x = b.x` the planner derives `b.x = k`, so `k` must not be able to fail.
            elif "lexpr" in (operation := node.get("A_Expr", {})) and words(operation["name"])[-1] in (
                "=",
                "<>",
            ):
                sides = (operation["lexpr"], operation["rexpr"])
                values = [value for side in sides for value in side.get("List", {"items": [side]})["items"]]
                if not all(_holds_column(value) or self._judge.kind(value) for value in values):
                    return None
        uses = {field.use if field else None for field in fields}
        return uses.pop() if len(uses) == 1 else None

    def _note_filter(self, condition: Node, filtered: list[TableUse]) -> None:
        """Only strict conditions qualify: they also reject the nulls that an outer join puts in."""
        operation = condition.get("A_Expr")
        if not operation:
            return
        if (implied := index_bounds(condition, self._bindings, ROW)) and implied[0] in filtered:
            self._exposure.bounds.setdefault(implied[0], []).append(implied[1])
        sides = [operation["lexpr"], operation["rexpr"]] if operation["kind"] == "AEXPR_OP" else None
        for side in sides or [operation["lexpr"]]:
            use = self._only_table(side)
            if use and use in filtered and (sql := printed(condition, _ColumnPrinter(self._bindings, use))):
                self._exposure.filters.setdefault(use, []).append(sql)
                return


@dataclass
class _ColumnPrinter:
    """Prints the columns that are in reach inside a table's fence: its own, and those of outer queries."""

    bindings: Bindings
    use: TableUse

    def __call__(self, reference: Node) -> str | None:
        found = self.bindings.column(reference)
        if not found or not found.use or not found.attribute:
            return None
        if found.use is self.use:
            return as_seen(ROW, found.attribute)
        parts = words(reference["ColumnRef"]["fields"])
        unique = sum(source.alias == found.use.alias for source in self.bindings.aliases) == 1
        if len(parts) == 2 and unique and parts[0] != ROW and not self._is_sibling(found):
            return quote_name(*parts)
        return None

    def _is_sibling(self, other: Field) -> bool:
        levels = (select.namespace.uses for select in self.bindings.selects.values())
        return any(self.use in uses and other.use in uses for uses in levels)


def _holds_column(node: Node) -> bool:
    return any("ColumnRef" in each for each in descendants([node]))


def _holds_aggregate(node: Node) -> bool:
    kind, contents = unwrap(node)
    if is_aggregate(node):
        return True
    return kind != "SubLink" and "over" not in contents and any(map(_holds_aggregate, children(contents)))
