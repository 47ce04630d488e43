"""When a value has crossed its threshold, and when it has recovered. Pure functions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

#: A value has recovered at once when it is this share of the threshold clear of it.
MARGIN = Decimal("0.05")
#: Or when every check for this long has found it on the right side, however narrowly.
STEADY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Watched:
    """One row of a metric, and what is remembered of it between checks."""

    #: Its dimensions' values. Empty without `by`.
    by: list[Any]
    #: A decimal number. None decides nothing.
    value: str | None
    #: It has fired, and has not recovered since.
    fired: bool = False
    #: Since when it has been back on the right side, in Unix time.
    back_since: float | None = None
    #: It has been on the right side in the present period.
    reached: bool = False


@dataclass(frozen=True)
class Threshold:
    number: Decimal
    is_ceiling: bool

    def excess(self, value: str) -> Decimal:
        """Above zero where the value has crossed."""
        return Decimal(value) - self.number if self.is_ceiling else self.number - Decimal(value)


def judged(row: Watched, threshold: Threshold, now: float, *, is_filling: bool) -> Watched:
    """`is_filling`: it is a total whose period began at zero and isn't over, so being low proves nothing yet."""
    if row.value is None:
        return replace(row, back_since=None)
    if (excess := threshold.excess(row.value)) > 0:
        is_early = is_filling and not threshold.is_ceiling and not row.reached
        return replace(row, fired=row.fired or not is_early, back_since=None)
    since = row.back_since or now
    has_recovered = -excess >= MARGIN * abs(threshold.number) or now - since >= STEADY_SECONDS
    fired = row.fired and not has_recovered
    return replace(row, fired=fired, back_since=since if fired else None, reached=True)


def with_values(earlier: Sequence[Watched], read: Sequence[Watched], absent: str | None) -> list[Watched]:
    """The rows just read, each with its memory. One that is no longer returned has the value `absent`."""
    remembered = {repr(row.by): row for row in earlier}
    rows = [replace(remembered.pop(repr(row.by), row), value=row.value) for row in read]
    return rows + [replace(row, value=absent) for row in remembered.values()]


def in_a_new_period(row: Watched, threshold: Threshold) -> Watched:
    """A total starts again from zero, which is a recovery from a ceiling even if no check saw it."""
    return replace(
        row, reached=False, fired=row.fired and not (threshold.is_ceiling and threshold.number >= 0)
    )
