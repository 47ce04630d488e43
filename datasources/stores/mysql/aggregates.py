"""Aggregates, in MySQL."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from datasources.stores.aggregates import Aggregation, Lineage
from datasources.stores.errors import Refused
from datasources.stores.mysql import syntax
from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.columns import json_path
from datasources.stores.mysql.guard import GuardedSql
from datasources.stores.mysql.syntax import quote_text
from datasources.stores.sql.aggregates import FUNCTIONS, RowWriter, SqlAggregator, grouped_by

#: An average of whole numbers would otherwise be rounded to four decimals.
_PRECISELY = "1.000000000000"
_FUNCTIONS = FUNCTIONS | {"average": f"avg({{}} * {_PRECISELY})"}
#: A period's first date. TO_DAYS gives a Monday 2 more than a multiple of 7.
_PERIODS = {
    "day": "DATE({0})",
    "week": "FROM_DAYS((TO_DAYS({0}) - 2) DIV 7 * 7 + 2)",
    "month": "DATE(DATE_FORMAT({0}, '%Y-%m-01'))",
    "quarter": "MAKEDATE(YEAR({0}), 1) + INTERVAL QUARTER({0}) - 1 QUARTER",
    "year": "MAKEDATE(YEAR({0}), 1)",
}
_JSON_KEYS = r"""\s*(?:->>?|,)\s*'\$((?:\.(?:\w+|\\?"[^".\\]+\\?"))+)'"""


def inside_json(column: str, keys: Sequence[str]) -> str:
    """As text. JSON's null would otherwise be the word."""
    return f"NULLIF({column}->>{quote_text('$' + json_path(keys))}, 'null')"


def exact_text(value: str) -> str:
    return f"CAST({value} AS CHAR) COLLATE utf8mb4_bin"


class _Rows(RowWriter):
    dialect = syntax.MYSQL

    def as_float(self, value: str) -> str:
        return f"CAST({value} AS DOUBLE)"

    def _as_text(self, value: str) -> str:
        return exact_text(value)

    def _code(self, code: str) -> str:
        return code if re.fullmatch(r"-?[1-9][0-9]*|0", code) else quote_text(code)

    def _inside_json(self, column: str, keys: tuple[str, ...]) -> str:
        return inside_json(column, keys)

    def _start_of(self, day: date) -> str:
        return f"DATE '{day}'"

    def _bracketed(self, sql: str) -> str:
        if not syntax.brackets_match(sql):
            raise Refused("Its brackets or quotes don't match.")
        return f"({sql}\n)" if re.search("--|#", sql) else f"({sql})"  # A comment would swallow the bracket.


class MysqlAggregator(SqlAggregator):
    writer = _Rows

    def lineage(self, guarded: GuardedSql, aggregation: Aggregation) -> Lineage:
        reads: dict[str, set[str]] = defaultdict(set)
        for use in guarded.writing.uses:
            reads[use.relation.label].update(
                path
                for column in use.read.values()
                for path in (
                    _json_paths(column.name, guarded.query) if column.kind == Kind.JSON else [column.name]
                )
            )
        groupings = guarded.written.outputs[-1 - len(aggregation.by) : -1]
        copies = {
            at: (copy.use.relation.label, copy.name)
            for at, output in enumerate(groupings)
            if (copy := output.term.copied) and copy.use
        }
        return Lineage({table: frozenset(paths) for table, paths in reads.items()}, copies)

    def _totalled(self, aggregation: Aggregation, rows: RowWriter, keys: list[str]) -> str:
        if aggregation.grain and aggregation.time:
            keys = [_PERIODS[aggregation.grain].format(rows.value_at(aggregation.time)), *keys]
        value, positions = rows.expression(), [str(at + 1) for at in range(len(keys))]
        if aggregation.function == "median":
            return _median(keys, value, rows.clauses()) + grouped_by(positions)
        total = _FUNCTIONS[aggregation.function].format(value)
        return f"SELECT {', '.join([*keys, total])} {rows.clauses()}{grouped_by(positions)}"

    def _by_sets(
        self, finest: str, names: list[str], totals: list[str], sets: Sequence[tuple[int, ...]]
    ) -> str:
        """There are no GROUPING SETS, so each row is joined to every set, and loses the keys that the set lacks."""
        bits = [1 << at for at in reversed(range(len(names)))]
        masks = (sum(bit for at, bit in enumerate(bits) if at not in each) for each in sets)
        listed = " UNION ALL ".join(f"SELECT {mask} AS left_out" for mask in masks)
        keys = [
            "left_out",
            *(f"IF(left_out & {bit}, NULL, {name})" for bit, name in zip(bits, names, strict=True)),
        ]
        return (
            f"SELECT {', '.join([*keys, *totals])} FROM ({finest}) finest, ({listed}) sets"
            f"{grouped_by([str(at + 1) for at in range(len(keys))])} ORDER BY count(*) OVER (PARTITION BY left_out), 1"
        )


def _median(keys: list[str], value: str, clauses: str) -> str:
    """The mean of each group's one or two middle values."""
    names = [f"key_{at}" for at in range(len(keys))]
    named = [*(f"{key} AS {name}" for key, name in zip(keys, names, strict=True)), f"{value} AS item"]
    group = f"PARTITION BY {', '.join(names)}" if names else ""
    middle = f"avg(IF(2 * place BETWEEN size AND size + 2, item * {_PRECISELY}, NULL))"
    return (
        f"SELECT {', '.join([*names, middle])} FROM ("
        f"SELECT *, row_number() OVER ({group} ORDER BY item IS NULL, item) AS place, count(item) OVER ({group}) AS size "
        f"FROM (SELECT {', '.join(named)} {clauses}) items) ranked"
    )


def _json_paths(column: str, sql: str) -> set[str]:
    """The keys that paths take from it. Any other use counts as reading it whole."""
    uses = re.findall(rf"\b{re.escape(column)}\b`?(?:{_JSON_KEYS})?", sql, re.I)
    return {column + re.sub(r'[\\"]', "", keys) for keys in uses} or {column}


AGGREGATOR = MysqlAggregator()
