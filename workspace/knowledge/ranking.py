"""From matching passages to the pages that a question needs.

A question names some of its tables and needs others only to join them. So a table scores less for what it
holds itself than for how much of the question lies within a few joins of it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from workspace.knowledge.graph import Graph, Schema, graph_of
from workspace.knowledge.mentions import Mention, mentions
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Match, Question, matches

#: What a passage's words count for, beside its meaning.
WORDS = 0.25


class Signals(NamedTuple):
    """What speaks for a table."""

    #: How like the question its best passage is.
    meaning: float
    #: The share of the question's words that are in it or a few joins away.
    reach: float
    #: The best score of a passage in its schema.
    schema: float

    def weighed(self, weights: Sequence[float]) -> float:
        return sum(signal * weight for signal, weight in zip(self, weights, strict=True))


#: The middle of what benchmarks/wiki_retrieval.py fits on several sets of schemas.
WEIGHTS = Signals(meaning=1, reach=1.3, schema=0.6)


@dataclass
class Hit:
    path: str
    source: str
    table: str
    #: Best first. Empty for a table that was found only through its joins.
    passages: list[Match] = field(default_factory=list)
    #: Of its best passage, as is the next.
    score: float = 0
    similarity: float = 0

    @property
    def text(self) -> str:
        return self.passages[0].text if self.passages else ""

    @property
    def is_relevant(self) -> bool:
        return any(match.is_relevant for match in self.passages)


def search(reader: Reader, question: Question, limit: int) -> list[Hit]:
    """Tables and other pages, best first."""
    hits = matching_pages(reader, question)
    graph, by_path = graph_of(reader), {hit.path: hit for hit in hits}
    signals = signals_of(reader, question, graph, hits)
    best = sorted(signals, key=lambda path: -signals[path].weighed(WEIGHTS))[:limit]
    tables = [
        by_path.get(path) or Hit(path, graph.nodes[path].source, graph.nodes[path].table) for path in best
    ]
    # Only passages' scores compare tables with other pages. Tables are wanted together, so the best lifts the rest.
    scores = [hit.score for hit in hits if hit.table] + [0] * len(tables)
    placed = [((scores[0] + score) / 2, table) for score, table in zip(scores, tables, strict=False)]
    placed += [(hit.score, hit) for hit in hits if not hit.table]
    return [hit for _, hit in sorted(placed, key=lambda each: -each[0])][:limit]


def matching_pages(reader: Reader, question: Question) -> list[Hit]:
    """Best first, by their own passages alone."""
    found = matches(reader.page_ids, question)
    # A passage outside the nearest is no nearer than the last of them.
    floor = min((match.similarity for match in found if match.similarity), default=0)

    def score(match: Match) -> float:
        return max(match.similarity, floor) + WORDS * match.words

    hits: dict[str, Hit] = {}
    for match in sorted(found, key=score, reverse=True):
        path, source, table = (match.page[name] for name in ("path", "source", "table"))
        hit = hits.setdefault(path, Hit(path, source, table, score=score(match), similarity=floor))
        hit.passages.append(match)
        hit.similarity = max(hit.similarity, match.similarity)
    return list(hits.values())


def signals_of(reader: Reader, question: Question, graph: Graph, hits: Sequence[Hit]) -> dict[str, Signals]:
    """By path, for the tables that anything speaks for."""
    if not graph.nodes:
        return {}
    words = mentions(reader.page_ids, question, graph.nodes)
    reach, floor = _reach(graph, words), min((hit.similarity for hit in hits), default=0)
    matched = {hit.path: hit for hit in hits if hit.path in graph.nodes}
    in_schema: dict[Schema, float] = {
        graph.nodes[path].schema: matched[path].score for path in reversed(matched)
    }
    return {
        path: Signals(
            matched[path].similarity if path in matched else floor,
            reach.get(path, 0),
            in_schema.get(node.schema, floor),
        )
        for path, node in graph.nodes.items()
        if path in reach or node.schema in in_schema
    }


def _reach(graph: Graph, words: Sequence[Mention]) -> dict[str, float]:
    reach: dict[str, float] = defaultdict(float)
    whole = sum(word.rarity * max(word.strengths.values()) for word in words)
    for word in words:
        for path, strength in graph.spread(word.strengths).items():
            reach[path] += word.rarity * strength / whole
    return reach
