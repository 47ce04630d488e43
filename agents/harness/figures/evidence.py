"""Where in one result a figure's value is found, and whether that proves anything."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from agents.harness.figures.claims import Claim
from agents.harness.figures.columns import Column, numbers_of
from agents.harness.figures.labels import Labels
from agents.harness.results import Result

_BUCKET = re.compile(
    r"\d[kKmM%]? ?(?:[-–+]|to |or |and )|[<>≤≥]|(?i:\b(?:over|under|than|up to|above|below)\b)"
)
_THRESHOLD = re.compile(
    r"""(?:[<>]=?|\$[gl]te?":|between|between \S{1,20} and|interval) {0,3}(?:interval )?'?(\d+(?:\.\d+)?)(?![\d-])""",
    re.I,
)
#: The lengths that people give to a window of time, as in "die letzten 30 Tage".
_WINDOWS = {"hour": {24, 48}, "day": {7, 14, 28, 30, 31, 60, 90, 180, 365}, "week": {2, 4, 6, 8, 12, 52}}
_WINDOWS["month"] = {3, 6, 12, 24}


@dataclass(frozen=True)
class Hit:
    """Cells of one column that hold a value which the figure could stand for."""

    column: Column
    value: Decimal
    rows: frozenset[int]
    #: `literal` if the query's author chose the value, and `cut` if it was worked out from a cut result.
    kind: Literal["data", "literal", "cut"]


class Evidence:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.is_cut = result.truncated or result.provenance.partial_count
        self.columns = [Column(result, at) for at in range(len(result.columns))]
        self._row_sets: dict[tuple[int, Decimal], frozenset[int]] = {}

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.columns)

    def hits(self, claim: Claim, *, in_any_unit: bool = False) -> list[Hit]:
        found = []
        for column in self.columns:
            for value, rows in column.matches(claim, in_any_unit=in_any_unit):
                if (key := (column.at, value)) not in self._row_sets:
                    self._row_sets[key] = frozenset(rows)
                found.append(Hit(column, value, self._row_sets[key], _kind_of(column, value, claim)))
        return found

    def has_as_many_rows(self, claim: Claim) -> bool:
        number, count = claim.number, len(self.result.rows)
        return not (number.percent or number.money) and any(
            low <= count <= high for low, high in claim.intervals()
        )

    def explains(self, claim: Claim) -> bool:
        """Whether the figure only describes the query: a year or a window that it covers, a threshold or a bucket."""
        readings, unit = claim.number.readings, claim.number.time_unit
        if claim.maybe_year and str(readings[0]) in self._years:
            return True
        if f"'{readings[0]}'" in self.query and not (
            claim.number.money or claim.number.percent or claim.counts
        ):
            return True
        if unit and (
            readings[0] in self._thresholds or (not claim.hedge and self._is_a_window(readings[0], unit))
        ):
            return True
        return claim.maybe_bound and any(
            value in self._bounds or value in self._thresholds for value in readings
        )

    @cached_property
    def query(self) -> str:
        query = self.result.query
        return query if isinstance(query, str) else json.dumps(query, default=str)

    def _is_a_window(self, length: Decimal, unit: str) -> bool:
        """Unless the result measures time, in which case it may be a wrong measurement."""
        measures_time = any(f"{unit}s" in column.words for column in self.columns)
        return (
            length in _WINDOWS.get(unit, ())
            and not measures_time
            and any(each.is_numeric for each in self.columns)
        )

    @cached_property
    def _bounds(self) -> set[Decimal]:
        texts = {
            cell
            for column in self.columns
            for cell in column.cells
            if isinstance(cell, str) and len(cell) < 60
        }
        return {number for text in texts if _BUCKET.search(text) for number in numbers_of(text)}

    @cached_property
    def _thresholds(self) -> set[Decimal]:
        return {Decimal(text) for text in _THRESHOLD.findall(self.query)}

    @cached_property
    def _years(self) -> set[str]:
        text = self.query + json.dumps([self.result.columns, self.result.rows], default=str)
        return {*re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", text), str(self.result.queried_at.year)}


def _kind_of(column: Column, value: Decimal, claim: Claim) -> Literal["data", "literal", "cut"]:
    if not column.origin.data or value.copy_abs() in column.origin.literals:
        return "literal"
    # What was counted in a part of the rows is a true lower bound.
    return "cut" if column.origin.partial and claim.hedge != "above" else "data"
