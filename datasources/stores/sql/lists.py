"""Finds the places where a query names a list."""

import re
from collections.abc import Callable, Collection
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.lists import PLACEHOLDER, Lookup, Value
from datasources.stores.sql.dialect import query_text

_USE = re.compile(
    rf"(?P<operator>(?P<not>\bNOT\s+)?\bIN\s*(?P<open>\(\s*)?)?(?P<quote>'?){PLACEHOLDER.pattern}(?P=quote)(?(open)\s*\))",
    re.IGNORECASE,
)


def filled(
    query: Any,
    values_of: Lookup,
    token_starts: Callable[[str], Collection[int]],
    write: Callable[[str, list[Value]], str],
) -> Any:
    """`token_starts` gives offsets in bytes, or raises Refused. `write` takes `IN`, `NOT IN` or nothing."""
    try:
        starts = token_starts(query_text(query))
    except Refused:
        return query  # The guard says what is wrong with it.

    def fill(use: re.Match[str]) -> str:
        # Inside a string or a comment, a value's own quotes could end that, and the rest would be read as SQL.
        before = query[: use.start()]
        if len(before.encode()) not in starts or (not use["operator"] and before.rstrip().endswith("'")):
            raise Refused("A list can't be part of a string or a comment. Write it like: id IN {{r1.id}}")
        operator = "NOT IN" if use["not"] else "IN" if use["operator"] else ""
        # The space keeps a letter before it from changing the kind of a string.
        return " " + write(operator, values_of(use["result"].lower(), use["column"]))

    return _USE.sub(fill, query)
