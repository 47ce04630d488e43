"""Writes SQL that turns one zone's clock into another's. Many servers have no zone tables, or old ones."""

import re
from bisect import bisect_right
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from workspace.common.zones import keeps_utc

OFFSET = re.compile(r"([+-])(0?\d|1[0-4]):([0-5]\d)", re.ASCII)
#: Clock changes are followed between these. Before and after, one offset holds.
_FIRST, _LAST = datetime(1900, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
#: No two changes have been closer.
_STEP = timedelta(days=3)
_SECOND = timedelta(seconds=1)
#: Dates outside these stand for "always" and "never", and moving them could overflow. They stay as they are.
_EARLIEST, _LATEST = datetime.fromisoformat("1000-01-02"), datetime.fromisoformat("9999-12-30")
_YEAR_ONE = datetime.fromordinal(1)
_COMPARED = 5

Bounds = tuple[datetime | None, datetime | None]


def canonical(zone: str) -> str:
    """One name for all that keep UTC, so that nothing is converted between them."""
    is_utc = not clock_of(zone).utcoffset(None) if OFFSET.fullmatch(zone) else keeps_utc(zone)
    return "UTC" if is_utc else zone


def clock_of(zone: str) -> tzinfo:
    if offset := OFFSET.fullmatch(zone):
        return timezone(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3])))
    return ZoneInfo(zone)


def converted(time: datetime, source: str, target: str) -> datetime:
    """A time that comes twice is taken for the first. One with an offset of its own ignores `source`."""
    if not _EARLIEST <= time.replace(tzinfo=None) < _LATEST:
        return time.replace(tzinfo=None)
    moment = time if time.tzinfo else time.replace(tzinfo=clock_of(source))
    return moment.astimezone(clock_of(target)).replace(tzinfo=None)


def time_literal(time: datetime) -> str:
    return f"TIMESTAMP '{time.isoformat(' ')}'"


def shifted(
    value: str, source: str, target: str, bounds: Bounds = (None, None), stored: str | None = None
) -> str:
    """`bounds` are on the source's clock, and outside them the result may be wrong. See `Term.stored`."""
    starts, offsets = _offsets(source, target)
    first = bisect_right(starts, bounds[0]) - 1 if bounds[0] else 0
    end = max(first + 1, bisect_right(starts, bounds[1]) if bounds[1] else len(starts))
    # Most rows are recent, so the latest changes are compared with, which is quicker than a search of all.
    latest = min(
        end - 1, max(first + _COMPARED, bisect_right(starts, datetime.now(UTC).replace(tzinfo=None)))
    )

    def seconds(first: int, end: int) -> str:
        """For times from the change at `first`, up to that at `end`."""
        compared = range(max(first, latest - _COMPARED) + 1, min(end, latest + 1))
        if not compared:
            return _searched(value, starts[first:end], offsets[first:end])
        middle = compared[len(compared) // 2]
        return f"IF({stored or value} < {time_literal(starts[middle])}, {seconds(first, middle)}, {seconds(middle, end)})"

    return f"({value} + INTERVAL {seconds(first, end)} SECOND)"


def _searched(value: str, starts: list[datetime], offsets: list[int]) -> str:
    if len(offsets) == 1:
        return str(offsets[0])
    # TO_SECONDS counts from the year 0, and Python from the year 1.
    edges = ",".join(str((start - _YEAR_ONE) // _SECOND + 366 * 86_400) for start in starts)
    # ELT gives text, which would add six decimals to the time.
    return f"CAST(ELT(INTERVAL(TO_SECONDS({value}),{edges}),{','.join(map(str, offsets))}) AS SIGNED)"


@lru_cache(256)
def _offsets(source: str, target: str) -> tuple[list[datetime], list[int]]:
    """The times on the source's clock at which the difference changes, and what it is from each, in seconds."""
    clock = clock_of(source)
    candidates = {
        change.replace(tzinfo=None) + _offset(clock, side)
        for change in (*_changes(source), *_changes(target))
        for side in (change - _SECOND, change)
    }
    starts, offsets = [_YEAR_ONE], [0]
    for start in (_EARLIEST, _FIRST.replace(tzinfo=None), *sorted(candidates), _LATEST):
        if (offset := (converted(start, source, target) - start) // _SECOND) != offsets[-1]:
            starts.append(start)
            offsets.append(offset)
    return starts, offsets


@lru_cache(256)
def _changes(zone: str) -> list[datetime]:
    """zoneinfo doesn't list them, so they are searched for."""
    clock, found = clock_of(zone), []
    start, before = _FIRST, _offset(clock, _FIRST)
    while start < _LAST and zone != "UTC":
        if (after := _offset(clock, start + _STEP)) != before:
            seconds = range(_STEP // _SECOND)
            at = bisect_right(seconds, False, key=lambda n: _offset(clock, start + n * _SECOND) != before)
            found.append(start + at * _SECOND)
        start, before = start + _STEP, after
    return found


def _offset(clock: tzinfo, moment: datetime) -> timedelta:
    return moment.astimezone(clock).utcoffset() or timedelta()
