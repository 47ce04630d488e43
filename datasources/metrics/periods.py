"""Days, weeks, months, quarters and years. Weeks start on Monday."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from datasources.stores.aggregates import Grain

DAY = timedelta(days=1)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


class Span(NamedTuple):
    start: date
    #: The day after its last.
    end: date

    @property
    def days(self) -> int:
        return (self.end - self.start).days

    def __str__(self) -> str:
        return str(self.start) if self.days == 1 else f"{self.start} to {self.end - DAY}"

    def previous(self) -> "Span":
        """As many whole months before it, or else as many days."""
        if self.start.day == self.end.day == 1:
            months = (self.end.year - self.start.year) * 12 + self.end.month - self.start.month
            return Span(_months_on(self.start, -months), self.start)
        return Span(self.start - self.days * DAY, self.start)


def first_day(day: date, grain: Grain) -> date:
    if months := _MONTHS.get(grain):
        return date(day.year, (day.month - 1) // months * months + 1, 1)
    return day - day.weekday() * DAY if grain == "week" else day


def periods_in(span: Span, grain: Grain) -> Iterator[tuple[date, Span]]:
    """Each period's first date, and the part of it that lies in the span."""
    first = first_day(span.start, grain)
    while first < span.end:
        months = _MONTHS.get(grain)
        following = _months_on(first, months) if months else first + (7 if grain == "week" else 1) * DAY
        yield first, Span(max(first, span.start), min(following, span.end))
        first = following


def _months_on(first: date, count: int) -> date:
    year, month = divmod(first.year * 12 + first.month - 1 + count, 12)
    return date(year, month + 1, 1)
