"""A list in a filter, written in the type of the field that it is compared with."""

import re
from collections.abc import Callable
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.lists import PLACEHOLDER, Lookup, Value, as_number, as_text
from datasources.stores.milvus.guard import EXAMPLE, KEYS
from datasources.stores.milvus.schema import NUMBERS, TEXTS, Schema
from datasources.stores.milvus.tokens import literals
from datasources.stores.objects import parse_object

#: Strings come first, so that nothing inside one is taken for a list.
_USE = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
    rf"|(?P<before>\b(?P<field>\w++)\s++(?:not\s++)?in\s*+)?(?P<open>\[\s*+)?{PLACEHOLDER.pattern}(?(open)\s*\])",
    re.IGNORECASE | re.DOTALL,
)


def filled(query: Any, values_of: Lookup, schema_of: Callable[[Any], Schema]) -> Any:
    given = parse_object(query, KEYS, EXAMPLE)
    if "collection" not in given or not PLACEHOLDER.search(filter := str(given.get("filter"))):
        raise Refused('A list goes in the `filter` of a `collection`, as in "lead in {{r1.id}}".')
    types = {field.name: field.type for field in schema_of(given["collection"]).visible}

    def fill(use: re.Match[str]) -> str:
        if use["string"]:
            if PLACEHOLDER.search(use[0]):
                raise Refused("A list can't be part of a string. Write it like: lead in {{r1.id}}")
            return use[0]
        values = values_of(use["result"].lower(), use["column"])
        return (use["before"] or "") + literals(_as_type(value, types.get(use["field"])) for value in values)

    return given | {"filter": _USE.sub(fill, filter)}


def _as_type(value: Value, type: str | None) -> Value:
    """What can't be of that type stays as it is, for the guard to refuse."""
    if type in TEXTS:
        return as_text(value)
    return number if type in NUMBERS and (number := as_number(value)) is not None else value
