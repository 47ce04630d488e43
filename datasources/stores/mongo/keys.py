"""One id in the several types that applications store it in: an ObjectId or its text, and so on."""

import json
import re
from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from bson import Binary, Decimal128, ObjectId, UuidRepresentation, json_util

from datasources.stores.errors import Refused
from datasources.stores.mongo import extended_json

# Not null, which matches a missing field; not a pattern or an array, which match more than themselves.
_IDENTIFIERS = (ObjectId, str, int, float, Decimal128, UUID, bytes, datetime)
_OBJECT_ID = re.compile(r"[0-9a-f]{24}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_DIGITS = re.compile(r"0|-?[1-9][0-9]{0,18}")
_LEGACY_UUID = 3

#: The orders in which older drivers wrote a UUID's bytes, by their names in a URL's `uuidRepresentation`.
BYTE_ORDERS = {
    "pythonLegacy": UuidRepresentation.PYTHON_LEGACY,
    "javaLegacy": UuidRepresentation.JAVA_LEGACY,
    "csharpLegacy": UuidRepresentation.CSHARP_LEGACY,
}
PLAIN_ORDER = UuidRepresentation.PYTHON_LEGACY


def decode_key(key: Any) -> Any:
    try:
        value = extended_json.decode(key)
    except Refused as error:
        raise ValueError(str(error)) from None
    if not is_identifier(value):
        raise ValueError('a key in MongoDB is text, a number, {$oid: "…"} or {$uuid: "…"}')
    return value


def is_identifier(value: Any) -> bool:
    return isinstance(value, _IDENTIFIERS) and not isinstance(value, bool)


def as_text(value: Any, byte_order: int = PLAIN_ORDER) -> str:
    """The same for every type that one id may be stored in."""
    if _is_legacy_uuid(value):
        value = value.as_uuid(byte_order)
    if isinstance(value, str):
        return value.lower() if _UUID.fullmatch(value) else value
    if isinstance(value, ObjectId | UUID):
        return str(value)
    if type_name(value) == "number":
        number = value.to_decimal() if isinstance(value, Decimal128) else value
        with suppress(ArithmeticError, ValueError):
            if number == int(number):
                return str(int(number))
    return json_util.dumps(value, json_options=extended_json.AS_READ)


def from_text(text: str, byte_order: int = PLAIN_ORDER) -> list[Any]:
    """Every value for which `as_text` gives this."""
    if _OBJECT_ID.fullmatch(text):
        return [text, ObjectId(text)]
    if _UUID.fullmatch(text):
        return [text.lower(), text.upper(), UUID(text), Binary.from_uuid(UUID(text), byte_order)]
    if number := _whole_number(text):
        return [text, *number]
    with suppress(ValueError, Refused, RecursionError):
        other = extended_json.decode(json.loads(text))
        if isinstance(other, bool | float | datetime | bytes | Decimal128) and as_text(other) == text:
            return [text, other]
    return [text]


def in_other_types(value: Any, byte_order: int) -> list[Any]:
    spellings = from_text(as_text(value, byte_order), byte_order)
    return [each for each in spellings if is_identifier(each) and type_name(each) != type_name(value)]


def reordered(value: Any, byte_order: int, other_order: int) -> list[Binary]:
    """A UUID as a driver with the other byte order wrote it. Empty for any other id."""
    text = as_text(value, byte_order)
    is_other = other_order != byte_order and _UUID.fullmatch(text)
    return [Binary.from_uuid(UUID(text), other_order)] if is_other else []


def type_name(value: Any) -> str:
    if _is_legacy_uuid(value):
        return "UUID of subtype 3"
    names: list[tuple[Any, str]] = [
        (bool, "boolean"),
        (int | float | Decimal128, "number"),
        (str, "string"),
        (ObjectId, "ObjectId"),
        (UUID, "UUID of subtype 4"),
        (bytes, "binary"),
        (datetime, "date"),
        (list, "array"),
    ]
    return next((name for kinds, name in names if isinstance(value, kinds)), "object")


def of_the_same_type(value: Any) -> dict[str, Any]:
    """A condition on a field."""
    if isinstance(value, UUID) or _is_legacy_uuid(value):
        # Binary data is ordered by length, then subtype, then content.
        subtype = 4 if isinstance(value, UUID) else _LEGACY_UUID
        return {"$gte": Binary(bytes(16), subtype), "$lte": Binary(b"\xff" * 16, subtype)}
    name = type_name(value)
    return {"$type": {"ObjectId": "objectId", "binary": "binData"}.get(name, name)}


def _is_legacy_uuid(value: Any) -> bool:
    return isinstance(value, Binary) and value.subtype == _LEGACY_UUID and len(value) == 16


def _whole_number(text: str) -> list[int]:
    return [int(text)] if _DIGITS.fullmatch(text) and abs(int(text)) < 2**63 else []
