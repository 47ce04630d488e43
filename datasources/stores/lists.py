"""A list of values that a query names in place of spelling it out. Each kind of store writes it as data."""

import json
import re
from collections.abc import Callable

PLACEHOLDER = re.compile(r"\{\{ *(?P<result>r[0-9]{1,9})\.(?P<column>[^{}\n]{1,500})\}\}")

Value = str | int | float | bool
#: The distinct values of a result's column, without nulls.
Lookup = Callable[[str, str], list[Value]]

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,18})(\.[0-9]{1,15})?")


def lists_in(query: object) -> int:
    return len(PLACEHOLDER.findall(query if isinstance(query, str) else json.dumps(query)))


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_number(value: Value) -> int | float | None:
    """Results hold decimals and long integers as text. `007` is no number, and neither is what 64 bits can't hold."""
    if not isinstance(value, str):
        return None if isinstance(value, bool) else value
    if not (match := _NUMBER.fullmatch(value)):
        return None
    return float(value) if match[1] else int(value) if abs(int(value)) < 2**63 else None
