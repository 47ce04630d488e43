"""Finds passages by meaning (pgvector) and by words (full-text search, weighted by rarity)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from workspace.common.text import storable
from workspace.db.statements import execute
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError, Vector
from workspace.knowledge.models import Chunk, Embedding, Page
from workspace.knowledge.passages import searchable

QUESTION_CHARS = 2000
MAX_WORDS = 60
CANDIDATES = 150

#: A query for the ids of the pages to search, with its values.
Pages = tuple[str, Sequence[Any]]

_BY_MEANING = f"""
    SELECT chunk_id, 1 - (vector::vector <=> %s::vector) AS similarity FROM {Embedding._meta.db_table}
    WHERE NOT is_name AND model = %s AND page_id IN ({{pages}}) ORDER BY similarity DESC LIMIT {CANDIDATES}
"""
# A word's rarity is counted among the reader's own pages, so no score depends on another tenant's.
_BY_WORDS = f"""
    WITH pages AS MATERIALIZED ({{pages}}),
    terms AS (SELECT unnest(tsvector_to_array(to_tsvector('english', %s))) AS term),
    hits AS (
        SELECT id, ts_rank(words, quote_literal(term)::tsquery, 1) AS rank, count(*) OVER (PARTITION BY term) AS holders
        FROM terms, LATERAL (
            SELECT id, page_id, words FROM {Chunk._meta.db_table}
            WHERE words @@ quote_literal(term)::tsquery AND text <> '' OFFSET 0
        ) AS chunk
        WHERE page_id IN (SELECT * FROM pages)
    ),
    total AS (SELECT count(*) AS chunks FROM {Chunk._meta.db_table} WHERE page_id IN (SELECT * FROM pages))
    SELECT id, sum(ln(1 + (chunks - holders + 0.5)::float8 / (holders + 0.5)) * rank / (rank + 0.03)) AS score,
           count(*)::float8 / (SELECT count(*) FROM terms)
    FROM hits, total GROUP BY id ORDER BY score DESC, id LIMIT {CANDIDATES}
"""
_TEXTS = f"""
    SELECT chunk.id, chunk.text, path, source, "table", layer
    FROM {Chunk._meta.db_table} chunk JOIN {Page._meta.db_table} page ON page.id = page_id WHERE chunk.id = ANY(%s)
"""


@dataclass(frozen=True)
class Question:
    text: str
    vector: Vector | None
    #: Why there is no vector, for whoever reads the results.
    notice: str | None = None

    @property
    def words(self) -> list[str]:
        return list(dict.fromkeys(searchable(self.text).split()))[:MAX_WORDS]

    @classmethod
    def embedded(cls, text: str, seconds: float) -> "Question":
        text = storable(text)[:QUESTION_CHARS]
        try:
            return cls(text, vectors.embed_within(seconds, [text])[0])
        except EmbeddingError as error:
            return cls(text, None, f"Search is lexical: it matches words, not meanings. {error}")


@dataclass
class Match:
    chunk_id: int
    #: Cosine; zero if the chunk is not among the nearest.
    similarity: float = 0
    #: Its words' score, as a share of the best one's.
    words: float = 0
    #: The share of the question's words that it has.
    coverage: float = 0
    page: dict[str, Any] = field(default_factory=dict)
    text: str = ""

    @property
    def is_relevant(self) -> bool:
        """Something is always nearest. This says whether it is worth a prompt's space unasked."""
        return (
            self.similarity >= 0.4 or self.coverage >= 0.5 or (self.similarity >= 0.25 and self.coverage > 0)
        )


def matches(pages: Pages, question: Question) -> list[Match]:
    subquery, parameters = pages
    words = " ".join(question.words)
    found: dict[int, Match] = {}
    for id, score, coverage in (rows := execute(_BY_WORDS.format(pages=subquery), [*parameters, words])):
        found[id] = Match(id, words=score / (rows[0][1] or 1), coverage=coverage)
    if question.vector:
        arguments = [json.dumps(question.vector), vectors.model_name(), *parameters]
        for id, similarity in execute(_BY_MEANING.format(pages=subquery), arguments):
            found.setdefault(id, Match(id)).similarity = similarity if similarity > 0 else 0
    for id, text, *page in execute(_TEXTS, [list(found)]) if found else ():
        found[id].text, found[id].page = (
            text,
            dict(zip(("path", "source", "table", "layer"), page, strict=True)),
        )
    return [match for match in found.values() if match.page]
