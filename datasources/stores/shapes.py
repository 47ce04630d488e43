"""The fields of documents that have no declared schema, inferred from a sample."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from datasources.stores.protocol import Rows
from workspace.common.text import shorten, storable

SAMPLE_SIZE = 200
MAX_FIELDS = 200
MAX_DEPTH = 5
ITEMS_PER_ARRAY = 20
#: The type of an object whose keys are data, such as ids; and what stands for those keys in a path.
MAP, ANY_KEY = "map", "<key>"

#: A key that is data even where there is only one: an ObjectId, a digest, a UUID, a date or an address.
_SURELY_DATA = re.compile(
    r"[0-9a-f]{24,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d(-\d\d.*)?|\d{5,}|[^@\s]+@[^@\s]+",
    re.IGNORECASE,
)
#: Beyond these counts, an object's keys that are numbers, or that few objects share, are data too.
_MOST_NUMBERED_FIELDS, _MOST_RARE_FIELDS = 12, 50

_TYPE_NAMES = {
    "str": "string",
    "float": "double",
    "Int64": "int",
    "datetime": "date",
    "Decimal128": "decimal",
    "ObjectId": "objectId",
}

Document = Mapping[str, Any]


def shape_of(documents: Iterable[Document], most: int = MAX_FIELDS) -> Rows:
    """A row for each dotted path, with its types. No value is kept. The deepest paths are the first to be cut."""
    fields = list(_fields(list(documents), "", 0))
    kept = sorted(sorted(range(len(fields)), key=lambda position: fields[position][0])[:most])
    return Rows(["field", "type"], [list(fields[position][1:]) for position in kept], len(fields) > most)


def values_at(value: Any, path: list[str]) -> Any:
    """What a document holds at a path, or None. A path that meets an array gives one flat list."""
    if isinstance(value, list):
        found = (values_at(item, path) for item in value)
        return [each for item in found for each in (item if isinstance(item, list) else [item])]
    if not path:
        return value
    return values_at(value.get(path[0]), path[1:]) if isinstance(value, dict) else None


def _type_of(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, Mapping | list):
        return "array" if isinstance(value, list) else "object"
    name = type(value).__name__
    return _TYPE_NAMES.get(name) or name.lower()


def _fields(objects: list[Document], prefix: str, depth: int) -> Iterator[tuple[int, str, str]]:
    """The depth, path and types of all that is inside the objects found at one path."""
    data_keys = _data_keys(objects, depth)
    values: dict[str, list[Any]] = defaultdict(list)
    for each in objects:
        for key, value in each.items():
            values[ANY_KEY if key in data_keys else shorten(storable(key), 80)].append(value)
    for name, found in values.items():
        items = [
            (item, "[]" if isinstance(value, list) else "")
            for value in found
            for item in (value[:ITEMS_PER_ARRAY] if isinstance(value, list) else [value])
        ]
        inner = [item for item, _ in items if isinstance(item, Mapping)]
        object_type = MAP if _data_keys(inner, depth + 1) else "object"
        types = {(object_type if isinstance(item, Mapping) else _type_of(item)) + end for item, end in items}
        types |= {"array" for value in found if isinstance(value, list) and not value}
        yield depth, prefix + name, " or ".join(sorted(types - {"null", "array"} or types))
        if depth < MAX_DEPTH:
            yield from _fields(inner, f"{prefix}{name}.", depth + 1)


def _data_keys(objects: list[Document], depth: int) -> set[str]:
    counts = Counter(key for each in objects for key in each)
    found = {key for key in counts if _SURELY_DATA.fullmatch(key)}
    numbered = {key for key in counts if key.isdigit()}
    if len(numbered) > _MOST_NUMBERED_FIELDS:
        found |= numbered
    # At the top, many rare keys are more likely the fields of many kinds of document.
    rare = {key for key, count in counts.items() if count * 10 <= len(objects)} - found
    return found | rare if depth and len(rare) > _MOST_RARE_FIELDS else found
