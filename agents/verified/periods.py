"""Finds periods in English text. Weeks start on Monday."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from agents.harness.figures.numbers import WORD, spelled_in

DAY = timedelta(days=1)
_MONTHS = {
    name.lower(): n
    for names in (calendar.month_name, calendar.month_abbr)
    for n, name in enumerate(names)
    if n
}
_MONTHS["sept"] = 9
_IN_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_UNIT = r"(?:calendar )?(?P<unit>week|month|quarter|year)"
_NUMBER = rf"(?P<n>\d{{1,3}}|{WORD}(?:[ -]{WORD})?)"
_YEAR = r"(?P<year>20\d\d|last year|this year)"
_LEAD_IN = r"\b(?:(?:in|during|over|for|from|within|across|throughout|on|of) )?(?:the course of )?"
_MONTH = rf"\b(?:{'|'.join(_MONTHS)})\b"
_DAY = r"(?:the )?[0-9]{1,2}(?:st|nd|rd|th)?\b"
_DATE = rf"(?:20\d\d \d\d \d\d\b|{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY})"
_ORDINALS = ("first", "second", "third", "fourth")


@dataclass(frozen=True)
class Period:
    start: date
    #: The day after its last.
    end: date
    #: Such as "last week" or "in March 2026".
    name: str
    #: Its name says its dates.
    absolute: bool = False

    def __str__(self) -> str:
        last = self.end - DAY
        if self.absolute:
            return self.name
        first = (
            f"{self.start.day} {self.start:%b}{f' {self.start.year}' * (self.start.year != last.year)} to "
        )
        return f"{self.name} ({first * (self.start != last)}{last.day} {last:%b %Y})"


def take_periods(text: str, today: date, ahead: bool = False, mark: str = "") -> tuple[str, list[Period]]:
    """The text, which is in small letters, without its periods; and those.

    Each leaves `mark` behind, with its position in the list in place of `{}`.
    """
    found: list[Period] = []
    for pattern, read in _RULES:
        while match := pattern.search(text):
            try:
                found.append(read(match, today, ahead))
            except (ValueError, OverflowError):  # No such date. Its words stay, and so nothing matches.
                break
            text = f"{text[: match.start()]} {mark.format(len(found) - 1)} {text[match.end() :]}"
    return text, found


def _moved(day: date, unit: str, count: int) -> date:
    if unit not in _IN_MONTHS:
        return day + timedelta(days=count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * _IN_MONTHS[unit], 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _whole(today: date, unit: str, offset: int, name: str) -> Period:
    start = today - today.weekday() * DAY if unit == "week" else today
    if months := _IN_MONTHS.get(unit):
        start = date(today.year, (today.month - 1) // months * months + 1, 1)
    return Period(_moved(start, unit, offset), _moved(start, unit, offset + 1), name)


def _count(match: re.Match[str]) -> int:
    text = match["n"] or "1"
    if not (count := int(text) if text.isdecimal() else int(next(spelled_in(text)).readings[0])):
        raise ValueError
    return count


def _year(match: re.Match[str], today: date) -> int | None:
    text = match["year"]
    return None if not text else int(text) if text.isdecimal() else today.year - text.startswith("last")


def _before_last(match: re.Match[str], today: date, ahead: bool) -> Period:
    return _whole(today, match["unit"], -2, f"the {match['unit']} before last")


def _to_date(match: re.Match[str], today: date, ahead: bool) -> Period:
    unit = (
        match.groupdict().get("unit")
        or {"w": "week", "m": "month", "q": "quarter", "y": "year"}[match["short"]]
    )
    return Period(_whole(today, unit, 0, "").start, today + DAY, f"so far this {unit}")


def _rolling(match: re.Match[str], today: date, ahead: bool) -> Period:
    count, unit = _count(match), match["unit"]
    length = f"{count} {unit}s" if count > 1 else unit
    if match["way"] in ("next", "coming"):
        return Period(today, _moved(today, unit, count), f"in the next {length}")
    return Period(_moved(today, unit, -count) + DAY, today + DAY, f"in the past {length}")


def _relative(match: re.Match[str], today: date, ahead: bool) -> Period:
    offset = {"this": 0, "current": 0, "next": 1}.get(match["way"], -1)
    return _whole(today, match["unit"], offset, f"{('this', 'next', 'last')[offset]} {match['unit']}")


def _day(match: re.Match[str], today: date, ahead: bool) -> Period:
    offset = {"today": 0, "tomorrow": 1, "yesterday": -1}.get(match["day"], -2)
    return _whole(today, "day", offset, match["day"])


def _of_a_year(first_month: int, unit: str, year: int | None, today: date, ahead: bool) -> Period:
    """Without a year: the one that we are in, or else the nearest in the direction that the question looks."""
    period = _whole(date(year or today.year, first_month, 1), unit, 0, "")
    shift = 0 if year else (period.end <= today) if ahead else -(period.start > today)
    start = _moved(period.start, "year", shift)
    name = f"in {start:%B %Y}" if unit == "month" else f"in Q{start.month // 3 + 1} {start.year}"
    return Period(start, _moved(start, unit, 1), name, absolute=True)


def _month(match: re.Match[str], today: date, ahead: bool) -> Period:
    if match[0] == "may":  # As in "may I ask".
        raise ValueError
    return _of_a_year(_MONTHS[match["month"]], "month", _year(match, today), today, ahead)


def _day_of(match: re.Match[str], which: str, today: date, ahead: bool) -> date:
    """Either end of a range may leave its month to the other."""
    text, other = match[which], match["last"] if which == "first" else match.groupdict().get("first")
    if re.fullmatch(r"\d{4} \d\d \d\d", text):
        return date.fromisoformat(text.replace(" ", "-"))
    month = re.search(_MONTH, f"{text} {other}")
    day = re.search(r"\d+", text)
    if not (month and day):
        raise ValueError
    return _of_a_year(_MONTHS[month[0]], "month", _year(match, today), today, ahead).start.replace(
        day=int(day[0])
    )


def _days(match: re.Match[str], today: date, ahead: bool) -> Period:
    last = _day_of(match, "last", today, ahead)
    if not match.groupdict().get("first"):
        return Period(last, last + DAY, f"on {last.day} {last:%B %Y}", absolute=True)
    if (first := _day_of(match, "first", today, ahead)) > last:
        raise ValueError
    return Period(
        first, last + DAY, f"from {first.day} {first:%B %Y} to {last.day} {last:%B %Y}", absolute=True
    )


def _since(match: re.Match[str], today: date, ahead: bool) -> Period:
    if (first := _day_of(match, "last", today, False)) > today:
        raise ValueError
    return Period(first, today + DAY, f"since {first.day} {first:%B %Y}", absolute=True)


def _quarter(match: re.Match[str], today: date, ahead: bool) -> Period:
    number = int(match["n"]) if match["n"] else _ORDINALS.index(match["nth"]) + 1
    return _of_a_year(3 * number - 2, "quarter", _year(match, today), today, ahead)


def _whole_year(match: re.Match[str], today: date, ahead: bool) -> Period:
    year = int(match["year"])
    return Period(date(year, 1, 1), date(year + 1, 1, 1), f"in {year}", absolute=True)


#: Longer wordings come before those that they contain.
_RULES: list[tuple[re.Pattern[str], Callable[[re.Match[str], date, bool], Period]]] = [
    (re.compile(rf"{_LEAD_IN}(?:{wording})\b"), read)
    for wording, read in (
        (
            rf"(?:between|from) (?P<first>{_DATE}|{_DAY}) (?:and|to|through) (?P<last>{_DATE})(?: {_YEAR})?",
            _days,
        ),
        (rf"since (?P<last>{_DATE})(?: {_YEAR})?", _since),
        (rf"(?<=on )(?P<last>{_DATE})(?: {_YEAR})?", _days),
        (rf"(?:the month of )?(?P<month>{'|'.join(_MONTHS)})\b(?:(?: of)? {_YEAR})?", _month),
        (rf"(?:q(?P<n>[1-4])|the (?P<nth>{'|'.join(_ORDINALS)}) quarter)(?:(?: of)? {_YEAR})?", _quarter),
        (rf"(?:the )?{_UNIT} before last", _before_last),
        (rf"so far (?:in |during )?(?:this|the current) {_UNIT}", _to_date),
        (rf"(?:this |the )?{_UNIT}[ -](?:to[ -]date|so far)", _to_date),
        (r"(?P<short>[wmqy])td", _to_date),
        (
            rf"(?:the )?(?P<way>last|past|previous|next|coming) {_NUMBER} (?P<unit>day|week|month|year)s",
            _rolling,
        ),
        (
            rf"(?:the |this )?(?P<way>past|(?<=the )last|(?<=the )next|coming) {_NUMBER}{{0}}(?P<unit>week|month|year)",
            _rolling,
        ),
        (rf"(?:the )?(?P<way>this|current|last|previous|prior|next) (?:full |complete )?{_UNIT}", _relative),
        (r"(?P<day>the day before yesterday|yesterday|today|tomorrow)", _day),
        (r"(?:(?<=in )|(?<=during )|(?<=for )|the year )(?P<year>20\d\d)", _whole_year),
    )
]
