"""Dates and times in `compute`, as the tenant's clocks and calendars have them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

#: Like `decimal`'s context, it would otherwise be an argument of every operator.
_zone = ContextVar[ZoneInfo]("zone")


@contextmanager
def in_zone(name: str) -> Iterator[None]:
    token = _zone.set(ZoneInfo(name))
    try:
        yield
    finally:
        _zone.reset(token)


def local(day: date) -> datetime:
    """A date stands for its midnight, and a time without an offset is already local."""
    moment = day if isinstance(day, datetime) else datetime.combine(day, time())
    return moment.astimezone(_zone.get()) if moment.tzinfo else moment.replace(tzinfo=_zone.get())


def between(start: date, end: date) -> timedelta:
    """Whole days from midnight to midnight, though one of them had 23 or 25 hours. Otherwise the time that passed."""
    first, last = local(start), local(end)
    if first.time() == last.time() == time():
        return last.date() - first.date()
    return last.astimezone(UTC) - first.astimezone(UTC)


def moved(day: date, span: timedelta) -> date:
    """Whole days keep the time of day."""
    return local(local(day).astimezone(UTC) + span) if span % timedelta(days=1) else day + span
