"""Whether an embedding model gives a collection's stored vectors from its stored text."""

import math
import statistics
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations
from typing import Any

from django.conf import settings

from datasources.stores.errors import QueryFailed
from datasources.stores.milvus.connection import Connection
from datasources.stores.milvus.failures import Forbidden, NotLoaded
from datasources.stores.milvus.guard import vector_fields
from datasources.stores.milvus.results import plain
from datasources.stores.milvus.scanning import scalar_fields
from datasources.stores.milvus.schema import Schema
from workspace.knowledge import embedding
from workspace.runtime.stop import Stop

#: From this cosine up, it is the same model and the same text.
SAME = 0.95
#: Below this, it is another model, or nothing like the stored text was embedded.
UNRELATED = 0.6
ROWS = 5
SECONDS = 10
_TEXTS_PER_ROW = 3
_MAX_CHARS = 4000


def guess_model(connection: Connection, schemas: list[Schema]) -> str | None:
    """Tries the models that Descant itself uses, since any other would have to be downloaded or paid for."""
    for model in dict.fromkeys([embedding.DEFAULT_MODEL, settings.DESCANT_EMBEDDING_MODEL]):
        with suppress(embedding.EmbeddingError):
            scores = likenesses(connection, schemas, model).values()
            # One model serves the whole source, so no collection may speak against it.
            if scores and max(scores) >= SAME and min(scores) >= UNRELATED:
                return model
    return None


def likenesses(connection: Connection, schemas: list[Schema], model: str) -> dict[str, float]:
    """For each collection that has text, and vectors of the model's size. Raises EmbeddingError."""
    found = {}
    for schema in schemas:
        with suppress(Forbidden, NotLoaded, QueryFailed):
            if (score := _likeness(connection, schema, model)) is not None:
                found[schema.name] = score
    return found


def _likeness(connection: Connection, schema: Schema, model: str) -> float | None:
    """The median, over a few rows, of the best cosine that any of a row's texts reaches."""
    stored = {field.dimension: field.name for field in reversed(vector_fields(schema))}
    if not stored or not (field := stored.get(dimension_of(model))):
        return None
    call = connection.caller(SECONDS, Stop())
    rows = call(
        "query", schema.name, filter="", output_fields=[*scalar_fields(schema), field], limit=10 * ROWS
    )
    tried = [(texts, plain(row[field])) for row in rows if row.get(field) and (texts := _candidates(row))]
    best = [
        max(_cosine(vector, made) for made in embedding.embed(model, texts)) for texts, vector in tried[:ROWS]
    ]
    return statistics.median(best) if best else None


def dimension_of(model: str) -> int:
    return len(embedding.embed(model, ["dimension"])[0])


def _candidates(row: dict[str, Any]) -> list[str]:
    """What may have been embedded: one of its longest texts, or two together, as a title and a body are."""
    longest = sorted(set(_texts_in(dict(row))), key=lambda text: (-len(text), text))[:_TEXTS_PER_ROW]
    # Ids and codes have no spaces, and tell nothing. Nor do Chinese and Japanese have spaces.
    if not any(" " in text or not text.isascii() for text in longest):
        return []
    return [text[:_MAX_CHARS] for text in (*longest, *map(" ".join, permutations(longest, 2)))]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for item in value.values():
            yield from _texts_in(item)
    elif isinstance(value, str) and value.strip():
        yield value.strip()


def _cosine(first: list[float], second: list[float]) -> float:
    lengths = math.hypot(*first) * math.hypot(*second)
    return sum(a * b for a, b in zip(first, second, strict=True)) / lengths if lengths else 0.0
