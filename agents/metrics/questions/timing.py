"""Finds a question's period, or the two that it compares."""

import re
from datetime import date
from typing import get_args

from agents.metrics.questions.sentence import Sentence, require
from agents.verified.periods import Period, take_periods
from datasources.metrics.periods import DAY, Span, periods_in
from datasources.stores.aggregates import Grain

VERSUS = r"(?:vs|v|versus|against|(?:as )?compared (?:to|with|against))"
GRAINS: tuple[Grain, ...] = get_args(Grain)
_UNIT = rf"(?P<unit>{'|'.join(GRAINS)}|period)"
_YEARS = re.compile(r"\b(?:20\d\d|(?:last|this) year)\b")


def take_timing(sentence: Sentence, today: date, *, is_balance: bool, is_comparison: bool) -> list[Period]:
    """`is_balance`: the metrics have a value at a period's end, as MRR has. `is_comparison`: it said "compare"."""
    versus = rf"(?:{VERSUS}|to|with|and)" if is_comparison else VERSUS
    before = sentence.take(rf"{versus} (?:the )?(?:previous|prior|preceding) {_UNIT}") or sentence.take(
        rf"{versus} the {_UNIT} before(?: that)?(?! last)"
    )
    sentence.take(
        rf"(this {_UNIT}(?: \S+)*? {versus}) last(?= by| per| in| for| please|$)", r"\1 last \g<unit>"
    )
    years_named = len(_YEARS.findall(sentence.text))
    periods = _marked(sentence, today)
    require(len(periods) <= (1 if before else 2) and all(each.start <= today for each in periods))
    if len(periods) == 2:
        # "March 2025 against February" means the same year, but a month alone is read as the latest one.
        is_guessed = all(each.absolute for each in periods) and years_named < 2
        require(not is_guessed or periods[0].start.year == periods[1].start.year)
        return _pair(sentence, periods, versus)
    if periods and periods[0].absolute and sentence.take("since _period0"):
        start = periods[0].start
        periods = [Period(start, today + DAY, f"since {start.day} {start:%B %Y}", absolute=True)]
    if periods and periods[0].end > today and sentence.take("so far|to date"):
        periods = [up_to_today(periods[0], today)]
    if is_balance:
        sentence.take("(?:as )?(?:at )?(?:the )?end _period0|as (?:at )?_period0")
    sentence.take("(?:for )?_period0(?: s)?")
    if before:
        require(periods and before["unit"] in ("period", _unit_of(periods[0])))
        name = f"the {before['unit']} before"
        periods.append(Period(*Span(periods[0].start, periods[0].end).previous(), name))
    return periods


def up_to_today(period: Period, today: date) -> Period:
    return Period(period.start, today + DAY, period.name) if period.end > today + DAY else period


def _marked(sentence: Sentence, today: date) -> list[Period]:
    text, periods = take_periods(sentence.text, today, mark="_period{}")
    sentence.text = " ".join(text.split())
    while year := sentence.take(r"(?:of )?(20\d\d)", f"_period{len(periods)}"):
        periods += take_periods(f"in {year[1]}", today)[1]
    return periods


def _pair(sentence: Sentence, periods: list[Period], versus: str) -> list[Period]:
    if second := sentence.take(rf"{versus} _period([01])(?: s)?"):
        first, other = periods[1 - int(second[1])], periods[int(second[1])]
        sentence.take(r"(?:between )?_period[01](?: s)?")
        # "March against last year" may mean last year's March.
        is_alike = (
            first.end - first.start == other.end - other.start or _unit_of(first) == _unit_of(other) != ""
        )
        require(is_alike and first.start != other.start)
        return [first, other]
    ends = sentence.take(r"_period([01]) (?:to|through) _period[01]") or sentence.take(
        r"between _period([01]) and _period[01]"
    )
    require(ends and all(each.absolute for each in periods))
    assert ends
    first, last = periods[int(ends[1])], periods[1 - int(ends[1])]
    require(first.end <= last.start)
    final = last.end - DAY
    name = f"from {first.start.day} {first.start:%B %Y} to {final.day} {final:%B %Y}"
    return [Period(first.start, last.end, name, absolute=True)]


def _unit_of(period: Period) -> str:
    """Empty unless it is exactly one day, week, month, quarter or year of the calendar."""
    for grain in GRAINS:
        first, whole = next(periods_in(Span(period.start, date.max), grain))
        if (first, whole.end) == (period.start, period.end):
            return grain
    return ""
