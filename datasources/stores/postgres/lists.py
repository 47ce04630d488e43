"""A list in SQL is one array literal without a type, which PostgreSQL reads as the column that it meets."""

import re
from typing import Any

from pglast import parser

from datasources.stores.errors import Refused
from datasources.stores.lists import PLACEHOLDER, Lookup, Value, as_text
from datasources.stores.postgres.syntax import MAX_QUERY_BYTES, quote_text, scan
from workspace.common.text import storable

_USE = re.compile(
    rf"(?P<operator>(?P<not>\bNOT\s+)?\bIN\s*(?P<open>\(\s*)?)?(?P<quote>'?){PLACEHOLDER.pattern}(?P=quote)(?(open)\s*\))",
    re.IGNORECASE,
)


def filled(query: Any, values_of: Lookup) -> Any:
    if not isinstance(query, str) or storable(query) != query or len(query) > MAX_QUERY_BYTES:
        return query  # The guard says what is wrong with it.
    try:
        starts = {token.start for token in scan(query.encode())}
    except parser.ParseError:
        return query

    def fill(use: re.Match[str]) -> str:
        # Inside a string or a comment, a value's own quotes could end that, and the rest would be read as SQL.
        before = query[: use.start()]
        if len(before.encode()) not in starts or (not use["operator"] and before.rstrip().endswith("'")):
            raise Refused("A list can't be part of a string or a comment. Write it like: id IN {{r1.id}}")
        array = _array(values_of(use["result"].lower(), use["column"]))
        # The space keeps a letter before it from making it an escape string.
        return f" <> ALL({array})" if use["not"] else f" = ANY({array})" if use["operator"] else f" {array}"

    return _USE.sub(fill, query)


def _array(values: list[Value]) -> str:
    escaped = (re.sub(r'["\\]', r"\\\g<0>", as_text(value)) for value in values)
    return quote_text("{" + ",".join(f'"{each}"' for each in escaped) + "}")
