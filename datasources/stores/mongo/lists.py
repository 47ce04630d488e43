"""A list in a pipeline. Results show several types as text, so each value comes in every type that it may have had."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.lists import PLACEHOLDER, Lookup, Value, as_number, as_text
from datasources.stores.mongo.guard import EXAMPLE
from datasources.stores.objects import parse_object

_WRAPPERS = {
    "$oid": re.compile(r"[0-9a-f]{24}"),
    "$uuid": re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    "$numberDecimal": re.compile(r"-?(?:0|[1-9][0-9]{0,18})\.[0-9]{1,15}"),
}


def filled(query: Any, values_of: Lookup) -> Any:
    def fill(value: Any, in_filter: bool) -> Any:
        if isinstance(value, list):
            return [fill(item, in_filter) for item in value]
        if isinstance(value, dict):
            return {key: member(key, item, in_filter) for key, item in value.items()}
        if not (isinstance(value, str) and PLACEHOLDER.search(value)):
            return value
        if in_filter or (found := listed(value)) is None:
            raise Refused('A list is the whole value of $in or $nin, as in {"lead": {"$in": "{{r1.id}}"}}.')
        return {"$literal": found}  # In an expression, text that starts with $ would name a field.

    def member(key: str, item: Any, in_filter: bool) -> Any:
        if in_filter and key in ("$in", "$nin"):
            only = item[0] if isinstance(item, list) and len(item) == 1 else item
            if (found := listed(only)) is not None:
                return found
        # Below an expression, a key named $match is no stage, and the guard refuses it.
        return fill(item, key == "$match" or (in_filter and key != "$expr"))

    def listed(value: Any) -> list[Any] | None:
        if not (isinstance(value, str) and (match := PLACEHOLDER.fullmatch(value))):
            return None
        return [form for each in values_of(match["result"], match["column"]) for form in _forms(each)]

    return fill(parse_object(query, ("collection", "pipeline"), EXAMPLE), False)


def _forms(value: Value) -> list[Any]:
    if isinstance(value, bool):
        return [value]
    text, number = as_text(value), as_number(value)
    forms: list[Any] = [text, *([] if number is None else [number])]
    forms += [{wrapper: text} for wrapper, shape in _WRAPPERS.items() if shape.fullmatch(text)]
    if text[10:11] == "T":
        with suppress(ValueError):
            forms.append({"$date": datetime.fromisoformat(text).isoformat()})
    return forms
