"""Aggregates in SQL, as far as its dialects agree."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, ClassVar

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
from datasources.stores.probes import Run
from datasources.stores.protocol import JSON_TYPES, ForeignKey, Rows, Table
from datasources.stores.sql.dialect import Dialect

FUNCTIONS = {
    "sum": "sum({})",
    "count": "count({})",
    "count_distinct": "count(DISTINCT {})",
    "average": "avg({})",
    "min": "min({})",
    "max": "max({})",
}
_PLACEHOLDER = re.compile(
    r"(?P<type>\b(?:date|datetime|timestamp|timestamptz) +)?('?)\{period\.(?P<edge>start|end)\}\2", re.I
)
_QUERY_ALIAS = "descant_rows"


class SqlAggregator(ABC):
    knows_its_fields = True
    writer: ClassVar[type["RowWriter"]]

    @abstractmethod
    def lineage(self, guarded: Any, aggregation: Aggregation) -> Lineage: ...

    @abstractmethod
    def _totalled(self, aggregation: Aggregation, rows: "RowWriter", keys: list[str]) -> str:
        """The query for `totals`, without a limit. `keys` are the groupings' values."""

    @abstractmethod
    def _by_sets(
        self, finest: str, names: list[str], totals: list[str], sets: Sequence[tuple[int, ...]]
    ) -> str:
        """Groups the rows of `finest` by each set of its keys. A row is what `_cell` reads, smallest sets first."""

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
        rows = self.writer(aggregation)
        keys = [rows.grouped(each) for each in aggregation.by]
        if aggregation.first_rows:
            [key] = keys
            first = f"SELECT {key} AS item {rows.clauses()} LIMIT {aggregation.first_rows}"
            return f"SELECT item, count(*) FROM ({first}) first_rows GROUP BY item"
        return self._totalled(aggregation, rows, keys) + (" LIMIT 0" if aggregation.is_trial else "")

    def totals(self, run: Run, aggregation: Aggregation) -> Rows:
        return run(self.query(aggregation))

    def cells(self, run: Run, aggregation: Aggregation, sets: Sequence[tuple[int, ...]]) -> list[Cell]:
        # The rows are read once, into the finest groups. Only those go through each of the sets.
        rows, names = self.writer(aggregation), [f"key_{at}" for at in range(len(aggregation.by))]
        keys, value = [rows.grouped(each) for each in aggregation.by], rows.expression()
        inner = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
        if aggregation.function == "count_distinct":
            inner.append(f"{value} AS item")
            keys, outer = [*keys, value], ["count(DISTINCT item)"] * 3
        elif aggregation.function == "count":
            inner.append(f"count({value}) AS size")
            outer = ["sum(size)"] * 3
        else:
            squares = f"sum({rows.as_float(value)} * {rows.as_float(value)})"
            inner += [f"sum({value}) AS total", f"count({value}) AS size", f"{squares} AS squares"]
            outer = ["sum(total)", "sum(size)", "sum(squares)"]
        finest = f"SELECT {', '.join(inner)} {rows.clauses()}{grouped_by(keys)}"
        found = run(self._by_sets(finest, names, outer, sets))
        return whole_sets([_cell(*row) for row in found.rows], found.truncated)


class RowWriter(ABC):
    """The FROM and WHERE clauses. Each parent joins as a subquery, so that it adds no name that could clash."""

    dialect: ClassVar[Dialect]

    def __init__(self, aggregation: Aggregation) -> None:
        self._aggregation = aggregation
        #: By the joins that lead to it: a parent's alias, and the columns that are wanted of it.
        self._parents: dict[tuple[ForeignKey, ...], tuple[str, list[str]]] = {}

    @abstractmethod
    def as_float(self, value: str) -> str: ...

    @abstractmethod
    def _as_text(self, value: str) -> str:
        """To be compared letter for letter."""

    @abstractmethod
    def _code(self, code: str) -> str:
        """A literal that leaves the type of the column that it stands in for as it is."""

    @abstractmethod
    def _inside_json(self, column: str, keys: tuple[str, ...]) -> str:
        """As text."""

    @abstractmethod
    def _start_of(self, day: date) -> str:
        """A literal to compare with a date or a time."""

    @abstractmethod
    def _bracketed(self, sql: str) -> str:
        """Raises Refused if the text could reach beyond the brackets."""

    def expression(self) -> str:
        expression = self._text(self._aggregation.expression, "expression")
        return expression if expression == EVERY_ROW else self._bracketed(expression)

    def value_at(self, path: Path) -> str:
        column = self._column(path.joins, path.column)
        return self._inside_json(column, path.keys) if path.keys else column

    def grouped(self, grouping: Grouping) -> str:
        value = self.value_at(grouping.path)
        if not grouping.merged:
            return value
        cases = (
            f"WHEN {self.dialect.quote_text(code)} THEN {self._code(other)}"
            for code, other in grouping.merged.items()
        )
        return f"CASE {self._as_text(value)} {' '.join(cases)} ELSE {value} END"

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
            return self._table(aggregation.table)

        def day(slot: re.Match[str]) -> str:
            edge = getattr(aggregation, slot["edge"].lower())
            # Where midnight comes twice, PostgreSQL takes a bare date for the second, and the day starts at the first.
            is_moment = (slot["type"] or "").strip().lower() == "timestamptz"
            text = self.dialect.quote_text(aggregation.midnight(edge) if is_moment else str(edge))
            return f"{slot['type'] or ''}{text}" if slot["type"] or slot[2] else f"CAST({text} AS date)"

        query = _PLACEHOLDER.sub(day, self._text(aggregation.query, "query")).rstrip("; \n")
        return f"{self._bracketed(query)} {_QUERY_ALIAS}"

    def _conditions(self) -> list[str]:
        aggregation = self._aggregation
        conditions = [self._bracketed(self._text(aggregation.where, "where"))] if aggregation.where else []
        if aggregation.time:
            time, bounds = self.value_at(aggregation.time), {">=": aggregation.start, "<": aggregation.end}
            conditions += [f"{time} {sign} {self._start_of(day)}" for sign, day in bounds.items() if day]
            if aggregation.grain and not (aggregation.start or aggregation.end):
                conditions.append(f"{time} IS NOT NULL")
        return conditions + [self._passing(each) for each in aggregation.filters]

    def _passing(self, filter: Filter) -> str:
        value = self.value_at(filter.path)
        tests = [f"{value} IS NULL"] if None in filter.values else []
        if texts := [self.dialect.quote_text(each) for each in filter.values if each is not None]:
            compared = value if filter.are_typed else self._as_text(value)
            tests.append(f"{compared} IN ({', '.join(texts)})")
        return f"({' OR '.join(tests) or 'false'})"

    def _column(self, joins: tuple[ForeignKey, ...], name: str) -> str:
        if not joins:
            table = self._aggregation.table
            return self.dialect.quote_name(table.split(".", 1)[-1] if table else _QUERY_ALIAS, name)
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
        chosen = ", ".join(
            f"{self.dialect.quote_name(name)} AS {alias}_{at}" for at, name in enumerate(columns)
        )
        return f"LEFT JOIN (SELECT {chosen} FROM {self._table(key.table)}) {alias} ON {same}"

    def _table(self, name: str) -> str:
        return self.dialect.quote_name(*name.split(".", 1))

    def _text(self, given: object, key: str) -> str:
        if not isinstance(given, str):
            raise Refused(f"In {self.dialect.name}, a metric's {key} is SQL text.")
        return given


def grouped_by(keys: Sequence[str]) -> str:
    return f" GROUP BY {', '.join(keys)}" if keys else ""


def _cell(left_out: int, *row: object) -> Cell:
    """`left_out` has a bit for each key that the cell's set lacks, and the first key has the highest."""
    *keys, total, size, squares = row
    positions = tuple(at for at in range(len(keys)) if not left_out >> (len(keys) - 1 - at) & 1)
    values = tuple(keys[at] for at in positions)
    return Cell(positions, values, as_number(total), int(as_number(size)), float(as_number(squares)))
