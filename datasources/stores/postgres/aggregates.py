"""Aggregates, in PostgreSQL."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from datasources.stores.aggregates import (
    Aggregation,
    Lineage,
)
from datasources.stores.errors import Refused
from datasources.stores.postgres import syntax
from datasources.stores.postgres.guard import GuardedSql
from datasources.stores.postgres.lineage import copied_field, fields_read
from datasources.stores.postgres.resolver import Resolver
from datasources.stores.postgres.scopes import Context
from datasources.stores.postgres.syntax import quote_text
from datasources.stores.protocol import JSON_TYPES
from datasources.stores.sql.aggregates import FUNCTIONS, RowWriter, SqlAggregator, grouped_by

_FUNCTIONS = FUNCTIONS | {"median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {})"}
_JSON_KEY = r"\s*->>?\s*'([^']*)'"


class _Rows(RowWriter):
    dialect = syntax.POSTGRES

    def as_float(self, value: str) -> str:
        return f"CAST({value} AS float8)"

    def _as_text(self, value: str) -> str:
        return f"CAST({value} AS text)"

    def _code(self, code: str) -> str:
        return quote_text(code)

    def _inside_json(self, column: str, keys: tuple[str, ...]) -> str:
        *outer, last = map(quote_text, keys)
        return f"({' -> '.join([column, *outer])} ->> {last})"

    def _start_of(self, day: date) -> str:
        # Left without a type, the literal is read as whatever the column is: a date or a time.
        return quote_text(self._aggregation.midnight(day))

    def _bracketed(self, sql: str) -> str:
        if not syntax.brackets_match(sql):
            raise Refused("Its brackets or quotes don't match.")
        return f"({sql}\n)" if "--" in sql else f"({sql})"  # A comment would swallow the bracket.


class PostgresAggregator(SqlAggregator):
    writer = _Rows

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

    def _totalled(self, aggregation: Aggregation, rows: RowWriter, keys: list[str]) -> str:
        shown = list(keys)
        if aggregation.grain and aggregation.time:
            period = f"date_trunc('{aggregation.grain}', {rows.value_at(aggregation.time)})"
            keys, shown = [period, *keys], [f"CAST({period} AS date)", *shown]
        value = _FUNCTIONS[aggregation.function].format(rows.expression())
        # The planner expects a period for each row, and under the reply's limit it would sort them all to get
        # the first groups early. An order that needs every group makes it hash them.
        order = f" ORDER BY {len(shown) + 1}" if aggregation.grain else ""
        return f"SELECT {', '.join([*shown, value])} {rows.clauses()}{grouped_by(keys)}{order}"

    def _by_sets(
        self, finest: str, names: list[str], totals: list[str], sets: Sequence[tuple[int, ...]]
    ) -> str:
        left_out = f"grouping({', '.join(names)})" if names else "0"
        listed = ", ".join(f"({', '.join(names[at] for at in each)})" for each in sets)
        return (
            f"SELECT {', '.join([left_out, *names, *totals])} FROM ({finest}) finest "
            f"GROUP BY GROUPING SETS ({listed}) ORDER BY count(*) OVER (PARTITION BY {left_out}), 1"
        )


def _json_paths(column: str, sql: str) -> set[str]:
    """The keys that arrows take from it. Any other use counts as reading it whole."""
    uses = re.findall(rf'\b{re.escape(column)}\b"?((?:{_JSON_KEY})*)', sql, re.I)
    return {".".join([column, *re.findall(_JSON_KEY, arrows)]) for arrows, _ in uses} or {column}


AGGREGATOR = PostgresAggregator()
