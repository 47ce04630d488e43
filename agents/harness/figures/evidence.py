"""The numbers that a result holds, sorted for look-up, apart from those that prove nothing."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

from agents.harness.figures.claims import Claim
from agents.harness.figures.compounds import UNIT_SECONDS
from agents.harness.figures.quantities import quantities_in
from agents.harness.results import Result
from workspace.common.durations import seconds_in

_PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d{1,3})?")
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ][\d:.+Z-]+)?)?")
_ID = re.compile(r"[0-9a-f]{24}|[0-9a-f-]{36}|[\w.+-]{1,64}@[\w.-]+")
_MAY_HOLD_A_NUMBER = re.compile(
    r"\d|\b(?:zero|two|three|four|five|six|seven|eight|nine|ten\b|eleven|twe|thirt|forty|fift|hundred|dozen)",
    re.I,
)
_BUCKET = re.compile(
    r"\d[kKmM%]? ?(?:[-–+]|to |or |and )|[<>≤≥]|(?i:\b(?:over|under|than|up to|above|below)\b)"
)
_THRESHOLD = re.compile(
    r"""(?:[<>]=?|\$[gl]te?":|between|between \S{1,20} and|interval) {0,3}(?:interval )?'?(\d+(?:\.\d+)?)(?![\d-])""",
    re.I,
)
_CENTS = re.compile(r"(?:^|[_ ])(?i:cents|pence)$|[a-z]Cents$")


class Evidence:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.is_cut = result.truncated or result.provenance.partial_count
        self._bounds: set[Decimal] = set()
        found: dict[str, set[Decimal]] = {"data": set(), "literal": set(), "cut": set()}
        for at, name in enumerate(result.columns):
            origin = result.provenance.origin(at)
            values: set[Decimal] = set()
            for leaf in {leaf for row in result.rows if at < len(row) for leaf in _leaves(row[at])}:
                numbers = list(numbers_of(leaf))
                values.update(numbers)
                if numbers and isinstance(leaf, str) and len(leaf) < 60 and _BUCKET.search(leaf):
                    self._bounds.update(numbers)
            chosen = (
                values if not origin.data else {one for one in values if one.copy_abs() in origin.literals}
            )
            found["literal"] |= chosen
            values = values - chosen
            if _CENTS.search(name):
                values |= {value / 100 for value in values}
            found["cut" if origin.partial else "data"] |= values
        self._values = {kind: sorted(values) for kind, values in found.items()}

    def verdict(self, claim: Claim) -> str:
        """`data` if this result supports the claim; else `cut`, `literal` or `absent`."""
        number, intervals = claim.number, list(claim.intervals())
        count = len(self.result.rows)
        counted = not (number.percent or number.money) and any(
            low <= count <= high for low, high in intervals
        )
        if counted and self.is_cut:
            if claim.admits_cut:
                return "data"
            # Among 500 cut rows some id or amount is 500 too, which doesn't make that the total.
            if claim.place.line.kind != "table" or "total" in claim.place.sentence.lower():
                return "cut"
        elif counted and not self.result.provenance.unbacked_count:
            return "data"
        for kind, values in self._values.items():
            for low, high in intervals:
                at = bisect_left(values, low)
                if at < len(values) and values[at] <= high:
                    return kind
        return "absent"

    def cells(self, claim: Claim) -> Iterator[tuple[int, int]]:
        """The row and column of each cell that the figure is an honest way to write."""
        intervals = list(claim.intervals())
        for at, name in enumerate(self.result.columns):
            if not self.result.provenance.origin(at).data:
                continue
            units = (1, 100) if _CENTS.search(name) else (1,)
            for number, row in enumerate(self.result.rows):
                leaves = _leaves(list(row[at : at + 1]))
                values = [value / unit for leaf in leaves for value in numbers_of(leaf) for unit in units]
                if any(low <= value <= high for value in values for low, high in intervals):
                    yield number, at

    def explains(self, claim: Claim) -> bool:
        """Whether the figure only describes the query: a year it covers, a threshold or a bucket."""
        readings = claim.number.readings
        if claim.maybe_year and str(readings[0]) in self._years:
            return True
        return claim.maybe_bound and any(
            value in self._bounds or value in self._thresholds for value in readings
        )

    def nearest(self, claim: Claim) -> list[tuple[Decimal, Decimal]]:
        """Cells beside the figure, each after its distance from it."""
        values, found = self._values["data"], []
        for power in {0, claim.number.percent}:
            target = claim.number.readings[0].scaleb(power) * claim.signs[0]
            at = bisect_left(values, target)
            found += [
                (abs(value - target).scaleb(-power), value) for value in values[max(0, at - 1) : at + 1]
            ]
        return found

    @cached_property
    def _query(self) -> str:
        query = self.result.query
        return query if isinstance(query, str) else json.dumps(query, default=str)

    @cached_property
    def _thresholds(self) -> set[Decimal]:
        return {Decimal(text) for text in _THRESHOLD.findall(self._query)}

    @cached_property
    def _years(self) -> set[str]:
        text = self._query + json.dumps([self.result.columns, self.result.rows], default=str)
        return {*re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", text), str(self.result.queried_at.year)}


def numbers_of(leaf: str | int | float) -> Iterator[Decimal]:
    if not isinstance(leaf, str):
        if (value := Decimal(str(leaf))).is_finite():
            yield value
    elif _PLAIN.fullmatch(leaf):
        yield Decimal(leaf)
    elif (seconds := seconds_in(leaf)) is not None:
        yield from (seconds / unit for unit in UNIT_SECONDS.values())
    elif _MAY_HOLD_A_NUMBER.search(leaf) and not (_DATE.fullmatch(leaf) or _ID.fullmatch(leaf)):
        if leaf[0] in "[{" and (inner := _parsed(leaf)) is not None:
            for item in _leaves(inner):
                yield from numbers_of(item)
            return
        for number in quantities_in(leaf.replace("**", "")):
            for value in number.readings:
                signed = value.copy_negate() if number.sign == "-" else value
                yield signed
                if number.percent:
                    yield signed.scaleb(number.percent)
                yield from (signed * factor for factor in number.factors)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        return None


def _leaves(cell: Any) -> Iterator[str | int | float]:
    pending = [cell]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str | int | float) and not isinstance(item, bool):
            yield item
