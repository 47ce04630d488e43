"""What the cited results say of earlier and later, and so of up and down."""

import re
from collections.abc import Sequence
from decimal import Decimal

from agents.harness.figures.columns import Column
from agents.harness.figures.dates import dates_in
from agents.harness.figures.evidence import Evidence, Hit
from agents.harness.figures.labels import Periods

_EARLIER = {"prev", "previous", "prior", "old", "last", "start", "opening"}
_LATER = {"this", "current", "curr", "after", "now", "new", "end", "latest", "closing"}
_CELL = r"(r\d+)\.(\w+)\[(-?\d+)\]"
#: In a `compute`: `a - b`, `(a - b) / b * 100`, or `a / b - 1`.
_ONE_LESS_ANOTHER = re.compile(rf"(?:round|100 ?\*|[ (])*{_CELL} ?(?:-|/(?=[^-]*- ?1\b)) ?{_CELL}")
#: The longest series that is searched for what a value could have risen or fallen from.
_MOST_ROWS = 200


class Timeline:
    def __init__(self, cited: Sequence[Evidence]) -> None:
        self._evidence = {each.result.id: each for each in cited}

    def is_backwards(self, old: Hit, new: Hit) -> bool:
        """Whether `old` is surely the later of the two."""
        pairs = ((one, other) for one in list(old.rows)[:10] for other in list(new.rows)[:10])
        return all(self._order((old.column, one), (new.column, other)) > 0 for one, other in pairs)

    def rises_if_positive(self, column: Column, *, by_formula: bool) -> bool | None:
        """None unless the column holds a change, and tells which way it was taken."""
        if not (
            cells := _ONE_LESS_ANOTHER.match(column.formula) if column.result.source == "compute" else None
        ):
            return column.rises_by_name
        first, second = (self._cell(*cells.groups()[at : at + 3]) for at in (0, 3))
        if not (first and second and (order := self._order(first, second))):
            return column.rises_by_name
        return order > 0 if by_formula else None

    def rows_that_moved(self, hit: Hit, direction: str) -> frozenset[int]:
        """For "rose to 100": without the rows whose value is below that of every earlier period."""
        column = hit.column
        if len(self._evidence[column.result.id].labels.all) != 1 or len(column.cells) > _MOST_ROWS:
            return hit.rows

        def is_contrary(row: int) -> bool:
            cells = enumerate(column.cells)
            earlier = [
                Decimal(str(cell))
                for at, cell in cells
                if cell is not None and self._order((column, at), (column, row)) < 0
            ]
            if not earlier or min(*earlier, hit.value) < 0:
                return False
            return hit.value < min(earlier) if direction == "rise" else hit.value > max(earlier)

        return frozenset(row for row in hit.rows if not is_contrary(row))

    def _cell(self, result: str, name: str, position: str) -> tuple[Column, int] | None:
        columns = self._evidence[result].columns if result in self._evidence else []
        column = next((each for each in columns if each.name == name and each.cells), None)
        return (column, int(position) % len(column.cells)) if column else None

    def _order(self, first: tuple[Column, int], second: tuple[Column, int]) -> int:
        """Above zero if the first cell is of a later time, below zero if of an earlier one, and zero if nothing tells."""
        if first[0] is second[0]:
            periods = [
                each for each in self._evidence[first[0].result.id].labels.all if isinstance(each, Periods)
            ]
            if len(periods) != 1:
                return 0
            one, other = periods[0].moment_of(first[1]), periods[0].moment_of(second[1])
        else:
            one, other = _moment_in_name(first[0]), _moment_in_name(second[0])
        return (one > other) - (one < other) if one and other and len(one) == len(other) else 0


def _moment_in_name(column: Column) -> tuple[int, ...]:
    """From a name such as `last_month` or `revenue_2025`."""
    years = [each.parts["year"] for each in dates_in(" ".join(column.words)) if each.parts.keys() == {"year"}]
    if len(years) == 1:
        return 0, years[0]
    if "before" in column.words:  # As in `week_before_last`.
        return (-2,)
    is_earlier, is_later = (bool(words.intersection(column.words)) for words in (_EARLIER, _LATER))
    return () if is_earlier == is_later else (-1,) if is_earlier else (1,)
