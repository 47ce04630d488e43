"""What sort of thing a cell or a column holds, as far as the layout of a table depends on it."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from workspace.artifacts.tables import dates, durations, numbers
from workspace.artifacts.tables.common import Cell, Row, Uncalculated, is_missing
from workspace.common.durations import parts_of

Kind = Literal["", "words", "number", "date"]
_VALUES: tuple[Kind, ...] = ("number", "date")
SAMPLED_ROWS = 30


def kind_of(cell: Cell) -> Kind:
    if isinstance(cell, Uncalculated) or not isinstance(cell, str):
        return "number"
    if cell == "" or is_missing(cell):
        return ""
    if numbers.readings(cell) or durations.reading(cell) is not None or parts_of(cell) is not None:
        return "number"
    return "date" if dates.readings(cell) else "words"


def is_value(cell: Cell) -> bool:
    return kind_of(cell) in _VALUES


def typed_columns(rows: Sequence[Row]) -> dict[int, Kind]:
    """Those that hold mostly numbers or mostly dates, going by the first rows."""
    sample, found = rows[:SAMPLED_ROWS], dict[int, Kind]()
    for at in range(max((len(row.cells) for row in sample), default=0)):
        counts = Counter(filter(None, (kind_of(row.cell(at)) for row in sample)))
        for kind in _VALUES:
            if counts[kind] * 2 > counts.total():
                found[at] = kind
    return found
