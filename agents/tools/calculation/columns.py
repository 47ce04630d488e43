"""Chooses the DuckDB type that holds a stored column without losing a digit."""

import json
import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from workspace.common.durations import parts_of

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_TIME = re.compile(
    r"\d{4}-\d\d-\d\d(?P<clock>[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?P<zone>Z|[+-]\d\d:\d\d)?)?"
)
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_DECIMAL_DIGITS = 38


def typed(cells: list[Any]) -> tuple[str, list[str | None]]:
    """The type, and the cells as text that casts to it."""
    present = [cell for cell in cells if cell is not None]
    if any(isinstance(cell, dict | list) for cell in present):
        return "JSON", [None if cell is None else json.dumps(cell, ensure_ascii=False) for cell in cells]
    texts = [None if cell is None else _text(cell) for cell in cells]
    if present and all(isinstance(cell, bool) for cell in present):
        return "BOOLEAN", texts
    values = {text for text in texts if text is not None}
    if values and all(parts_of(value) is not None for value in values):
        return "INTERVAL", [None if text is None else _interval(text) for text in texts]
    floats = any(isinstance(cell, float) for cell in present)
    return _number_type(values, floats) or _time_type(values) or "VARCHAR", texts


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return format(Decimal(repr(cell)), "f")
    return cell if isinstance(cell, str) else json.dumps(cell)


def _interval(duration: str) -> str:
    return (
        " ".join(f"{amount:f} {unit}" for unit, amount in (parts_of(duration) or {}).items()) or "0 seconds"
    )


def _number_type(values: set[str], floats: bool) -> str | None:
    finite = values.difference(_NOT_FINITE)
    if not values:
        # Nulls alone: this type can be summed, and casts to text where a join needs that.
        return "INTEGER"
    if not all(map(_NUMBER.fullmatch, finite)):
        return None
    parts = [value.lstrip("-").partition(".") for value in finite]
    whole = max((len(part[0]) for part in parts), default=0)
    scale = max((len(part[2]) for part in parts), default=0)
    if finite != values or whole + scale > _DECIMAL_DIGITS or (floats and scale > 8):
        exact = all(Decimal(repr(float(value))) == Decimal(value) for value in finite)
        return "DOUBLE" if exact else None
    if scale:
        return f"DECIMAL({_DECIMAL_DIGITS}, {scale})"
    return "BIGINT" if whole <= 18 else "HUGEINT"


def _time_type(values: set[str]) -> str | None:
    kind = "DATE"
    for value in values:
        if not (match := _TIME.fullmatch(value)):
            return None
        try:
            datetime.fromisoformat(value)
        except ValueError:
            return None
        if match["zone"] or (match["clock"] and kind == "DATE"):
            kind = "TIMESTAMPTZ" if match["zone"] else "TIMESTAMP"
    return kind
