"""Turns PostgreSQL's text output into strict JSON. Python's own types would lose months, BC and infinity."""

import datetime
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from psycopg.postgres import types

from datasources.stores.sql.decoding import integer, json_value
from datasources.stores.values import to_json

Decoder = Callable[[str], Any]

_INTERVAL = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d+):([\d.]+))?"
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def decoder(type_id: int, arrays: Mapping[int, tuple[int, str]], money_scale: int = 2) -> Decoder:
    if type_id in arrays:
        element, delimiter = arrays[type_id]
        return partial(_array, decoder(element, arrays, money_scale), delimiter)
    if type_id == types["money"].oid:
        return partial(_money, money_scale)
    return _DECODERS.get(type_id, str)


def is_nested(type_id: int, arrays: Mapping[int, tuple[int, str]]) -> bool:
    return type_id in arrays or _DECODERS.get(type_id) is json_value


def _money(scale: int, text: str) -> str:
    """The server writes it in its locale, as in -$1,234.50 or (1.234,50 €)."""
    amount = Decimal(re.sub(r"[^0-9]", "", text)).scaleb(-scale)
    return f"{-amount if '-' in text or '(' in text else amount:f}"


def _moment(parse: Callable[[str], datetime.date | datetime.time], text: str) -> str:
    try:
        return parse(text).isoformat()
    except ValueError:
        # infinity, BC, 24:00 and years past 9999.
        return text


def _interval(text: str) -> str:
    if not (match := _INTERVAL.fullmatch(text)):
        return text
    years, months, days, sign, *clock = match.groups()
    date = [f"{int(count)}{unit}" for count, unit in zip((years, months, days), "YMD", strict=True) if count]
    time = [
        f"{sign.strip('+')}{Decimal(count):f}{unit}"
        for count, unit in zip(clock, "HMS", strict=True)
        if count and Decimal(count)
    ]
    return "P" + "".join(date) + ("T" + "".join(time) if time else "") if date or time else "PT0S"


def _array(element: Decoder, delimiter: str, text: str) -> Any:
    token = re.compile(rf'[{{}}]|"(?:[^"\\]++|\\.)*+"|[^{{}}"{re.escape(delimiter)}]+', re.DOTALL)
    open_lists: list[list[Any]] = [[]]
    # Unusual bounds come first, as in [0:1]={a,b}.
    for match in token.finditer(text, text.index("{")):
        item = match[0]
        if item == "{":
            open_lists.append([])
        elif item == "}":
            finished = open_lists.pop()
            open_lists[-1].append(finished)
        elif item[0] == '"':
            open_lists[-1].append(element(_ESCAPE.sub(r"\1", item[1:-1])))
        else:
            open_lists[-1].append(None if item == "NULL" else element(item))
    return open_lists[0][0]


_BY_NAME: dict[str, Decoder] = {
    "bool": lambda text: text == "t",
    "int2 int4 int8 oid": integer,
    "float4 float8": lambda text: to_json(float(text)),
    "json jsonb": json_value,
    "bytea": lambda text: to_json(bytes.fromhex(text[2:])),
    "timestamp timestamptz": partial(_moment, datetime.datetime.fromisoformat),
    "time timetz": partial(_moment, datetime.time.fromisoformat),
    "interval": _interval,
}
_DECODERS = {types[name].oid: decode for names, decode in _BY_NAME.items() for name in names.split()}
