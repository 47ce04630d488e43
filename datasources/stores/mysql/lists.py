"""A list in MySQL is written out in brackets, as text. The guard gives each value its column's type."""

from itertools import accumulate
from typing import Any

from datasources.stores.lists import Lookup, Value
from datasources.stores.mysql.syntax import quote_text, scan
from datasources.stores.sql import lists


def filled(query: Any, values_of: Lookup) -> Any:
    return lists.filled(query, values_of, _token_starts, _written)


def _token_starts(query: str) -> set[int]:
    offsets = list(accumulate((len(character.encode()) for character in query), initial=0))
    return {offsets[token.start] for token in scan(query)}


def _written(operator: str, values: list[Value]) -> str:
    texts = ", ".join(quote_text(str(int(each) if isinstance(each, bool) else each)) for each in values)
    if not operator:
        return texts or "NULL"
    return f"{operator} ({texts or 'SELECT NULL WHERE FALSE'})"
