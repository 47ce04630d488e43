"""When a schedule is due. Times are compared in UTC, where no hour repeats or goes missing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from workspace.common.errors import Problem
from workspace.common.text import counted, shorten
from workspace.common.zones import zone_named

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_ENDINGS = {"1": "st", "2": "nd", "3": "rd"}
LONGEST_MINUTES = 366 * 24 * 60
YEARS = range(1970, 2200)


@dataclass(frozen=True)
class Timing:
    cron: str
    every_minutes: int | None
    at: datetime | None
    timezone: str

    @classmethod
    def parse(cls, cron: str, every_minutes: int | None, at: str, timezone: str) -> "Timing":
        try:
            zone = zone_named(timezone)
        except ValueError as error:
            raise Problem(str(error)) from None
        if bool(cron) + (every_minutes is not None) + bool(at) != 1:
            raise Problem("Give exactly one of `cron`, `every_minutes` and `at`.")
        if every_minutes is not None and not 0 < every_minutes <= LONGEST_MINUTES:
            raise Problem(f"`every_minutes` is from 1 to {LONGEST_MINUTES:,}.")
        return cls(cron and _checked_cron(cron), every_minutes, moment(at, zone, "at") if at else None, zone)

    def after(self, start: datetime) -> Iterator[datetime]:
        """Its times after `start`. An interval counts from there."""
        start = start.astimezone(UTC)
        if self.at:
            yield from [self.at] * (self.at > start)
        elif self.every_minutes:
            while True:
                yield (start := start + timedelta(minutes=self.every_minutes))
        else:
            times = (
                time.astimezone(UTC) for time in CronSim(self.cron, start.astimezone(ZoneInfo(self.timezone)))
            )
            yield from (time for time in times if time > start)

    def first(self, start: datetime, shortest: timedelta) -> datetime:
        """Raises a Problem if it never comes, or comes too often."""
        if not (times := list(islice(self.after(start), 130))):
            raise Problem(f"That time {'has passed' if self.at else 'never comes'}.")
        if any(later - earlier < shortest for earlier, later in pairwise(times)):
            raise Problem(
                f"Its runs must be at least {counted(int(shortest.total_seconds() // 60), 'minute')} apart."
            )
        return times[0]

    def in_words(self) -> str:
        if self.at:
            return f"Once, on {self.local(self.at)} ({self.timezone})"
        if self.every_minutes:
            return f"Every {counted(self.every_minutes, 'minute')}"
        explained = CronSim(self.cron, datetime.now(UTC)).explain()
        # cronsim writes "31th".
        mended = re.sub(r"\b([2-5][123])th\b", lambda found: found[1] + _ENDINGS[found[1][-1]], explained)
        return f"{mended} ({self.timezone})"

    def local(self, time: datetime) -> str:
        return f"{time.astimezone(ZoneInfo(self.timezone)):%a %Y-%m-%d %H:%M}"

    def iso(self, time: datetime) -> str:
        return time.astimezone(ZoneInfo(self.timezone)).isoformat()


def moment(text: str, zone: str, name: str) -> datetime:
    """Without an offset, it is in this zone."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError as error:
        cause = "" if "isoformat" in str(error) else f" ({error})"
        raise Problem(f"`{name}` must be a real time in ISO 8601, such as 2027-01-31T08:00{cause}.") from None
    if time.year not in YEARS:
        raise Problem(f"`{name}` must be between the years {YEARS[0]} and {YEARS[-1]}.")
    return (time if time.tzinfo else time.replace(tzinfo=ZoneInfo(zone))).astimezone(UTC)


def _checked_cron(text: str) -> str:
    cron = " ".join(_MACROS.get(text.lower(), text).split())
    try:
        if len(cron.split()) != 5 or not cron.isascii() or len(cron) > 200:
            raise CronSimError("It needs five fields: minute, hour, day of month, month and day of week")
        CronSim(cron, datetime.now(UTC))
    except (CronSimError, ValueError) as error:
        never = " That day never comes." if "day-of-month" in str(error) else ""
        raise Problem(f"The cron `{shorten(cron, 80)}` is not valid: {error}.{never}") from None
    return cron
