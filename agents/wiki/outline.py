"""What every briefing needs to know of a reader's pages. It is read again only when one of them changes."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass

from django.db.models import Q, Sum
from django.db.models.functions import Length

from agents.wiki.excerpts import Chunks, Excerpt, chunks_of, excerpts_from
from agents.wiki.glossary import glossary_of
from workspace.knowledge.models import Page
from workspace.knowledge.ranking import Hit
from workspace.knowledge.reading import Reader
from workspace.knowledge.versions import KeptUntilChanged

#: A schema up to this size is kept in memory.
SMALL_CHARS = 16_000
_WRAPPING_CHARS = 60


@dataclass(frozen=True)
class Outline:
    #: By source.
    tables: dict[str, list[str]]
    #: The paths of the tables that have no sample yet, and of those among them whose fields are unknown.
    unsampled: set[str]
    unopened: set[str]
    has_documents: bool
    glossary: list[Excerpt]
    schema_chars: int
    _hits: list[Hit]
    _chunks: Chunks

    def all_tables(self, limit: float, room: float, held: Container[str] = ()) -> list[Excerpt] | None:
        """A small schema is cheaper to give once, whole and cached, than to choose from at each turn."""
        if self.schema_chars > min(limit, SMALL_CHARS):
            return None
        return excerpts_from(self._chunks, self._hits, room, held, whole=True)


def _read(reader: Reader) -> Outline:
    tables: dict[str, list[str]] = defaultdict(list)
    catalog = reader.pages.filter(layer=Page.Layer.CATALOG)
    for source, table in catalog.order_by("table").values_list("source", "table"):
        tables[source].append(table)
    sampled = reader.pages.filter(layer=Page.Layer.SAMPLE).values("path")
    waiting = catalog.exclude(Q(plan={}) | Q(path__in=sampled))
    is_open = dict(waiting.values_list("path", "plan__is_open"))
    pages = reader.pages.exclude(table="").values_list("path", "source", "table")
    sized = list(
        pages.annotate(size=Sum(Length("text"))).order_by("path")[: SMALL_CHARS // _WRAPPING_CHARS + 1]
    )
    chars = sum(size + _WRAPPING_CHARS for *_, size in sized)
    hits = [Hit(path, source, table) for path, source, table, _ in sized] if chars <= SMALL_CHARS else []
    has_documents = reader.pages.filter(table="").exists()
    return Outline(
        dict(tables),
        set(is_open),
        {path for path in is_open if is_open[path]},
        has_documents,
        glossary_of(reader) if has_documents else [],
        chars,
        hits,
        chunks_of(reader, hits),
    )


outline_of = KeptUntilChanged(_read, readers=256)
