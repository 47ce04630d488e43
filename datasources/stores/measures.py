"""A plain aggregate query as the parts of a metric: what it adds up, over which rows, by what and when."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

#: By their names in SQL.
FUNCTIONS = {"count": "count", "sum": "sum", "avg": "average", "min": "min", "max": "max"}
_ABOUT_TIME = re.compile(
    r"'\d{4}-\d\d|\b(current_date|current_timestamp|date_trunc|extract|to_char)"
    r"|\b(now|curdate|date|date_format|year|month|yearweek)\(",
    re.I,
)


@dataclass(frozen=True)
class Condition:
    text: str
    #: The first that it names.
    column: str


@dataclass(frozen=True)
class Measure:
    #: As a metric's definition names it.
    function: str
    expression: str
    #: The FROM clause.
    rows: str
    #: Whether that is one table. Columns then have no prefix.
    is_one_table: bool
    #: Without those that choose a period.
    conditions: tuple[Condition, ...]
    time: str
    by: tuple[str, ...]
    #: What the query calls its figure, if anything.
    name: str


def sorted_out(
    conditions: Sequence[Condition], groupings: Sequence[Condition]
) -> tuple[tuple[Condition, ...], str, tuple[str, ...]]:
    """A measure's `conditions`, `time` and `by`."""
    times = [each for each in (*conditions, *groupings) if each.column and _ABOUT_TIME.search(each.text)]
    time = times[0].column if times else ""
    return (
        tuple(each for each in conditions if not (each in times and each.column == time)),
        time,
        tuple(each.column for each in groupings if each.column and each.text == each.column),
    )
