"""Milvus's rows and hits as a table of the fields that were asked for, whatever else it sent."""

from collections.abc import Sequence
from typing import Any

from datasources.stores.milvus.guard import MAX_FIELDS, Request
from datasources.stores.milvus.schema import DYNAMIC
from datasources.stores.protocol import Limits, Rows
from datasources.stores.values import take, to_json
from workspace.text import storable


def tabulate(request: Request, found: list[Any], limits: Limits, truncated: bool) -> Rows:
    schema, is_search = request.schema, request.target is not None
    primary = schema.primary.name
    records = [{**hit["entity"], primary: hit.id} for hit in found] if is_search else found
    columns = [name for name in request.fields if name != DYNAMIC]
    if DYNAMIC in request.fields:
        taken = {*columns, *schema.hidden, *(field.name for field in schema.fields), DYNAMIC}
        dynamic = sorted({name for record in records for name in record} - taken)
        columns += dynamic[:MAX_FIELDS]
        truncated |= len(dynamic) > MAX_FIELDS
    cells = (
        [to_json(plain(record.get(name))) for name in columns]
        + ([to_json(hit.distance)] if is_search else [])
        for record, hit in zip(records, found, strict=True)
    )
    rows, too_large = take(cells, limits)
    score = ["_distance" if "distance" in columns else "distance"] if is_search else []
    return Rows([*map(storable, columns), *score], rows, truncated or too_large)


def plain(value: Any) -> Any:
    """pymilvus gives arrays as protobuf containers, and some numbers as NumPy's."""
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
