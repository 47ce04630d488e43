"""Figures that are written as several numbers: "2h 35m", "1 in 4" and "123万4567"."""

import re
from collections.abc import Iterator
from decimal import Decimal

from agents.harness.figures.cldr import UNSPACED, vocabulary
from agents.harness.figures.numbers import Number

UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,4}) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_DURATION = re.compile(rf"(?<![\w.,$€£]){_PART}(?:(?:,? | and )?{_PART}){{1,3}}", re.I)
_ONE_IN = re.compile(
    r"(?<![\w.,])(?:1|one) in (\d\d?)(?![\w%]|[.,]\d| (?:day|week|month|year|hour|min))", re.I
)
_MYRIADS = re.compile(
    rf"(?<![\d.,])\d{{1,4}}(?:[{UNSPACED}] ?(?:\d,\d{{3}}|\d{{1,4}})(?:\.\d+)?(?![\d,]\d)){{1,3}}[{UNSPACED}]?"
)


def compounds_in(text: str) -> Iterator[Number]:
    for match in _DURATION.finditer(text):
        parts = [(int(n), UNIT_SECONDS[unit[0].lower()]) for n, unit in re.findall(_PART, match[0], re.I)]
        units = [unit for _, unit in parts]
        if units == sorted(set(units), reverse=True):
            total = Decimal(sum(n * unit for n, unit in parts) // units[-1])
            factors = tuple(Decimal(units[-1]) / unit for unit in UNIT_SECONDS.values())
            yield Number(*match.span(), (total,), factors=factors)
    yield from filter(None, map(_in_myriads, _MYRIADS.finditer(text)))
    for match in _ONE_IN.finditer(text):
        if int(match[1]) > 1:
            yield Number(*match.span(), (Decimal(round(100 / int(match[1]))),), percent=-2)


def _in_myriads(match: re.Match[str]) -> Number | None:
    """As far as its scales descend."""
    parts, end, last = [], match.start(), 99
    for part in re.finditer(r"([\d,.]+)(\D?)", match[0]):
        if (power := max(vocabulary().scales.get(part[2], {0}))) >= last:
            break
        parts.append(Decimal(part[1].replace(",", "")).scaleb(power))
        end, last = match.start() + part.end(2 if power else 1), power
    if len(parts) < 2:
        return None
    total = sum(parts, Decimal(0)).quantize(Decimal(1).scaleb(int(parts[-1].as_tuple().exponent)))
    return Number(match.start(), end, (total,), scaled=bool(last))
