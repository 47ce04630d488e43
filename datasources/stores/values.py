"""Turns what drivers return into strict JSON that loses no digit, within a size limit."""

import base64
import datetime
import json
import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, TypeVar

from datasources.stores.errors import QueryFailed
from datasources.stores.protocol import Limits
from workspace.common.text import storable

MAX_DEPTH = 100
_EXACT_IN_JAVASCRIPT = 2**53

Record = TypeVar("Record")


def to_json(value: Any, depth: int = 0) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, int):
        return int(value) if abs(value) <= _EXACT_IN_JAVASCRIPT else str(int(value))
    if isinstance(value, float):
        return value if math.isfinite(value) else str(Decimal(value))
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if depth >= MAX_DEPTH:
        raise QueryFailed(f"A value is nested more than {MAX_DEPTH} levels deep. Select a part of it.")
    if isinstance(value, Mapping):
        return {storable(str(key)): to_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item, depth + 1) for item in value]
    return storable(str(value))


def take(records: Iterable[Record], limits: Limits) -> tuple[list[Record], bool]:
    """The leading JSON records that fit the limits, and whether any were left behind."""
    taken: list[Record] = []
    size = 0
    for record in records:
        size += len(json.dumps(record, ensure_ascii=False).encode())
        if len(taken) == limits.rows or size > limits.bytes:
            if not taken:
                raise row_too_large(limits)
            return taken, True
        taken.append(record)
    return taken, False


def row_too_large(limits: Limits) -> QueryFailed:
    return QueryFailed(
        f"The first row alone is larger than the limit of {limits.bytes:,} bytes for a result. "
        "Select fewer columns, or only the start of long values."
    )
