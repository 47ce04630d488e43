"""The moments that a text may stand for."""

import re
from contextlib import suppress
from datetime import datetime

from dateutil import parser

from workspace.artifacts.tables import cldr

_CLOCK = (
    r"(?:(?:T|,? )(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z| ?UTC| ?[+-]\d\d(?::?\d\d)?)?))?"
)
_YEAR_FIRST = re.compile(rf"(?P<year>[12]\d{{3}})([-/.])(?P<first>\d\d?)\2(?P<second>\d\d?){_CLOCK}", re.I)
# With dots a year needs four digits, since 1.2.10 is a version.
_YEAR_LAST = re.compile(
    rf"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>[12]\d{{3}}|(?<!\.)\d\d){_CLOCK}", re.I
)
_EAST_ASIAN = re.compile(r"^([12]\d{3})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")
_MONTH = r"(?P<month>[^\W\d_]{3,12})\.?"
#: Short words may join the parts or end the date, as in `3 de enero de 2025` and Russian's mark for the year.
_NAMED = [
    re.compile(pattern + _CLOCK, re.I)
    for pattern in (
        rf"(?P<day>\d\d?)(?:[^\W\d]{{1,2}}|\.)?[ -](?:\w\w )?{_MONTH},?[ -](?:[a-z]{{2}} )?"
        r"(?P<year>(?:[12]\d)?\d\d)(?:\s[^\W\d]\.)?",
        rf"{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>[12]\d{{3}})",
    )
]
_NAMES = parser.parserinfo()


def readings(text: str) -> dict[str, datetime]:
    """By the order of day and month. A spelling that leaves no doubt reads the same in both."""
    if not text.isascii():
        text = _EAST_ASIAN.sub(r"\1-\2-\3", text)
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
    for match in filter(None, (pattern.fullmatch(text) for pattern in _NAMED)):
        # English first, which spares loading the other languages.
        if month := _NAMES.month(match["month"]) or cldr.months().get(match["month"].casefold()):
            with suppress(ValueError, OverflowError):
                day = datetime(_NAMES.convertyear(int(match["year"])), month, int(match["day"]))  # noqa: DTZ001
                return dict.fromkeys(("dmy", "mdy"), _at(day, match["clock"]))
    return {}
