"""Milvus's rows and hits as a table of the fields that were asked for, whatever else it sent."""

from collections.abc import Sequence
from typing import Any

from datasources.stores.milvus.guard import MAX_FIELDS, Request
from datasources.stores.milvus.schema import DYNAMIC
from datasources.stores.protocol import Limits, Rows
from datasources.stores.values import take, to_json
from workspace.common.text import storable


def tabulate(request: Request, found: list[Any], limits: Limits, truncated: bool) -> Rows:
    schema, is_search = request.schema, request.target is not None
    primary = schema.primary.name
    records = [{**hit["entity"], primary: hit.id} for hit in found] if is_search else found
    columns = [name for name in request.fields if name != DYNAMIC]
    if DYNAMIC in request.fields:
        taken = {*columns, *(field.name for field in schema.fields), DYNAMIC}
        dynamic = sorted(filter(schema.shows, {name for record in records for name in record} - taken))
        columns += dynamic[:MAX_FIELDS]
        truncated |= len(dynamic) > MAX_FIELDS
    hidden = {name: schema.hidden_inside(name) for name in columns}
    cells = (
        [to_json(_without(plain(record.get(name)), hidden[name])) for name in columns]
        + ([to_json(hit.distance)] if is_search else [])
        for record, hit in zip(records, found, strict=True)
    )
    rows, too_large = take(cells, limits)
    score = ["_distance" if "distance" in columns else "distance"] if is_search else []
    return Rows([*map(storable, columns), *score], rows, truncated or too_large)


def _without(value: Any, paths: list[list[str]]) -> Any:
    if paths and isinstance(value, list):
        return [_without(item, paths) for item in value]
    if not (paths and isinstance(value, dict)):
        return value
    return {
        key: _without(item, [inside for first, *inside in paths if first == key])
        for key, item in value.items()
        if [key] not in paths
    }


def plain(value: Any) -> Any:
    """pymilvus gives arrays as protobuf containers, and some numbers as NumPy's."""
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
