"""The passages of the best pages, within a prompt's room."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from agents.harness.blocks import block
from workspace.common.text import digest
from workspace.knowledge.models import Chunk
from workspace.knowledge.ranking import Hit
from workspace.knowledge.reading import Reader

#: A table's page up to this size is shown whole.
WHOLE_PAGE_CHARS = 2600
BEST_PASSAGES = 2
MORE = "(Part of this page. For the rest, use wiki_grep or wiki_read.)"

#: By path: the id, position and text of each.
Chunks = dict[str, list[tuple[int, int, str]]]


@dataclass(frozen=True)
class Excerpt:
    path: str
    passages: list[str]
    is_whole: bool

    @property
    def holds(self) -> dict[str, str]:
        return {held_as(self.path, text): "" for text in self.passages}

    @property
    def text(self) -> str:
        return "\n".join(self.passages)

    def __str__(self) -> str:
        return block("page", self.text if self.is_whole else f"{self.text}\n{MORE}", path=self.path)


def held_as(path: str, passage: str) -> str:
    return f"page:{digest(path, passage)[:12]}"


def holds_of(shown: Sequence[Excerpt]) -> dict[str, str]:
    return {name: mark for excerpt in shown for name, mark in excerpt.holds.items()}


def excerpts(reader: Reader, hits: Sequence[Hit], room: float, held: Container[str] = ()) -> list[Excerpt]:
    """In the order of the hits, without what is held already."""
    return excerpts_from(chunks_of(reader, hits), hits, room, held)


def chunks_of(reader: Reader, hits: Sequence[Hit]) -> Chunks:
    """Those of the hits that are tables."""
    return {hit.path: [] for hit in hits} | chunks_at(reader, [hit.path for hit in hits if hit.table])


def chunks_at(reader: Reader, paths: Sequence[str]) -> Chunks:
    chunks: Chunks = {path: [] for path in paths}
    rows = Chunk.objects.filter(page__in=reader.pages.filter(path__in=paths)).exclude(text="")
    rows = rows.order_by("page__layer", "page_id", "position")
    for path, pk, position, text in rows.values_list("page__path", "pk", "position", "text") if paths else ():
        chunks[path].append((pk, position, text))
    return chunks


def excerpts_from(
    chunks: Chunks, hits: Sequence[Hit], room: float, held: Container[str], whole: bool = False
) -> list[Excerpt]:
    chosen = []
    for hit in hits:
        best = {match.chunk_id: match.text for match in hit.passages[:BEST_PASSAGES]}
        everything = chunks[hit.path]
        is_whole = bool(hit.table) and (
            whole or sum(len(text) for *_, text in everything) <= WHOLE_PAGE_CHARS
        )
        wanted = [text for pk, position, text in everything if is_whole or not position or pk in best]
        if not hit.table:
            wanted = [best[pk] for pk in sorted(best)]
        new = [text for text in wanted if held_as(hit.path, text) not in held]
        if new and (size := sum(map(len, new))) <= room:
            if hit.table and new[0] != wanted[0]:
                is_whole = False  # Or it would seem to replace what is held.
            chosen.append(Excerpt(hit.path, new, is_whole or not hit.table))
            room -= size
    return chosen
