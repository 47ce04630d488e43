"""Keeps chunks embedded with the model that the settings name, and embeds questions within a time limit."""

import json
import threading
from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache
from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet

from workspace.knowledge.embedding import Embed, EmbeddingError, Vector, embed
from workspace.knowledge.models import Chunk, Embedding

BATCH = 128
NO_MODEL = "none"
_pool = ThreadPoolExecutor(8, thread_name_prefix="descant-embedding")
_pgvector_seen = False
_lock = threading.Lock()
#: By model and text.
_kept: LRUCache[tuple[str, str], Sequence[float]] = LRUCache(10_000)

_SAVE = f"""
    INSERT INTO {Embedding._meta.db_table} (chunk_id, page_id, model, vector, is_name) VALUES (%s, %s, %s, %s, %s)
    ON CONFLICT (chunk_id) DO UPDATE SET model = excluded.model, vector = excluded.vector
"""


def model_name() -> str:
    """Raises EmbeddingError where search can't use vectors at all."""
    global _pgvector_seen
    if settings.DESCANT_EMBEDDING_MODEL.lower() == NO_MODEL:
        raise EmbeddingError(f"DESCANT_EMBEDDING_MODEL is `{NO_MODEL}`.")
    if not _pgvector_seen:
        with connection.cursor() as cursor:
            cursor.execute("SELECT to_regtype('vector') IS NOT NULL")
            if not (_pgvector_seen := cursor.fetchone()[0]):
                raise EmbeddingError(
                    "Descant's own PostgreSQL database lacks the extension `vector` (pgvector)."
                )
    name: str = settings.DESCANT_EMBEDDING_MODEL
    return name


def embed_within(seconds: float, texts: Sequence[str]) -> list[Vector]:
    """A model that is still loading goes on loading, for the next caller."""
    return _within(seconds, embed, model_name(), texts)


def embed_kept(seconds: float, texts: Sequence[str]) -> list[Vector]:
    """As `embed_within`, for texts that come again and again. Those that finish too late are still kept."""
    model = model_name()
    with _lock:
        known = {text: vector for text in texts if (vector := _kept.get((model, text)))}
    if new := [text for text in dict.fromkeys(texts) if text not in known]:
        known |= zip(new, _within(seconds, _embed_and_keep, model, new), strict=True)
    return [list(known[text]) for text in texts]


def _embed_and_keep(model: str, texts: Sequence[str]) -> list[Vector]:
    compact = [array("f", vector) for vector in embed(model, texts)]
    with _lock:
        _kept.update({(model, text): vector for text, vector in zip(texts, compact, strict=True)})
    return list(map(list, compact))


def _within(seconds: float, embedder: Embed, model: str, texts: Sequence[str]) -> list[Vector]:
    work = _pool.submit(embedder, model, texts)
    try:
        return work.result(seconds)
    except TimeoutError:
        work.cancel()
        raise EmbeddingError(f"The embedding model {model} is not ready.") from None


def pending() -> QuerySet[Chunk]:
    """New chunks, and those that another model embedded."""
    model = model_name()
    return Chunk.objects.filter(Q(embedded_with__lt=model) | Q(embedded_with__gt=model))


def embed_pending(chunks: QuerySet[Chunk], advance: Callable[[int], object] = lambda done: None) -> int:
    """Safe to run in several processes at once, and to interrupt."""
    model, ids = model_name(), list(chunks.values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        gists = dict(pending().filter(pk__in=batch).values_list("pk", "gist"))
        distinct = list(dict.fromkeys(gists.values()))
        vectors = dict(zip(distinct, embed(model, distinct) if distinct else [], strict=True))
        with transaction.atomic(), connection.cursor() as cursor:
            still_there = Chunk.objects.filter(pk__in=gists).order_by("pk").select_for_update()
            rows = list(still_there.values_list("pk", "page_id", "text"))
            cursor.executemany(
                _SAVE,
                [(pk, page, model, json.dumps(vectors[gists[pk]]), not text) for pk, page, text in rows],
            )
            Chunk.objects.filter(pk__in=gists).update(embedded_with=model)
        advance(len(batch))
    return len(ids)
