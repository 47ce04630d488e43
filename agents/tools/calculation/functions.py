"""The operators and functions of `compute`, over exact decimals, dates, durations and columns of them."""

import calendar
import operator
import re
import statistics
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from typing import Any

from agents.tools.calculation.clock import between, local, moved
from workspace.common.durations import UNIT_SECONDS, parts_of, seconds_in, seconds_of, span_of
from workspace.common.errors import Problem
from workspace.common.text import shorten

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DAY = timedelta(days=1)
_MICROSECOND = timedelta(microseconds=1)
_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}


def parse(cell: Any) -> Decimal | date | timedelta | None:
    if cell is None or isinstance(cell, Decimal | date | timedelta):
        return cell
    text = str(int(cell) if isinstance(cell, bool) else cell).strip()
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    if _DATE.fullmatch(text):
        return date.fromisoformat(text)
    if _DATE.match(text):
        return local(datetime.fromisoformat(text))
    if (seconds := seconds_in(text)) is not None:
        return span_of(seconds)
    raise Problem(f"`{shorten(text, 40)}` is neither a finite number nor an ISO date or duration.")


def operate(sign: str, left: Any, right: Any) -> Any:
    has_months = any({"years", "months"} & set(parts_of(side) or ()) for side in (left, right))
    left, right = parse(left), parse(right)
    if has_months and any(isinstance(side, date) for side in (left, right)):
        raise Problem("Months differ in length. Use add_months, or add the duration in `combine`.")
    if left is None or right is None:
        return None
    if isinstance(left, Decimal) and isinstance(right, Decimal):
        if sign in ("/", "//", "%") and not right:
            raise Problem("It divides by zero.")
        return _OPERATORS[sign](left, right)
    if isinstance(left, timedelta) or isinstance(right, timedelta):
        return _with_duration(sign, left, right)
    if isinstance(left, date) and isinstance(right, date) and sign == "-":
        return Decimal(between(right, left) // _MICROSECOND) / (_DAY // _MICROSECOND)
    if isinstance(left, Decimal) and sign == "+":
        left, right = right, left
    if isinstance(left, date) and isinstance(right, Decimal) and sign in ("+", "-"):
        span = int((right * (_DAY // _MICROSECOND)).to_integral_value()) * _MICROSECOND
        return moved(left, span if sign == "+" else -span)
    raise Problem("Dates allow only date - date, and date + or - a number of days.")


def _with_duration(sign: str, left: Any, right: Any) -> Any:
    match left, sign, right:
        case timedelta(), "+" | "-", timedelta():
            return _OPERATORS[sign](left, right)
        case timedelta(), "/", timedelta():
            return operate(sign, seconds_of(left), seconds_of(right))
        case timedelta(), "*" | "/", Decimal():
            return span_of(operate(sign, seconds_of(left), right))
        case date(), "+" | "-", timedelta():
            return moved(left, right if sign == "+" else -right)
        case Decimal(), "-", timedelta() if not left:  # A minus sign.
            return -right
        case (Decimal(), "*", timedelta()) | (timedelta(), "+", date()):
            return _with_duration(sign, right, left)
    raise Problem("A duration is no plain number. Make it one with days(), hours(), minutes() or seconds().")


def _length_in(unit: str, span: timedelta) -> Decimal:
    return (seconds_of(span) / UNIT_SECONDS[unit]).normalize()


def _sum(values: list[Any]) -> Any:
    return sum(values, timedelta() if values and isinstance(values[0], timedelta) else Decimal(0))


def _round(value: Decimal, places: Decimal = Decimal(0)) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-int(places)), ROUND_HALF_UP)


def _add_months(day: date, months: Decimal) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + int(months), 12)
    return day.replace(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


SCALARS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "round": _round,
    "sqrt": lambda value: value.sqrt(),
    "date": lambda value: date(value.year, value.month, value.day),
    "add_months": _add_months,
    **{unit: partial(_length_in, unit) for unit in ("days", "hours", "minutes", "seconds")},
}
AGGREGATES: dict[str, Callable[[list[Any]], Any]] = {
    "sum": _sum,
    "avg": lambda values: _sum(values) / len(values),
    "median": statistics.median,
    "min": min,
    "max": max,
    "count": lambda values: Decimal(len(values)),
}
