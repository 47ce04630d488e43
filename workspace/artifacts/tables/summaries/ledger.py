"""A table's numbers, and the test of whether one row sums up others."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import Literal

from workspace.artifacts.tables import durations, numbers
from workspace.artifacts.tables.common import Cell, Row, is_missing
from workspace.artifacts.tables.kinds import typed_columns
from workspace.common.durations import seconds_in, seconds_of

MAX_MEASURES = 16
#: A total of rounded numbers may be off by this many units of their last digit, and by this share of itself.
SLACK_UNITS, SLACK_SHARE = 3, 0.01
#: Rounded shares can be off by more. Up to this, a column speaks neither for a total nor against it.
NEAR_SHARE = 0.05
#: A mean may be rounded, but not by more than this share, or 2 would be the mean of any small counts.
MEAN_SHARE = 0.01
#: Odds, as a power of ten, beyond which a match needs no other sign.
TELLING = 2.5
#: A column and a word in it. "" stands for an empty cell, and " " for any that is not.
Mark = tuple[int, str]
Relation = Literal["sum", "mean"]


@dataclass(frozen=True)
class Measure:
    """A column of numbers."""

    values: list[float | None]
    #: Of each value's last digit.
    units: list[float]
    #: The usual one of those; and the largest power of ten that divides every value.
    unit: float
    grain: float

    def slack(self, value: float, count: int) -> float:
        rounding = min(self.unit * min(SLACK_UNITS, count / 2), abs(value) * SLACK_SHARE) if count > 1 else 0
        return max(rounding * 1.001, abs(value) * 1e-9)

    def is_near(self, value: float, total: float, count: int) -> bool:
        return abs(total - value) <= min(self.unit * count * 0.501, abs(value) * NEAR_SHARE)


class Ledger:
    """The rows that have numbers. Everything else refers to them by their position here."""

    def __init__(self, body: list[Row]) -> None:
        # From all over the table, since a column may be empty in its first rows.
        typed = typed_columns(body[:: max(1, len(body) // 29)])
        numeric = [at for at, kind in typed.items() if kind == "number"][:MAX_MEASURES]
        read = {at: _numbers([row.cells[at] for row in body]) for at in numeric}
        serials = [at for at in numeric if _is_serial(read[at])]
        read = {at: column for at, column in read.items() if at not in serials}
        used = [n for n in range(len(body)) if any(column[n] is not None for column in read.values())]
        self.rows = [body[n] for n in used]
        self.measures = [_measure([column[n] for n in used]) for column in read.values()]
        self._labels = [at for at in range(len(body[0].cells)) if at not in read]
        self._keys = [at for at, kind in typed.items() if kind == "date"] + serials

    def labels(self, row: int) -> list[tuple[int, str]]:
        cells = self.rows[row].cells
        return [(at, "" if is_missing(cells[at]) else str(cells[at])) for at in self._labels]

    def marks(self, row: int) -> set[Mark]:
        return {
            (at, word)
            for at, text in self.labels(row)
            for word in ([" ", *re.findall(r"\w+", text[:200].casefold())] if text else [""])
        }

    def has_key(self, row: int) -> bool:
        """A date or a running number, as a record has and a summary seldom does."""
        return any(str(self.rows[row].cells[at])[:1].isdigit() for at in self._keys)

    def is_bare(self, row: int, others: Sequence[int]) -> bool:
        """Whether it lacks a label, a date or a running number that all the others have."""
        if not self.has_key(row) and all(map(self.has_key, others)):
            return True
        blanks = [at for at, text in self.labels(row) if not text]
        return any(all(self.rows[other].cells[at] != "" for other in others) for at in blanks)


class Run:
    """Some of a ledger's rows in some order, with running sums, so that any stretch of them is quick to test."""

    def __init__(self, ledger: Ledger, rows: Sequence[int]) -> None:
        self.rows, self._measures = list(rows), ledger.measures
        columns = [[measure.values[row] for row in rows] for measure in ledger.measures]
        self.sums = [list(accumulate((value or 0 for value in each), initial=0.0)) for each in columns]
        self._counts = [
            list(accumulate((value is not None for value in each), initial=0)) for each in columns
        ]

    def append(self, row: int) -> None:
        self.rows.append(row)
        for measure, sums, counts in zip(self._measures, self.sums, self._counts, strict=True):
            sums.append(sums[-1] + (measure.values[row] or 0))
            counts.append(counts[-1] + (measure.values[row] is not None))

    def odds(self, row: int, relation: Relation, start: int, end: int) -> float | None:
        """If the row is that of this stretch: the odds against a coincidence, as a power of ten."""
        hits, misses = [], []
        for measure, sums, counts in zip(self._measures, self.sums, self._counts, strict=True):
            if (value := measure.values[row]) is None or not (count := counts[end] - counts[start]):
                continue
            total = sums[end] - sums[start]
            rounding = min(max(measure.units[row] * 0.501, abs(value) * 1e-9), abs(value) * MEAN_SHARE)
            is_mean = abs(total / count - value) <= rounding
            # Running sums carry the rounding errors of all the rows before.
            slack = measure.slack(value, end - start) + abs(sums[end]) * 1e-13
            if (
                measure.units[row] > measure.unit and count > 2
            ):  # A total may show fewer decimals than its rows.
                slack = max(slack, rounding)
            if is_mean if relation == "mean" else value and abs(total - value) <= slack:
                hits.append((measure, value, abs(total - value)))
            elif relation == "sum" and measure.is_near(value, total, count):
                continue
            elif not (is_mean and end - start > 1) and (value or total):
                misses.append((measure, value))
        if not hits or (misses and end - start == 1):
            return None
        if relation == "mean":
            odds = sum(self._odds_of_mean(each, row, start, end) for each, *_ in hits)
        else:
            odds = sum(_digits(value, max(each.grain, 2 * error)) for each, value, error in hits)
        # A total's rates and prices don't add up, but they do lie among those of its rows.
        against = sum(not self._is_rate(measure, value, start, end) for measure, value in misses)
        if against > len(hits) or (against == len(hits) and odds < TELLING):
            return None
        is_small = len(hits) == 1 and abs(hits[0][1]) < 50 * hits[0][0].unit
        return None if misses and is_small and relation == "sum" else odds

    def values(self, measure: Measure, start: int, end: int) -> list[float]:
        return [value for row in self.rows[start:end] if (value := measure.values[row]) is not None]

    def _odds_of_mean(self, measure: Measure, row: int, start: int, end: int) -> float:
        values, unit = self.values(measure, start, end), measure.units[row]
        # One that has more decimals than any of its rows was not typed as they were.
        is_finer = all(unit < measure.units[other] for other in self.rows[start:end])
        return _digits(max(values) - min(values), unit if is_finer else max(measure.grain, unit))

    def _is_rate(self, measure: Measure, value: float, start: int, end: int) -> bool:
        values = self.values(measure, start, end)
        return measure.grain < 1 and min(values) <= value <= max(values)


def _digits(size: float, grain: float) -> float:
    return math.log10(max(1, abs(size) / grain))


def _numbers(cells: list[Cell]) -> list[Decimal | None]:
    found = {cell: _readings(cell) for cell in set(cells) if isinstance(cell, str)}
    style = next((next(iter(each)) for each in found.values() if len(each) == 1), "")
    # Where nothing shows the decimal mark, 1.234 is taken for thousands: only so can it add up with 950.
    read = {
        cell: each.get(style) or max(each.values(), key=abs, default=None) for cell, each in found.items()
    }
    return [
        read[cell] if isinstance(cell, str) else cell if isinstance(cell, Decimal) else None for cell in cells
    ]


def _readings(text: str) -> dict[str, Decimal]:
    if found := numbers.readings(text):
        return found
    seconds = seconds_in(text) if (span := durations.reading(text)) is None else seconds_of(span)
    return (
        {}
        if seconds is None
        else dict.fromkeys(("point", "comma"), Decimal(f"{seconds / 60:.15g}").normalize())
    )


def _is_serial(column: list[Decimal | None]) -> bool:
    values = [value for value in column if value is not None]
    # 1, 2, 3 may as well be quantities.
    return len(values) > (2 if values and values[0] > 3 else 3) and all(
        b - a == 1 for a, b in pairwise(values)
    )


def _measure(column: list[Decimal | None]) -> Measure:
    distinct = {value for value in column if value}
    units = [1.0 if value is None else 10.0 ** min(0, _exponent(value)) for value in column]
    # A spreadsheet drops final zeros, and an average has more digits than its rows, so neither end will do.
    usual = sorted(unit for unit, value in zip(units, column, strict=True) if value is not None) or [1.0]
    grains = sorted(10.0 ** _exponent(value.normalize()) for value in distinct) or [1.0]
    return Measure(
        [None if value is None else float(value) for value in column],
        units,
        usual[len(usual) // 3],
        grains[len(grains) // 3],
    )


def _exponent(value: Decimal) -> int:
    return max(-30, min(30, int(value.as_tuple().exponent)))
