import difflib
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from workspace.common.text import shorten


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones() if zone != "localtime"}


@cache
def keeps_utc(zone: str) -> bool:
    """Whether its clocks have shown UTC all year round in this century."""
    seasons = ((year, month) for year in range(2000, 2040) for month in (1, 7))
    return not any(datetime(year, month, 1, tzinfo=ZoneInfo(zone)).utcoffset() for year, month in seasons)


def find_zone(text: str) -> str | None:
    """As the time zone database spells it."""
    return _zones().get(text.strip().lower())


def zone_named(text: str) -> str:
    """Raises ValueError, with the nearest name."""
    if zone := find_zone(text):
        return zone
    close = difflib.get_close_matches(text.lower()[:80], _zones(), n=1)
    hint = f" Did you mean `{_zones()[close[0]]}`?" if close else ""
    raise ValueError(f"`{shorten(text, 80)}` is not a time zone such as Europe/London.{hint}")
