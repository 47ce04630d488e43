"""A list in SQL is one array literal without a type, which PostgreSQL reads as the column that it meets."""

import re
from typing import Any

from pglast import parser

from datasources.stores.errors import Refused
from datasources.stores.lists import Lookup, Value, as_text
from datasources.stores.postgres.syntax import quote_text, scan
from datasources.stores.sql import lists

_FORMS = {"IN": "= ANY({})", "NOT IN": "<> ALL({})", "": "{}"}


def filled(query: Any, values_of: Lookup) -> Any:
    return lists.filled(
        query, values_of, _token_starts, lambda operator, values: _FORMS[operator].format(_array(values))
    )


def _token_starts(query: str) -> set[int]:
    try:
        return {token.start for token in scan(query.encode())}
    except parser.ParseError as error:
        raise Refused(str(error)) from None


def _array(values: list[Value]) -> str:
    escaped = (re.sub(r'["\\]', r"\\\g<0>", as_text(value)) for value in values)
    return quote_text("{" + ",".join(f'"{each}"' for each in escaped) + "}")
