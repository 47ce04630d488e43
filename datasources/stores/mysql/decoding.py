"""Turns what MySQL sends into strict JSON. PyMySQL's own types would fail on some dates, and lose a zone."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from pymysql.constants import FIELD_TYPE

from datasources.stores.mysql.catalog import Kind
from datasources.stores.mysql.terms import Term
from datasources.stores.mysql.zones import clock_of
from datasources.stores.sql.decoding import integer, json_value
from datasources.stores.values import to_json

Decoder = Callable[[bytes], Any]

_INTEGERS = (
    FIELD_TYPE.TINY,
    FIELD_TYPE.SHORT,
    FIELD_TYPE.INT24,
    FIELD_TYPE.LONG,
    FIELD_TYPE.LONGLONG,
    FIELD_TYPE.YEAR,
)
_BYTES = ("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob")


def decoder(type_code: int, term: Term, zone: str) -> Decoder:
    """`term` is what was selected, and `zone` the tenant's."""
    column = term.copied and term.copied.attribute
    if type_code in _INTEGERS:  # A TINYINT(1) too, since it can hold more than 0 and 1.
        return lambda cell: integer(cell.decode())
    if type_code in (FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE):
        return lambda cell: to_json(float(cell))
    if type_code in (FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP, FIELD_TYPE.DATE, FIELD_TYPE.NEWDATE):
        return partial(_time, term.zone, zone)
    if is_nested(type_code, term):
        return _json
    if term.kind == Kind.PACKED_UUID:
        return lambda cell: str(UUID(bytes=cell)) if len(cell) == 16 else _text(cell)
    return to_json if type_code == FIELD_TYPE.GEOMETRY or (column and column.base_type in _BYTES) else _text


def is_nested(type_code: int, term: Term) -> bool:
    """MariaDB sends JSON as text."""
    return type_code == FIELD_TYPE.JSON or term.kind == Kind.JSON


def _text(cell: bytes) -> Any:
    try:
        return to_json(cell.decode())
    except UnicodeDecodeError:
        return to_json(cell)


def _json(cell: bytes) -> Any:
    try:
        return json_value(cell.decode())
    except ValueError:
        return _text(cell)


def _time(stored_zone: str | None, zone: str, cell: bytes) -> str | None:
    text = cell.decode()
    if text.startswith("0000-00-00"):
        return None
    if " " not in text:
        return text
    try:
        time = datetime.fromisoformat(text)
        if stored_zone:
            time = time.replace(tzinfo=clock_of(stored_zone)).astimezone(clock_of(zone))
    except (ValueError, OverflowError):  # A zero month or day, or the very end of the calendar.
        return text.replace(" ", "T")
    return time.isoformat()
