"""One aggregate over a table's rows, in terms that suit any store. This is what a metric compiles to.

An aggregator only writes queries and reads their replies. They run through the executor, like anyone's.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, NamedTuple, Protocol
from zoneinfo import ZoneInfo

from django.utils.module_loading import import_string

from datasources.stores.errors import QueryFailed
from datasources.stores.policy import Strict, Where
from datasources.stores.probes import Run
from datasources.stores.protocol import ForeignKey, Rows, Table

Function = Literal["sum", "count", "count_distinct", "average", "min", "max", "median"]
Grain = Literal["day", "week", "month", "quarter", "year"]
#: As the expression of a `count`.
EVERY_ROW = "*"
#: In a query, the first day of the period and the day after its last.
PERIOD_START, PERIOD_END = "{period.start}", "{period.end}"


class Path(Strict):
    """The way from a row to one value. No join on it can give a row twice."""

    joins: tuple[ForeignKey, ...] = ()
    column: str
    #: Inside the column, if it holds JSON.
    keys: tuple[str, ...] = ()
    #: The store's name for the column's type, where it declares one.
    type: str = ""

    @property
    def field(self) -> str:
        return ".".join([self.column, *self.keys])


class Grouping(NamedTuple):
    path: Path
    #: Codes that count as another, since they have one label. All are `as_text`.
    merged: Mapping[str, str] = {}

    @property
    def as_texts(self) -> dict[str, str]:
        """For a store without types: each code of a shared label, and the one text that all of them become."""
        return {code: code for code in self.merged.values()} | dict(self.merged)


class Filter(NamedTuple):
    path: Path
    #: Each `as_text`, or None for rows that have no value.
    values: tuple[str | None, ...]
    #: Whether they are known to be of the column's type, so that it needn't be compared as text.
    are_typed: bool = False


@dataclass(frozen=True, kw_only=True)
class Aggregation:
    #: Either a table, or a query that yields the rows.
    table: str | None = None
    query: Any = None
    function: Function = "count"
    expression: Any = EVERY_ROW
    where: Where | None = None
    time: Path | None = None
    #: Days in `zone`. `end` is left out.
    start: date | None = None
    end: date | None = None
    zone: str = "UTC"
    grain: Grain | None = None
    by: Sequence[Grouping] = ()
    filters: Sequence[Filter] = ()
    #: It only has to show that the store accepts it, so it needn't read any row.
    is_trial: bool = False
    #: To look for a dimension's values: it counts only this many of the rows that pass, in any order.
    first_rows: int | None = None

    @property
    def paths(self) -> list[Path]:
        times = [self.time] if self.time else []
        return [*times, *(each.path for each in self.by), *(each.path for each in self.filters)]

    def midnight(self, day: date) -> str:
        return datetime.combine(day, time(), ZoneInfo(self.zone)).isoformat()


class Cell(NamedTuple):
    """The rows that have the same values in some of the groupings."""

    #: Positions in `Aggregation.by`, and the value for each.
    positions: tuple[int, ...]
    values: tuple[Any, ...]
    #: The sum or count; for an average, the sum.
    total: Decimal
    #: How many values make up the total, and the sum of their squares.
    size: int
    squares: float


@dataclass(frozen=True)
class Lineage:
    #: Each table that a query reads, with the columns or dotted paths that it names.
    reads: Mapping[str, frozenset[str]]
    #: By position, for groupings that pass on a stored column unchanged: its table and name.
    copies: Mapping[int, tuple[str, str]] = field(default_factory=dict)


class Aggregator(Protocol):
    """Each method raises a StoreError for what it can't do."""

    #: Whether the guard refuses a field that no row has. If not, it must be looked for in the rows.
    knows_its_fields: bool

    def path(self, tables: Mapping[str, Table], table: str | None, name: str) -> Path:
        """Reads a name such as `customer_id.region_id.name`. Without `table`, it is a query's own column."""

    def query(self, aggregation: Aggregation) -> Any:
        """The query that `totals` runs."""

    def lineage(self, guarded: Any, aggregation: Aggregation) -> Lineage:
        """`guarded` is what the store's guard made of `query`."""

    def totals(self, run: Run, aggregation: Aggregation) -> Rows:
        """A row is the period's first date if there is a grain, then each grouping's value, then the aggregate."""

    def cells(self, run: Run, aggregation: Aggregation, sets: Sequence[tuple[int, ...]]) -> list[Cell]:
        """For a sum, a count or an average, grouped by each set of positions in `by`.

        If the reply is cut, the sets with the most cells are left out whole.
        """


def aggregator_of(kind: str) -> Aggregator:
    aggregator: Aggregator = import_string(f"datasources.stores.{kind}.aggregates.AGGREGATOR")
    return aggregator


def as_text(value: Any) -> str | None:
    """A cell of a result, spelt as a policy's `labels` spell codes."""
    if value is None or isinstance(value, str):
        return value
    is_whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if is_whole else value, ensure_ascii=False)


def as_number(value: Any) -> Decimal:
    """Null counts as zero."""
    try:
        if (number := Decimal(str(0 if value is None else value))).is_finite():
            return number
    except InvalidOperation:
        pass
    raise QueryFailed("A metric's value is not a number, so nothing can be worked out from it.")


def whole_sets(cells: list[Cell], is_cut: bool) -> list[Cell]:
    """For cells that come set by set."""
    return [cell for cell in cells if not (is_cut and cell.positions == cells[-1].positions)]
