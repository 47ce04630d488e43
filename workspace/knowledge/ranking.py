"""From matching passages to the pages that a question needs.

A question names some of its tables and needs others only to join them. So a table also scores for the
tables that it joins to, and for standing in the same schema as the best matches.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from workspace.knowledge.models import Page
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Match, Question, matches

WORDS = 0.25
NEIGHBOURS = 0.3
SCHEMA = 1.0
#: Only the best tables lend their neighbours anything.
LENDERS = 6


@dataclass
class Hit:
    path: str
    source: str
    table: str
    #: Best first. Empty for a table that was found only through its neighbours.
    passages: list[Match] = field(default_factory=list)
    score: float = 0
    #: Its best passage, or else its first.
    text: str = ""

    @property
    def schema(self) -> tuple[str, str]:
        return self.source, self.table.rpartition(".")[0]


def search(reader: Reader, question: Question, limit: int) -> list[Hit]:
    found = matches(reader.pages.values("pk").query.sql_with_params(), question)
    # A passage outside the nearest is no nearer than the last of them.
    floor = min((match.similarity for match in found if match.similarity), default=0)

    def score(match: Match) -> float:
        return max(match.similarity, floor) + WORDS * match.words

    hits: dict[str, Hit] = {}
    for match in sorted(found, key=score, reverse=True):
        page = match.page
        hits.setdefault(
            page["path"],
            Hit(page["path"], page["source"], page["table"], score=score(match), text=match.text),
        )
        hits[page["path"]].passages.append(match)
    own = {path: hit.score for path, hit in hits.items()}
    lenders = [path for path, hit in hits.items() if hit.table][:LENDERS]
    lent = _lent_by(reader, lenders, own, hits)
    best_in_schema = {hit.schema: hit.score for hit in reversed(hits.values())}
    for path, hit in hits.items():
        if hit.table:
            hit.score += NEIGHBOURS * lent.get(path, 0) + SCHEMA * best_in_schema[hit.schema]
        else:  # As if it were its own neighbour and schema, so that it competes with tables.
            hit.score *= 1 + NEIGHBOURS / 2 + SCHEMA
    return sorted(hits.values(), key=lambda hit: -hit.score)[:limit]


def _lent_by(
    reader: Reader, lenders: list[str], own: dict[str, float], hits: dict[str, Hit]
) -> dict[str, float]:
    """What each table gets from its two best neighbours: a link between two good matches gets most."""
    loans = defaultdict(list)
    catalog = reader.pages.filter(layer=Page.Layer.CATALOG)
    for path, neighbours in (
        catalog.filter(path__in=lenders).values_list("path", "neighbours") if lenders else ()
    ):
        for neighbour in {path, *neighbours}:
            loans[neighbour].append(own[path])
    if unseen := loans.keys() - hits.keys():
        firsts = catalog.filter(path__in=unseen, chunks__position=0)
        for path, source, table, text in firsts.values_list("path", "source", "table", "chunks__text"):
            hits[path] = Hit(path, source, table, score=min(own.values()), text=text)
    return {path: sum(sorted(scores)[-2:]) / 2 for path, scores in loans.items()}
