"""One column of a result: the numbers in it, and what its name and formula tell of their unit."""

import json
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

from agents.harness.figures.claims import Claim
from agents.harness.figures.cldr import SECONDS
from agents.harness.figures.compounds import UNIT_SECONDS
from agents.harness.figures.quantities import quantities_in
from agents.harness.results import Result
from workspace.common.durations import seconds_in
from workspace.common.text import words_of

PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d{1,3})?")
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ][\d:.+Z-]+)?)?")
_ID = re.compile(r"[0-9a-f]{24}|[0-9a-f-]{36}|[\w.+-]{1,64}@[\w.-]+")
_MAY_HOLD_A_NUMBER = re.compile(
    r"\d|\b(?:zero|two|three|four|five|six|seven|eight|nine|ten\b|eleven|twe|thirt|forty|fift|hundred|dozen)",
    re.I,
)
_TIMES_100 = re.compile(r"(?<![\d.])100(?:\.0*)?(?![\d.])")
_BY_100 = re.compile(r"/ ?100\b|0\.01\b|\$divide")
_NAMES_A_THING = {"id", "no", "number", "nr", "code", "sku", "flat", "unit", "year", "zip"}
_PERCENTAGES = {"pct", "percent", "percentage", "pc"}
_SHARES = {"ratio", "fraction", "rate", "share", "proportion", "margin", "growth"}
_CHANGES = {"change", "delta", "growth", "increase", "gain", "mom", "yoy", "wow", "qoq"}
_DROPS = {"drop", "decline", "decrease", "fall", "reduction"}
_DIFFERENCES = {"diff", "difference", "variance", "gap"}
_SCALED = {"k": 1000, "thousands": 1000, "millions": 10**6}
#: Other currencies share their signs too widely to be held to one.
SIGNS = {"eur": "€", "gbp": "£", "usd": "$"}
_TIME_UNIT = re.compile(r"(?<!\d )(?<!per )(?<!last )\b(second|minute|hour|day)s\b")


class Column:
    def __init__(self, result: Result, at: int) -> None:
        self.result, self.at, self.name = result, at, result.columns[at]
        self.words = words_of(self.name)
        self.origin = result.provenance.origin(at)
        self.cells = [row[at] if at < len(row) else None for row in result.rows]
        #: It holds plain numbers and nothing else.
        self.is_numeric = all(is_number(cell) for cell in self.cells if cell is not None) and any(
            cell is not None for cell in self.cells
        )

    @cached_property
    def is_measure(self) -> bool:
        """Not an id or a year."""
        is_name = bool(self.words) and self.words[-1] in _NAMES_A_THING and "per" not in self.words
        return (
            self.is_numeric and not is_name and self.words not in (["hour"], ["week"], ["month"], ["quarter"])
        )

    @cached_property
    def is_in_cents(self) -> bool:
        return bool(self.words) and self.words[-1] in ("cents", "pence")

    @cached_property
    def currency_sign(self) -> str:
        """If its metric's unit or its name gives one of the three."""
        units = [each.unit.lower() for each in self.result.provenance.metrics if each.name == self.name]
        codes = SIGNS.keys() & {*units, *self.words}
        return SIGNS[codes.pop()] if len(codes) == 1 and "per" not in self.words else ""

    @cached_property
    def is_a_share(self) -> bool:
        return "%" in self.name or bool((_PERCENTAGES | _SHARES).intersection(self.words))

    @cached_property
    def is_a_change(self) -> bool:
        is_a_difference = self.result.source == "compute" and "-" in self.formula.replace("[-", "[")
        return is_a_difference or bool((_CHANGES | _DROPS | _DIFFERENCES).intersection(self.words))

    @cached_property
    def rises_by_name(self) -> bool | None:
        """Whether a positive value is a rise. A `difference` could have been taken either way."""
        if not self.is_numeric or {"abs", "absolute"} & {*self.words} or "abs(" in self.formula.lower():
            return None
        if _DROPS.intersection(self.words):
            return min(self._sorted, default=0) < 0
        return True if _CHANGES.intersection(self.words) else None

    def matches(self, claim: Claim, *, in_any_unit: bool = False) -> Iterator[tuple[Decimal, list[int]]]:
        """Each value that the figure is an honest way to write, with the rows that hold it."""
        if not self._sorted:
            return
        factors = claim.factors if in_any_unit else self._factors_for(claim)
        found: set[Decimal] = set()
        for low, high in claim.intervals(factors):
            found.update(self._sorted[bisect_left(self._sorted, low) : bisect_right(self._sorted, high)])
        yield from ((value, self._rows[value]) for value in sorted(found))

    def unit_in_words(self) -> str:
        if self.is_in_cents:
            return "in cents, so divide it by 100"
        if self._time_unit or _SCALED.keys() & self.words[-1:]:
            return f"in {self._time_unit}s" if self._time_unit else f"in {self.words[-1]}"
        return "a fraction, so 0.5 is 50%" if self._percent_scale == "fraction" else "a percentage already"

    def nearest(self, value: Decimal) -> list[tuple[Decimal, list[int]]]:
        at = bisect_left(self._sorted, value)
        return [(each, self._rows[each]) for each in self._sorted[max(0, at - 1) : at + 1]]

    def _factors_for(self, claim: Claim) -> set[Decimal]:
        number = claim.number
        if self.is_in_cents and self.is_numeric:
            context = f"{claim.place.title} {claim.place.sentence[:400]}"
            is_money = number.money or re.search(r"[$€£]|\b(?:EUR|USD|GBP)\b", claim.place.title)
            may_be_raw = not is_money or re.search("[¥₩円]|JPY", context) or _BY_100.search(self.formula)
            return {Decimal(100), *([Decimal(1)] if may_be_raw else [])}
        if self.words and (scale := _SCALED.get(self.words[-1])):
            return {Decimal(1) / scale, *([] if number.scaled else [Decimal(1)])}
        if number.percent and self._percent_scale:
            return {Decimal(1).scaleb(number.percent + 2 * (self._percent_scale == "percent"))}
        if self._time_unit and number.time_unit in SECONDS and not number.factors:
            return {Decimal(SECONDS[number.time_unit]) / SECONDS[self._time_unit]}
        return claim.factors

    @cached_property
    def _time_unit(self) -> str:
        found = _TIME_UNIT.findall(" ".join(self.words)) if self.is_numeric else []
        return found[0] if len(found) == 1 else ""

    @cached_property
    def _percent_scale(self) -> str:
        """`fraction` if a half is 0.5, `percent` if it is 50, and empty if nothing tells."""
        if not self.is_numeric:
            return ""
        is_scaled, is_small = _TIMES_100.search(self.formula), all(abs(each) <= 1 for each in self._sorted)
        if any((each.name, each.unit) == (self.name, "%") for each in self.result.provenance.metrics):
            return "percent" if not is_small else ""
        if "%" in self.name or _PERCENTAGES.intersection(self.words):
            return "percent" if is_scaled or not is_small else ""
        if is_scaled:
            return "percent" if self.result.source == "compute" or (self.is_a_share and not is_small) else ""
        if self.result.source == "compute":
            return "fraction" if re.search(r"/ ?\(?(?:sum\()?r\d", self.formula) else ""
        is_worked_out = re.search(r"/|avg\(", self.formula, re.I) and not re.search(
            "pct|percent", self.formula, re.I
        )
        return "fraction" if is_small and (is_worked_out or {"ratio", "fraction"} & {*self.words}) else ""

    @cached_property
    def formula(self) -> str:
        """Its own expression in a `compute`, or else the whole query."""
        query = self.result.query
        if self.result.source == "compute" and isinstance(query, dict):
            return str(query.get(self.name, ""))
        return query if isinstance(query, str) else json.dumps(query, default=str)

    @cached_property
    def _rows(self) -> dict[Decimal, list[int]]:
        by_leaf: dict[Any, list[int]] = defaultdict(list)
        found: dict[Decimal, list[int]] = defaultdict(list)
        for row, cell in enumerate(self.cells):
            for leaf in _leaves(cell):
                by_leaf[leaf].append(row)
        for leaf, rows in by_leaf.items():
            for number in set(numbers_of(leaf)):
                found[number] += rows
        return found

    @cached_property
    def _sorted(self) -> list[Decimal]:
        return sorted(self._rows)


def is_number(cell: Any) -> bool:
    return type(cell) in (int, float) or (isinstance(cell, str) and bool(PLAIN_NUMBER.fullmatch(cell)))


def numbers_of(leaf: str | int | float) -> Iterator[Decimal]:
    if is_number(leaf):
        if (value := Decimal(str(leaf))).is_finite():
            yield value
    elif not isinstance(leaf, str):
        return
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


def _leaves(cell: Any) -> Iterable[str | int | float]:
    pending, found = [cell], []
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str | int | float) and not isinstance(item, bool):
            found.append(item)
    return found
