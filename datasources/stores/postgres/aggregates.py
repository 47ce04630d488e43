"""Aggregates, in SQL."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from datasources.stores.aggregates import (
    EVERY_ROW,
    Aggregation,
    Cell,
    Filter,
    Grouping,
    Lineage,
    Path,
    as_number,
    whole_sets,
)
from datasources.stores.errors import Refused
from datasources.stores.joins import parent_of
from datasources.stores.objects import nearest, quoted
from datasources.stores.postgres import syntax
from datasources.stores.postgres.guard import GuardedSql
from datasources.stores.postgres.lineage import copied_field, fields_read
from datasources.stores.postgres.resolver import Resolver
from datasources.stores.postgres.scopes import Context
from datasources.stores.postgres.syntax import quote_name, quote_text
from datasources.stores.probes import Run
from datasources.stores.protocol import JSON_TYPES, ForeignKey, Rows, Table

_FUNCTIONS = {
    "sum": "sum({})",
    "count": "count({})",
    "count_distinct": "count(DISTINCT {})",
    "average": "avg({})",
    "min": "min({})",
    "max": "max({})",
    "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {})",
}
_PLACEHOLDER = re.compile(
    r"(?P<type>\b(?:date|timestamp|timestamptz) +)?('?)\{period\.(?P<edge>start|end)\}\2", re.I
)
_JSON_KEY = r"\s*->>?\s*'([^']*)'"
_QUERY_ALIAS = "descant_rows"


class PostgresAggregator:
    knows_its_fields = True

    def path(self, tables: Mapping[str, Table], table: str | None, name: str) -> Path:
        if table is None:
            return Path(column=name)
        joins: list[ForeignKey] = []
        while True:
            types = {column.name: column.type for column in tables[table].columns}
            column, _, rest = (name, "", "") if name in types else name.partition(".")
            if column not in types:
                raise Refused(
                    f"`{table}` has no column {quoted(column)}. {nearest(column, types, 'columns')}"
                )
            if not rest or types[column] in JSON_TYPES:
                keys = tuple(rest.split(".")) if rest else ()
                return Path(joins=tuple(joins), column=column, keys=keys, type=types[column])
            if not (key := parent_of(tables, table, column)):
                raise Refused(
                    f"`{table}.{column}` is not a foreign key to one visible table, so a join on it could "
                    "multiply rows. Write the join yourself, in a `query`."
                )
            joins.append(key)
            table, name = key.table, rest

    def query(self, aggregation: Aggregation) -> str:
        rows = _Rows(aggregation)
        keys = [rows.grouped(each) for each in aggregation.by]
        if aggregation.first_rows:
            [key] = keys
            first = f"SELECT {key} AS item {rows.clauses()} LIMIT {aggregation.first_rows}"
            return f"SELECT item, count(*) FROM ({first}) first_rows GROUP BY item"
        shown = list(keys)
        if aggregation.grain and aggregation.time:
            period = f"date_trunc('{aggregation.grain}', {rows.value_at(aggregation.time)})"
            keys, shown = [period, *keys], [f"CAST({period} AS date)", *shown]
        value = _FUNCTIONS[aggregation.function].format(_expression(aggregation))
        limit = " LIMIT 0" if aggregation.is_trial else ""
        # The planner expects a period for each row, and under the reply's limit it would sort them all to get
        # the first groups early. An order that needs every group makes it hash them.
        order = f" ORDER BY {len(shown) + 1}" if aggregation.grain else ""
        return f"SELECT {', '.join([*shown, value])} {rows.clauses()}{_grouped_by(keys)}{order}{limit}"

    def lineage(self, guarded: GuardedSql, aggregation: Aggregation) -> Lineage:
        statement, resolver = syntax.read(guarded.query).tree, Resolver(guarded.catalog)
        output, bindings = resolver.select(statement["SelectStmt"], Context()), resolver.bindings
        reads: dict[str, set[str]] = defaultdict(set, {table: set() for table in guarded.tables})
        for field in fields_read(statement, bindings):
            if field.use and (column := field.attribute):
                is_json = column.type in JSON_TYPES
                paths = _json_paths(column.name, guarded.query) if is_json else {column.name}
                reads[field.use.relation.label] |= paths
        groupings = output.fields[-1 - len(aggregation.by) : -1]
        copies = {
            at: (copy.use.relation.label, copy.attribute.name)
            for at, field in enumerate(groupings)
            if (copy := copied_field(field, bindings)) and copy.use and copy.attribute
        }
        return Lineage({table: frozenset(paths) for table, paths in reads.items()}, copies)

    def totals(self, run: Run, aggregation: Aggregation) -> Rows:
        return run(self.query(aggregation))

    def cells(self, run: Run, aggregation: Aggregation, sets: Sequence[tuple[int, ...]]) -> list[Cell]:
        # The rows are read once, into the finest groups. Only those go through each of the sets.
        rows, names = _Rows(aggregation), [f"key_{at}" for at in range(len(aggregation.by))]
        keys, value = [rows.grouped(each) for each in aggregation.by], _expression(aggregation)
        inner = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
        if aggregation.function == "count_distinct":
            inner.append(f"{value} AS item")
            keys, outer = [*keys, value], ["count(DISTINCT item)"] * 3
        elif aggregation.function == "count":
            inner.append(f"count({value}) AS size")
            outer = ["sum(size)"] * 3
        else:
            squares = f"sum(CAST({value} AS float8) * CAST({value} AS float8))"
            inner += [f"sum({value}) AS total", f"count({value}) AS size", f"{squares} AS squares"]
            outer = ["sum(total)", "sum(size)", "sum(squares)"]
        left_out = f"grouping({', '.join(names)})" if names else "0"
        listed = ", ".join(f"({', '.join(names[at] for at in each)})" for each in sets)
        found = run(
            f"SELECT {', '.join([left_out, *names, *outer])} "
            f"FROM (SELECT {', '.join(inner)} {rows.clauses()}{_grouped_by(keys)}) finest "
            f"GROUP BY GROUPING SETS ({listed}) ORDER BY count(*) OVER (PARTITION BY {left_out}), 1"
        )
        return whole_sets([_cell(*row) for row in found.rows], found.truncated)


class _Rows:
    """The FROM and WHERE clauses. Each parent joins as a subquery, so that it adds no name that could clash."""

    def __init__(self, aggregation: Aggregation) -> None:
        self._aggregation = aggregation
        #: By the joins that lead to it: a parent's alias, and the columns that are wanted of it.
        self._parents: dict[tuple[ForeignKey, ...], tuple[str, list[str]]] = {}

    def value_at(self, path: Path) -> str:
        column = self._column(path.joins, path.column)
        if not path.keys:
            return column
        *outer, last = map(quote_text, path.keys)
        return f"({' -> '.join([column, *outer])} ->> {last})"

    def grouped(self, grouping: Grouping) -> str:
        value = self.value_at(grouping.path)
        if not grouping.merged:
            return value
        cases = (
            f"WHEN {quote_text(code)} THEN {quote_text(other)}" for code, other in grouping.merged.items()
        )
        return f"CASE CAST({value} AS text) {' '.join(cases)} ELSE {value} END"

    def clauses(self) -> str:
        """Call it last, once every value has been asked for."""
        conditions = self._conditions()
        # A child asks its own parent for columns, so the furthest are written first.
        joins = [self._join(chain) for chain in sorted(self._parents, key=len, reverse=True)]
        where = [f"WHERE {' AND '.join(conditions)}"] if conditions else []
        return " ".join([f"FROM {self._origin()}", *reversed(joins), *where])

    def _origin(self) -> str:
        aggregation = self._aggregation
        if aggregation.table:
            return _table(aggregation.table)

        def day(slot: re.Match[str]) -> str:
            edge = getattr(aggregation, slot["edge"].lower())
            # Where midnight comes twice, PostgreSQL takes a bare date for the second, and the day starts at the first.
            is_moment = (slot["type"] or "").strip().lower() == "timestamptz"
            text = quote_text(aggregation.midnight(edge) if is_moment else str(edge))
            return f"{slot['type'] or ''}{text}" if slot["type"] or slot[2] else f"CAST({text} AS date)"

        query = _PLACEHOLDER.sub(day, _text(aggregation.query, "query")).rstrip("; \n")
        return f"{_bracketed(query)} {_QUERY_ALIAS}"

    def _conditions(self) -> list[str]:
        aggregation = self._aggregation
        conditions = [_bracketed(_text(aggregation.where, "where"))] if aggregation.where else []
        if aggregation.time:
            # Left without a type, the literal is read as whatever the column is: a date or a time.
            time, bounds = self.value_at(aggregation.time), {">=": aggregation.start, "<": aggregation.end}
            conditions += [
                f"{time} {sign} '{aggregation.midnight(day)}'" for sign, day in bounds.items() if day
            ]
            if aggregation.grain and not (aggregation.start or aggregation.end):
                conditions.append(f"{time} IS NOT NULL")
        return conditions + [self._passing(each) for each in aggregation.filters]

    def _passing(self, filter: Filter) -> str:
        value = self.value_at(filter.path)
        tests = [f"{value} IS NULL"] if None in filter.values else []
        if texts := [quote_text(each) for each in filter.values if each is not None]:
            tests.append(f"{value if filter.are_typed else f'CAST({value} AS text)'} IN ({', '.join(texts)})")
        return f"({' OR '.join(tests) or 'false'})"

    def _column(self, joins: tuple[ForeignKey, ...], name: str) -> str:
        if not joins:
            table = self._aggregation.table
            return quote_name(table.split(".", 1)[-1] if table else _QUERY_ALIAS, name)
        for length in range(1, len(joins) + 1):
            self._parents.setdefault(joins[:length], (f"descant_{len(self._parents)}", []))
        alias, columns = self._parents[joins]
        if name not in columns:
            columns.append(name)
        return f"{alias}_{columns.index(name)}"

    def _join(self, chain: tuple[ForeignKey, ...]) -> str:
        key = chain[-1]
        pairs = zip(key.keys, key.columns, strict=True)
        same = " AND ".join(
            f"{self._column(chain, its)} = {self._column(chain[:-1], own)}" for its, own in pairs
        )
        alias, columns = self._parents[chain]
        chosen = ", ".join(f"{quote_name(name)} AS {alias}_{at}" for at, name in enumerate(columns))
        return f"LEFT JOIN (SELECT {chosen} FROM {_table(key.table)}) {alias} ON {same}"


def _table(name: str) -> str:
    return quote_name(*name.split(".", 1))


def _text(given: object, key: str) -> str:
    if not isinstance(given, str):
        raise Refused(f"In PostgreSQL, a metric's {key} is SQL text.")
    return given


def _bracketed(sql: str) -> str:
    if not syntax.brackets_match(sql):
        raise Refused("Its brackets or quotes don't match.")
    return f"({sql}\n)" if "--" in sql else f"({sql})"  # A comment would swallow the bracket.


def _expression(aggregation: Aggregation) -> str:
    expression = _text(aggregation.expression, "expression")
    return expression if expression == EVERY_ROW else _bracketed(expression)


def _grouped_by(keys: Sequence[str]) -> str:
    return f" GROUP BY {', '.join(keys)}" if keys else ""


def _json_paths(column: str, sql: str) -> set[str]:
    """The keys that arrows take from it. Any other use counts as reading it whole."""
    uses = re.findall(rf'\b{re.escape(column)}\b"?((?:{_JSON_KEY})*)', sql, re.I)
    return {".".join([column, *re.findall(_JSON_KEY, arrows)]) for arrows, _ in uses} or {column}


def _cell(left_out: int, *row: object) -> Cell:
    """`left_out` has a bit for each key that the cell's set lacks, and the first key has the highest."""
    *keys, total, size, squares = row
    positions = tuple(at for at in range(len(keys)) if not left_out >> (len(keys) - 1 - at) & 1)
    values = tuple(keys[at] for at in positions)
    return Cell(positions, values, as_number(total), int(as_number(size)), float(as_number(squares)))


AGGREGATOR = PostgresAggregator()
