"""Queries that are JSON objects, and the wording that their guards share."""

import difflib
import json
from collections.abc import Collection, Iterable
from typing import Any

from datasources.stores.errors import Refused
from workspace.common.text import shorten, storable

MAX_CHARS = 200_000
MAX_DEPTH = 64


def parse_object(query: Any, keys: Collection[str], example: str) -> dict[str, Any]:
    """The query as a bounded object with only these keys. It may arrive as JSON text."""
    if isinstance(query, str):
        _check_size(query)
        try:
            query = json.loads(query)
        except RecursionError:
            raise _too_deep() from None
        except ValueError as error:
            raise Refused(f"The query is not JSON ({error}). Send an object such as {example}") from None
    if not isinstance(query, dict):
        raise Refused(f"The query must be an object such as {example}")
    level: list[Any] = [query]
    for _ in range(MAX_DEPTH):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
    if level:
        raise _too_deep()
    _check_size(text := json.dumps(query, ensure_ascii=False))
    if text != storable(text):
        raise Refused("The query holds half of a surrogate pair. Remove it.")
    for key in query.keys() - set(keys):
        raise Refused(f"Unknown key {quoted(key)}. A query has only {', '.join(keys)}, as in {example}")
    return query


def quoted(name: object) -> str:
    return f"`{shorten(storable(str(name)), 80)}`"


def nearest(name: object, known: Iterable[str], what: str) -> str:
    """A sentence that offers visible names: all of a few, or the closest of many."""
    names = sorted(known)
    if len(names) > 12:
        names = difflib.get_close_matches(str(name)[:80], names, n=5, cutoff=0)
        return f"The nearest {what}: {', '.join(names)}."
    return f"{what.capitalize()}: {', '.join(names) or 'none'}."


def _check_size(text: str) -> None:
    if len(text) > MAX_CHARS:
        raise Refused(f"The query is longer than {MAX_CHARS:,} characters. Write a shorter one.")


def _too_deep() -> Refused:
    return Refused(f"The query is nested more than {MAX_DEPTH} levels deep. Flatten it.")
