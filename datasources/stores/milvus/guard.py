"""Turns a query into a request that names only visible fields. Pure: schemas are handed to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from datasources.stores.errors import Refused
from datasources.stores.milvus.conditions import Condition
from datasources.stores.milvus.filters import rewrite
from datasources.stores.milvus.schema import DYNAMIC, Field, Schema
from datasources.stores.objects import parse_object

EXAMPLE = (
    '{"collection": "articles", "text": "refunds", "filter": "views > 10", "fields": ["title"], "limit": 5}'
)
KEYS = ("collection", "text", "vector", "filter", "fields", "limit")
COUNT = "count(*)"
DEFAULT_NEIGHBOURS = 10
MAX_TEXT_CHARS = 8000
MAX_FIELDS = 1000
_LARGEST_FLOAT32 = 3.4028234e38


@dataclass(frozen=True)
class Request:
    schema: Schema
    #: The query's own filter, rewritten. The tenant's is added when it runs.
    filter: Condition
    #: Never empty, which Milvus would take for all fields.
    fields: tuple[str, ...]
    limit: int | None
    #: What to search near; None for a scalar query.
    target: str | list[float] | None

    @property
    def tables(self) -> frozenset[str]:
        return frozenset({self.schema.name})


def vet(query: Any, schema_of: Callable[[Any], Schema]) -> Request:
    given = {key: value for key, value in parse_object(query, KEYS, EXAMPLE).items() if value is not None}
    if "collection" not in given:
        raise Refused(f"Name the `collection`, as in {EXAMPLE}")
    schema = schema_of(given["collection"])
    target = _target(given, schema)
    fields = _fields(given.get("fields", []), schema)
    if fields == (COUNT,) and target is not None:
        raise Refused("A search can't be counted: it ranks every row. Count with a `filter` alone.")
    if not isinstance(filter := given.get("filter", ""), str):
        raise Refused('`filter` is text, such as "views > 10".')
    limit = given.get("limit", None if target is None else DEFAULT_NEIGHBOURS)
    if limit is not None and (type(limit) is not int or limit < 1):
        raise Refused("`limit` is a whole number, 1 or more.")
    return Request(schema, rewrite(filter, schema), fields, limit, target)


def vector_fields(schema: Schema) -> list[Field]:
    return [field for field in schema.visible if field.type == "float_vector"]


def vector_field(schema: Schema, dimension: int, origin: str) -> str:
    for field in (candidates := vector_fields(schema)):
        if field.dimension == dimension:
            return field.name
    stored = " or ".join(str(field.dimension) for field in candidates)
    raise Refused(f"{origin} has {dimension} dimensions, but the vectors of `{schema.name}` have {stored}.")


def _target(given: dict[str, Any], schema: Schema) -> str | list[float] | None:
    text, vector = given.get("text"), given.get("vector")
    if text is None and vector is None:
        return None
    if text is not None and vector is not None:
        raise Refused("Give `text` or `vector`, not both.")
    if not vector_fields(schema):
        raise Refused(f"`{schema.name}` has no float vectors to search. Use a `filter` alone.")
    if vector is None:
        if not (isinstance(text, str) and text.strip() and len(text) <= MAX_TEXT_CHARS):
            raise Refused(f"`text` is what to search for, in 1 to {MAX_TEXT_CHARS:,} characters.")
        return text
    if not isinstance(vector, list) or not all(
        type(number) in (int, float) and abs(number) <= _LARGEST_FLOAT32 for number in vector
    ):
        raise Refused("`vector` is a list of finite numbers that fit 32-bit floats.")
    vector_field(schema, len(vector), "The vector")
    return [float(number) for number in vector]


def _fields(asked: Any, schema: Schema) -> tuple[str, ...]:
    if not (
        isinstance(asked, list) and len(asked) <= MAX_FIELDS and all(isinstance(name, str) for name in asked)
    ):
        raise Refused(f'`fields` is a list of up to {MAX_FIELDS:,} names, or ["*"], or ["{COUNT}"].')
    if any(name.lower().replace(" ", "") == COUNT for name in asked):
        if len(asked) > 1:
            raise Refused(f"{COUNT} stands alone in `fields`. To count groups, send one filter for each.")
        return (COUNT,)
    names = [field.name for field in schema.visible if field.is_primary]
    for name in asked or ["*"]:
        if name == "*":
            names += [field.name for field in schema.visible if not field.is_vector]
            names += [DYNAMIC] if schema.is_dynamic else []
        elif (field := schema.field(name)).is_vector and field.type != "float_vector":
            raise Refused(f"`{name}` is a {field.type}, which can't be shown. Leave it out.")
        else:
            names.append(name)
    if not names:
        raise Refused(f"`{schema.name}` has no fields to show. Ask for {COUNT}.")
    return tuple(dict.fromkeys(names))
