"""Compares keys exactly, and still by index.

Left to itself, MySQL takes 'acme' for 'ACME ', and both '7abc' and '07' for 7.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

from datasources.stores.mysql.catalog import INTEGER_BITS, Attribute, Kind
from datasources.stores.mysql.syntax import quote_text

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,65}")
_NUMBERS = (*INTEGER_BITS, "decimal", "bit")
_BYTES = ("binary", "varbinary")


def can_hold_keys(attribute: Attribute) -> bool:
    """Floats, dates and JSON have no exact text."""
    return attribute.base_type in (*_NUMBERS, *_BYTES) or attribute.kind == Kind.TEXT


def as_held(key: Any, type: str) -> str | None:
    """The key's one spelling in a column of this type, or None if it can't be of that type."""
    base, text = re.split(r"\W", type)[0], str(key)
    if base in _NUMBERS:
        return str(int(text)) if _WHOLE_NUMBER.fullmatch(text) else None
    if base == "uuid" or type == "binary(16)":
        with suppress(ValueError):
            return str(UUID(text))
        return None
    return text


def fits(key: Any, type: str) -> bool:
    if (held := as_held(key, type)) is None:
        return False
    if not (bits := INTEGER_BITS.get(re.split(r"\W", type)[0])):
        return True
    lowest = 0 if "unsigned" in type else -(2 ** (bits - 1))
    return lowest <= int(held) < lowest + 2**bits


def as_compared(key: Any, types: Iterable[str]) -> str:
    """The same for any two keys that a column of one of these types takes for one."""
    return next(
        (held for type in types if (held := as_held(key, type)) not in (None, str(key))), None
    ) or str(key)


def is_among(column: str, attribute: Attribute, held: list[str]) -> str:
    """`held` come from `as_held`."""
    if not held:
        return "FALSE"
    if attribute.base_type in _NUMBERS:
        return f"{column} IN ({', '.join(held)})"
    if attribute.kind == Kind.PACKED_UUID:
        return f"{column} IN ({', '.join(in_hex(UUID(each).bytes) for each in held)})"
    in_bytes = ", ".join(in_hex(each.encode()) for each in held)
    if attribute.base_type in _BYTES:
        return f"{column} IN ({in_bytes})"
    by_index = f"{column} IN ({', '.join(map(quote_text, held))})"
    return (
        by_index
        if attribute.base_type == "uuid"
        else f"{by_index} AND {exactly(column, attribute, in_bytes)}"
    )


def exactly(column: str, attribute: Attribute, in_bytes: str) -> str:
    return f"{as_bytes(column, attribute)} IN ({in_bytes})"


def as_bytes(column: str, attribute: Attribute) -> str:
    """Its text in UTF-8, to which no collation or padding applies."""
    is_utf8 = (attribute.collation or "").startswith(("utf8", "ascii"))
    return f"CAST({column if is_utf8 else f'CONVERT({column} USING utf8mb4)'} AS BINARY)"


def are_exact(first: Attribute, second: Attribute) -> bool:
    """Whether `=` between two columns is exact as it is."""
    bases = {first.base_type, second.base_type}
    return bases <= set(_NUMBERS) or bases <= set(_BYTES) or bases <= {"uuid"} or bases <= {"date"}


def in_hex(value: bytes) -> str:
    """Not as x'...', which MySQL 8.0 decodes a second time when it carries a constant across a join."""
    return f"UNHEX('{value.hex()}')"
