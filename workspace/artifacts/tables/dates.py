"""The moments that a text may stand for."""

import re
from contextlib import suppress
from datetime import datetime

from dateutil import parser

_CLOCK = (
    r"(?:(?:T|,? )(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z| ?UTC| ?[+-]\d\d(?::?\d\d)?)?))?"
)
_YEAR_FIRST = re.compile(rf"(?P<year>[12]\d{{3}})([-/.])(?P<first>\d\d?)\2(?P<second>\d\d?){_CLOCK}", re.I)
# With dots a year needs four digits, since 1.2.10 is a version.
_YEAR_LAST = re.compile(
    rf"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>[12]\d{{3}}|(?<!\.)\d\d){_CLOCK}", re.I
)
_NAMED = re.compile(
    rf"(?:\d\d?(?:st|nd|rd|th)?[ -](?P<after>[a-z]{{3,9}})\.?,?[ -](?:\d\d)?\d\d"
    rf"|(?P<before>[a-z]{{3,9}})\.? \d\d?(?:st|nd|rd|th)?,? \d{{4}}){_CLOCK}",
    re.I,
)
_NAMES = parser.parserinfo(dayfirst=True)


def readings(text: str) -> dict[str, datetime]:
    """By the order of day and month. A spelling that leaves no doubt reads the same in both."""
    if match := _YEAR_FIRST.fullmatch(text):
        orders = {"dmy": ("first", "second"), "mdy": ("first", "second")}
    elif match := _YEAR_LAST.fullmatch(text):
        orders = {"dmy": ("second", "first"), "mdy": ("first", "second")}
    else:
        return _named(text)
    found, year = {}, _NAMES.convertyear(int(match["year"]))
    for order, (month, day) in orders.items():
        with suppress(ValueError, OverflowError):
            found[order] = _at(datetime(year, int(match[month]), int(match[day])), match["clock"])  # noqa: DTZ001
    return found


def _at(day: datetime, clock: str | None) -> datetime:
    if not clock:
        return day
    try:
        return datetime.fromisoformat(f"{day:%Y-%m-%d}T{clock}")
    except ValueError:
        return parser.parse(clock, default=day)


def _named(text: str) -> dict[str, datetime]:
    if (match := _NAMED.fullmatch(text)) and _NAMES.month(match["after"] or match["before"]):
        with suppress(ValueError, OverflowError):
            return dict.fromkeys(("dmy", "mdy"), parser.parse(text, _NAMES))
    return {}
