"""Reads more rows than Milvus returns for one request, on the operator's behalf."""

from collections.abc import Iterator, Sequence
from typing import Any

from datasources.stores.milvus.connection import Call
from datasources.stores.milvus.failures import ReplyTooLarge
from datasources.stores.milvus.results import plain
from datasources.stores.milvus.schema import DYNAMIC, Schema
from datasources.stores.milvus.tenancy import WINDOW
from datasources.stores.milvus.tokens import literal, literals

Row = dict[str, Any]


def scan(call: Call, schema: Schema, fields: Sequence[str], filters: Sequence[str] = ()) -> Iterator[Row]:
    """Every row that passes. Milvus promises no order, so a full reply is split at its middle key."""
    key, window = schema.primary.name, WINDOW
    ranges = [("", "")]
    while ranges:
        above, up_to = ranges[-1]
        try:
            rows = _query(call, schema, fields, [*filters, above, up_to], window)
        except ReplyTooLarge:
            if (window := window // 4) < 4:
                raise
            continue
        ranges.pop()
        if len(rows) < window:
            yield from rows
        else:
            middle = literal(sorted(row[key] for row in rows)[window * 3 // 4 - 1])
            ranges += [(f"({key} > {middle})", up_to), (above, f"({key} <= {middle})")]


def rows_with_keys(call: Call, schema: Schema, fields: Sequence[str], keys: list[Any]) -> list[Row]:
    return list(scan(call, schema, fields, [f"({schema.primary.name} in {literals(keys)})"])) if keys else []


def scalar_fields(schema: Schema) -> list[str]:
    declared = [field.name for field in schema.fields if not field.is_vector]
    return [*declared, DYNAMIC] if schema.is_dynamic else declared


def _query(call: Call, schema: Schema, fields: Sequence[str], filters: list[str], limit: int) -> list[Row]:
    options = {"filter": " and ".join(filter(None, filters)), "limit": limit}
    rows = call("query", schema.name, output_fields=list({schema.primary.name, *fields}), **options)
    return [{name: plain(value) for name, value in row.items()} for row in rows]
