"""The fields of documents that have no declared schema, inferred from a sample."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from datasources.stores.protocol import Rows
from workspace.text import shorten, storable

SAMPLE_SIZE = 200
MAX_FIELDS = 200
MAX_DEPTH = 5
ITEMS_PER_ARRAY = 20

_TYPE_NAMES = {
    "str": "string",
    "float": "double",
    "Int64": "int",
    "datetime": "date",
    "Decimal128": "decimal",
}


def shape_of(documents: Iterable[Mapping[str, Any]]) -> Rows:
    """A row for each dotted path, with its types. No value is kept."""
    types: dict[str, set[str]] = defaultdict(set)
    for document in documents:
        for path, type in _fields(document, "", 0):
            if path in types or len(types) <= MAX_FIELDS:
                types[path].add(type)
    rows = [[path, " or ".join(sorted(seen - {"null", "array"} or seen))] for path, seen in types.items()]
    return Rows(["field", "type"], rows[:MAX_FIELDS], len(rows) > MAX_FIELDS)


def _fields(document: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    for key, value in document.items():
        path = prefix + shorten(storable(key), 80)
        is_array = isinstance(value, list)
        if is_array and not value:
            yield path, "array"
        for item in value[:ITEMS_PER_ARRAY] if is_array else [value]:
            yield path, _type_of(item) + ("[]" if is_array else "")
            if isinstance(item, Mapping) and depth < MAX_DEPTH:
                yield from _fields(item, f"{path}.", depth + 1)


def _type_of(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, Mapping | list):
        return "array" if isinstance(value, list) else "object"
    name = type(value).__name__
    return _TYPE_NAMES.get(name) or ("objectId" if name == "ObjectId" else name.lower())
