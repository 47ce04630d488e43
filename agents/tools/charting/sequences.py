"""The places that a sequence of times or periods skips, where a line must show a gap."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

#: As in 2026-03, 202603, 2026-W09 and 2026-Q1. 2008-09 may be a month, a week or a fiscal year, so none is reworded.
PERIOD = re.compile(r"(?P<year>(?:19|20)\d\d)(?P<joint>[-/ ]?[WQM]?)(?P<part>(?<=Q)[1-4]|[0-9]{2})")
#: Of periods that are missing, in all.
MAX_SKIPPED = 1000


def skipped_periods(labels: Sequence[str]) -> list[str]:
    """Among these, which are in order. Each is written as its neighbours are."""
    matches = [match for label in labels if (match := PERIOD.fullmatch(label))]
    places = [(int(match["year"]), int(match["part"])) for match in matches]
    joint, width = matches[0]["joint"], len(matches[0]["part"])
    if all(part == (year + 1) % 100 for year, part in places) and len({year for year, _ in places}) > 1:
        years = range(places[0][0], places[-1][0])
        return [label for year in years if (label := f"{year}{joint}{(year + 1) % 100:02}") not in labels]
    most = max(part for _, part in places)
    last = 4 if "Q" in joint else 52 if "W" in joint or most > 12 else 12
    if not any(after == (year, part + 1) for (year, part), after in pairwise(places)):
        return []
    every = (
        (year, part)
        for year in range(places[0][0], places[-1][0] + 1)
        for part in range(1, last + 1)
        if places[0] < (year, part) < places[-1]
    )
    missing = sorted(set(every).difference(places))[:MAX_SKIPPED]
    return [f"{year}{joint}{part:0{width}}" for year, part in missing]


def skipped_moments(moments: Sequence[datetime]) -> list[datetime]:
    """One in each gap of these, which are in order. None unless they keep to a step, as days or months do."""
    daily = _at_one_time_of_day(moments)
    if daily and _are_monthly(moments):
        places = [moment.year * 12.0 + moment.month for moment in moments]
    elif daily:
        places = [moment.toordinal() for moment in moments]
    else:
        places = [moment.timestamp() for moment in moments]
    return [moments[at] + (moments[at + 1] - moments[at]) / 2 for at in _before_gaps(places)]


def skipped_years(numbers: Sequence[float]) -> list[float]:
    return [numbers[at] + 1 for at in _before_gaps(numbers)] if are_years(numbers) else []


def are_years(numbers: Sequence[float]) -> bool:
    return all(number.is_integer() and 1900 <= number <= 2100 for number in numbers)


def _are_monthly(days: Sequence[datetime]) -> bool:
    return len({day.day for day in days}) == 1 or all((day + timedelta(days=1)).day == 1 for day in days)


def _at_one_time_of_day(moments: Sequence[datetime]) -> bool:
    return len({moment.time() for moment in moments}) == 1 and len({each.date() for each in moments}) == len(
        moments
    )


def _before_gaps(places: Sequence[float]) -> list[int]:
    if not (steps := [after - before for before, after in pairwise(places)]):
        return []
    step = min(steps)
    if Counter(steps)[step] * 3 < len(steps) or any(each % step for each in steps):
        return []  # Events that come when they like have nothing missing between them.
    return [at for at, each in enumerate(steps) if each > step]
