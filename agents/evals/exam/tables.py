"""Whether a result holds a gold query's rows, whatever its columns are called and whatever others it has."""

import json
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import islice, product
from typing import Any

Cell = Decimal | str | None
Row = tuple[Cell, ...]
Alike = Callable[[Cell, Cell], bool]

#: Ways to pair gold columns with a result's that are tried.
MAX_PAIRINGS = 200
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[T ]00:00:00(?:Z|[+-]\d\d:\d\d)?")


def cell_of(value: Any) -> Cell:
    if value is None:
        return None
    if not isinstance(value, str):
        return Decimal(str(value)) if type(value) in (int, float) else json.dumps(value, sort_keys=True)
    if _NUMBER.fullmatch(value):
        return Decimal(value)
    return day[1] if (day := _MIDNIGHT.fullmatch(value)) else value.strip().casefold()


def holds(result: Sequence[Any], gold: Sequence[Any], match: str, ordered: bool = False) -> bool:
    """Repeated rows count once. Only `among` allows other rows, and only `exact` forbids rounding."""
    if not (gold and result):
        return not gold and not result
    theirs, ours = _distinct(result), _distinct(gold)
    alike = _equal if match == "exact" else _rounded

    def agree(columns: Sequence[int], wanted: list[Row]) -> bool:
        given = [tuple(row[at] for at in columns) for row in theirs]
        return _covers(given, wanted, alike) and (match == "among" or _covers(wanted, given, alike))

    candidates = [
        [at for at in range(len(theirs[0])) if agree([at], [(row[own],) for row in ours])]
        for own in range(len(ours[0]))
    ]
    return any(
        agree(columns, ours) and (not ordered or _in_order(theirs, columns, ours, alike))
        for columns in islice(product(*candidates), MAX_PAIRINGS)
    )


def _distinct(rows: Sequence[Any]) -> list[Row]:
    return list(dict.fromkeys(tuple(map(cell_of, row)) for row in rows))


def _covers(rows: list[Row], wanted: list[Row], alike: Alike) -> bool:
    known = set(rows)
    return all(one in known or any(all(map(alike, one, row)) for row in known) for one in wanted)


def _in_order(theirs: list[Row], columns: Sequence[int], ours: list[Row], alike: Alike) -> bool:
    """Rows may change places only where they tie in a column that the gold is sorted by."""
    given = list(dict.fromkeys(tuple(row[at] for at in columns) for row in theirs))
    same = [all(alike(a[at], b[at]) for a, b in zip(given, ours, strict=False)) for at in range(len(columns))]
    return all(same) or any(kept and _is_sorted([row[at] for row in ours]) for at, kept in enumerate(same))


def _is_sorted(column: list[Cell]) -> bool:
    present: list[Any] = [cell for cell in column if cell is not None]
    if len(set(present)) < 2 or len(set(map(type, present))) > 1:
        return False
    return sorted(present) in (present, present[::-1])


def _equal(a: Cell, b: Cell) -> bool:
    if not (isinstance(a, Decimal) and isinstance(b, Decimal)) or _both_whole(a, b):
        return a == b
    return abs(a - b) <= max(abs(a), abs(b)) / 100_000


def _rounded(a: Cell, b: Cell) -> bool:
    if not (isinstance(a, Decimal) and isinstance(b, Decimal)) or _both_whole(a, b):
        return a == b
    # A share may be a ratio on one side and a percentage on the other.
    pairs = [(a, b), *((x.scaleb(2), y) for x, y in ((a, b), (b, a)) if abs(x) < 1)]
    return any(_equal(x, y) or _one_rounds_the_other(x, y) for x, y in pairs)


def _one_rounds_the_other(a: Decimal, b: Decimal) -> bool:
    step = Decimal(1).scaleb(max(int(a.as_tuple().exponent), int(b.as_tuple().exponent)))
    # Within a twentieth too, or an integer division's 0 would pass for 0.4.
    return abs(a - b) <= min(step / 2, max(abs(a), abs(b)) / 20)


def _both_whole(a: Decimal, b: Decimal) -> bool:
    return a == a.to_integral_value() and b == b.to_integral_value()
