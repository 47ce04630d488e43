"""ISO 8601 durations, which is how a result stores an interval."""

import re
from datetime import timedelta
from decimal import Decimal

DAY = 86_400
#: In the order in which a duration gives them. Years and months are as long as PostgreSQL's `epoch` counts them.
UNIT_SECONDS = {
    "years": 31_557_600,
    "months": 30 * DAY,
    "days": DAY,
    "hours": 3600,
    "minutes": 60,
    "seconds": 1,
}
_AMOUNT = r"(-?\d{1,12}(?:\.\d{1,9})?)"
_ISO = re.compile(
    rf"P(?=.)(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}D)?(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
)


def parts_of(cell: object) -> dict[str, Decimal] | None:
    """By unit, without those that are zero. None for anything but a duration."""
    if not (isinstance(cell, str) and (match := _ISO.fullmatch(cell))):
        return None
    amounts = zip(UNIT_SECONDS, map(Decimal, match.groups("0")), strict=True)
    return {unit: amount for unit, amount in amounts if amount}


def seconds_in(cell: object) -> Decimal | None:
    if (parts := parts_of(cell)) is None:
        return None
    return sum((amount * UNIT_SECONDS[unit] for unit, amount in parts.items()), Decimal(0))


def seconds_of(span: timedelta) -> Decimal:
    return Decimal(span // timedelta(microseconds=1)).scaleb(-6)


def span_of(seconds: Decimal) -> timedelta:
    return timedelta(microseconds=round(seconds.scaleb(6)))


def as_iso(span: timedelta) -> str:
    """Each part of a negative one has its own sign, as in a store's."""
    sign, span = "-" * (span.days < 0), abs(span)
    minutes, seconds = divmod(seconds_of(span - timedelta(span.days)), 60)
    clock = zip((*divmod(minutes, 60), seconds), "HMS", strict=True)
    time = "".join(f"{sign}{amount.normalize():f}{unit}" for amount, unit in clock if amount)
    return "P" + f"{sign}{span.days}D" * bool(span.days) + f"T{time}" * bool(time) if span else "PT0S"
