"""Figures that are written as several numbers: "2h 35m" and "1 in 4"."""

import re
from collections.abc import Iterator
from decimal import Decimal

from agents.harness.figures.numbers import Number

UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,4}) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_DURATION = re.compile(rf"(?<![\w.,$€£]){_PART}(?:(?:,? | and )?{_PART}){{1,3}}", re.I)
_ONE_IN = re.compile(
    r"(?<![\w.,])(?:1|one) in (\d\d?)(?![\w%]|[.,]\d| (?:day|week|month|year|hour|min))", re.I
)


def compounds_in(text: str) -> Iterator[Number]:
    for match in _DURATION.finditer(text):
        parts = [(int(n), UNIT_SECONDS[unit[0].lower()]) for n, unit in re.findall(_PART, match[0], re.I)]
        units = [unit for _, unit in parts]
        if units == sorted(set(units), reverse=True):
            total = Decimal(sum(n * unit for n, unit in parts) // units[-1])
            factors = tuple(Decimal(units[-1]) / unit for unit in UNIT_SECONDS.values())
            yield Number(*match.span(), (total,), factors=factors)
    for match in _ONE_IN.finditer(text):
        if int(match[1]) > 1:
            yield Number(*match.span(), (Decimal(round(100 / int(match[1]))),), percent=-2)
