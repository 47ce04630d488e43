"""MongoDB's documents as a table. They arrive undecoded, so that what is too large never becomes objects."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import Any

import bson
from bson.codec_options import CodecOptions, DatetimeConversion

from datasources.stores.errors import QueryFailed
from datasources.stores.mongo.extended_json import plain, without_dbrefs
from datasources.stores.protocol import Limits, Rows, Sink
from datasources.stores.shapes import shape_of
from datasources.stores.values import take, to_json

READING: CodecOptions[dict[str, Any]] = CodecOptions(
    tz_aware=True,
    uuid_representation=bson.UuidRepresentation.STANDARD,
    datetime_conversion=DatetimeConversion.DATETIME_AUTO,
    unicode_decode_error_handler="replace",
)
MAX_COLUMNS = 1000
#: Objects and arrays inside a result's cells. Each takes up to 200 bytes of memory, and as few as 2 of JSON.
MAX_CONTAINERS = 150_000


def sample(found: Iterable[bytes], limits: Limits) -> Rows:
    return shape_of(without_dbrefs(bson.decode(raw, READING)) for raw in found if _may_decode(raw, limits))


def tabulate(found: Iterable[bytes], limits: Limits, zone: tzinfo) -> Rows:
    overflowed = False

    def leading() -> Iterator[dict[str, Any]]:
        nonlocal overflowed
        containers = 0
        for raw in found:
            if overflowed := not _may_decode(raw, limits):
                return
            document = to_json(plain(bson.decode(raw, READING), zone))
            containers += _containers_in(document)
            if overflowed := containers > MAX_CONTAINERS:
                return
            yield document

    documents, truncated = take(leading(), limits)
    if overflowed and not documents:
        raise QueryFailed(
            f"The first row alone is larger than a result may be: {limits.bytes:,} bytes, with "
            f"{MAX_CONTAINERS:,} objects and arrays. Choose fewer fields with $project, or shorten with $slice."
        )
    columns = list(dict.fromkeys(field for document in documents for field in document))
    if len(columns) > MAX_COLUMNS:
        raise QueryFailed(
            f"The documents have more than {MAX_COLUMNS:,} different fields. Choose some with $project."
        )
    rows, too_wide = take(([document.get(field) for field in columns] for document in documents), limits)
    return Rows(columns, rows, overflowed or truncated or too_wide)


def pour(found: Iterable[bytes], limits: Limits, zone: tzinfo, into: Sink) -> bool:
    for count, raw in enumerate(found):
        if count == limits.rows or not _may_decode(raw, limits):
            return True
        document = to_json(plain(bson.decode(raw, READING), zone))
        if not into.add(list(document), list(document.values())):
            return True
    return False


def _may_decode(raw: bytes, limits: Limits) -> bool:
    # Each object starts with the byte 3, and each array with 4. Other values hold those too, hence the margin.
    return len(raw) <= limits.bytes and raw.count(3) + raw.count(4) <= MAX_CONTAINERS * 3 // 2


def _containers_in(value: dict[str, Any] | list[Any]) -> int:
    items = value.values() if isinstance(value, dict) else value
    return sum(1 + _containers_in(item) for item in items if isinstance(item, dict | list))
