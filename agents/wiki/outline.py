"""What every briefing needs to know of a reader's pages. It is read again only when one of them changes."""

import threading
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache
from django.db.models import QuerySet, Sum
from django.db.models.expressions import RawSQL
from django.db.models.functions import Length

from agents.wiki.building import OPEN
from agents.wiki.excerpts import Chunks, Excerpt, chunks_of, excerpts_from
from workspace.compiled import compiled
from workspace.knowledge.models import Page
from workspace.knowledge.ranking import Hit
from workspace.knowledge.reading import Reader

#: A schema up to this size is kept in memory.
SMALL_CHARS = 16_000
_WRAPPING_CHARS = 60


@dataclass(frozen=True)
class Outline:
    #: By source, as are the counts.
    tables: dict[str, list[str]]
    unsampled: Counter[str]
    has_documents: bool
    schema_chars: int
    _hits: list[Hit]
    _chunks: Chunks

    def all_tables(self, limit: float, room: float, held: Container[str] = ()) -> list[Excerpt] | None:
        """A small schema is cheaper to give once, whole and cached, than to choose from at each turn."""
        if self.schema_chars > min(limit, SMALL_CHARS):
            return None
        return excerpts_from(self._chunks, self._hits, room, held, whole=True)


_lock = threading.Lock()
_kept: LRUCache[tuple[Reader, object], Outline] = LRUCache(256)


def outline_of(reader: Reader) -> Outline:
    version = _version.first(reader=reader)
    with _lock:
        if kept := _kept.get((reader, version)):
            return kept
    outline = _read(reader)
    if _version.first(reader=reader) == version:  # Deleting a new page brings the old version back.
        with _lock:
            _kept[reader, version] = outline
    return outline


@compiled
def _version(*, reader: Reader) -> QuerySet[Page, Any]:
    """Any write gives a row a new `xmin` or `ctid`, and a page is saved whenever its chunks are."""
    version = RawSQL("sum(hashtextextended(xmin::text || ctid::text, 0)) OVER ()", [])
    return reader.pages.annotate(version=version).values_list("version")[:1]


def _read(reader: Reader) -> Outline:
    tables: dict[str, list[str]] = defaultdict(list)
    unsampled, has_documents = Counter[str](), False
    for source, table, layer, basis in reader.pages.order_by("table").values_list(
        "source", "table", "layer", "basis"
    ):
        has_documents |= not table
        if layer == Page.Layer.CATALOG:
            tables[source].append(table)
            unsampled[source] += basis == OPEN
        unsampled[source] -= layer == Page.Layer.SAMPLE
    pages = reader.pages.exclude(table="").values_list("path", "source", "table")
    sized = list(
        pages.annotate(size=Sum(Length("text"))).order_by("path")[: SMALL_CHARS // _WRAPPING_CHARS + 1]
    )
    chars = sum(size + _WRAPPING_CHARS for *_, size in sized)
    hits = [Hit(path, source, table) for path, source, table, _ in sized] if chars <= SMALL_CHARS else []
    return Outline(dict(tables), unsampled, has_documents, chars, hits, chunks_of(reader, hits))
