"""When two tenants' keys are one to PostgreSQL, which depends on the types of the columns that hold them."""

import re
from contextlib import suppress
from uuid import UUID

from datasources.stores.postgres.catalog import Attribute
from datasources.stores.postgres.ownership import fits

_NUMBERS = {"int2", "int4", "int8", "numeric"}
_WHOLE_NUMBER = re.compile(r"\s*([+-]?[0-9]{1,100})(\.0*)?\s*")


def can_be(key: str | int, base_type: str) -> bool:
    bits = {"int2": 16, "int4": 32, "int8": 64}.get(base_type)
    return fits(key, base_type) and (not bits or -(2 ** (bits - 1)) <= int(key) < 2 ** (bits - 1))


def as_compared(key: str, columns: list[Attribute] | None = None) -> str:
    """Without `columns`, as the most lenient type would compare it."""

    def is_held_as(*types: str) -> bool:
        return columns is None or any(each.base_type.removeprefix("_") in types for each in columns)

    if is_held_as("uuid"):
        with suppress(ValueError):
            return str(UUID(key))
    if is_held_as(*_NUMBERS) and (number := _WHOLE_NUMBER.fullmatch(key)):
        return str(int(number[1]))
    if is_held_as("bpchar"):
        key = key.rstrip(" ")
    # A column that is not plain may have a collation that ignores case.
    if is_held_as("citext") or not all(each.plain for each in columns or ()):
        key = key.casefold()
    return key
