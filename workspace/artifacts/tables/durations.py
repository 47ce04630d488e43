"""The lengths of time that a text may stand for."""

import re
from datetime import timedelta

_CLOCK = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d))?")


def reading(text: str) -> timedelta | None:
    """Of `37:30` or `8:00:00`."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    span = timedelta(hours=int(match[2]), minutes=int(match[3]), seconds=int(match[4] or 0))
    return -span if match[1] else span


def is_time_of_day(span: timedelta) -> bool:
    return timedelta() <= span <= timedelta(days=1)
