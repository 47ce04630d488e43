"""Numbers and JSON as a server prints them, turned into strict JSON that loses no digit."""

import json
import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from datasources.stores.errors import QueryFailed
from datasources.stores.values import MAX_DEPTH, to_json

#: Decoded, a small JSON object or array element takes many times the room of its text.
_CONTAINER_BYTES, _ELEMENT_BYTES, _DECODED_BYTES = 300, 50, 40 * 2**20


def integer(text: str) -> int | str:
    return text if len(text) > 20 else to_json(int(text))


def _json_fraction(text: str) -> float | str:
    number = float(text)
    exact = len(text) < 40 and math.isfinite(number) and Decimal(repr(number)) == Decimal(text)
    return number if exact and abs(number) <= 2**53 else text


def json_value(text: str) -> Any:
    try:
        return to_json(json.loads(text, parse_int=integer, parse_float=_json_fraction))
    except RecursionError:
        raise QueryFailed(
            f"A value is nested more than {MAX_DEPTH} levels deep. Select a part of it."
        ) from None
    except ArithmeticError:
        # JSON allows exponents that no number type can hold.
        return text


class DecodingBudget:
    """Keeps a result that is small as text from filling the memory once it is decoded."""

    def __init__(self, result_bytes: int) -> None:
        self._most, self._used = max(_DECODED_BYTES, 5 * result_bytes), 0

    def admits(self, nested_cells: Iterable[bytes | None], *, is_first_row: bool) -> bool:
        for cell in filter(None, nested_cells):
            self._used += _CONTAINER_BYTES * (cell.count(b"{") + cell.count(b"["))
            self._used += _ELEMENT_BYTES * cell.count(b",")
        if self._used > self._most and is_first_row:
            raise QueryFailed("A value in the first row has too many elements. Select a part of it.")
        return self._used <= self._most

    def release(self) -> None:
        """The rows so far are no longer held."""
        self._used = 0
