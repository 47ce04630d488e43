"""Which tables each word of a question points to: by a table's name, a column, a value, or a word of like meaning."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from workspace.db.statements import execute
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError
from workspace.knowledge.models import Chunk, Embedding, Page
from workspace.knowledge.search import Pages, Question

#: The strength of a word among a table's columns, comments or values. Its whole name has 1.
IN_BODY = 0.5
#: How far a name must stand out, from the average name's likeness to a word towards a perfect one.
STANDS_OUT = 0.25
LIKE_NAMES = 10
MAX_EMBEDDED_WORDS = 20
EMBEDDING_SECONDS = 1

_BY_SPELLING = f"""
    WITH pages AS MATERIALIZED (SELECT id, path FROM {Page._meta.db_table} WHERE id IN ({{pages}}) AND "table" <> ''),
    terms AS (
        SELECT term, (array_agg(word ORDER BY at))[1] AS word, min(at) AS at
        FROM unnest(%s::text[]) WITH ORDINALITY AS asked (word, at),
             unnest(tsvector_to_array(to_tsvector('english', word))) AS term
        GROUP BY term
    )
    SELECT word, (
        SELECT json_object_agg(path, strength ORDER BY strength) FROM pages JOIN (
            SELECT page_id, greatest({IN_BODY}, CASE WHEN text = '' THEN 1 / sqrt(length(words)) END) AS strength
            FROM {Chunk._meta.db_table} WHERE words @@ quote_literal(term)::tsquery OFFSET 0
        ) AS chunk ON pages.id = page_id
    ) FROM terms ORDER BY at
"""
# Measured from the average, since some models find all words somewhat alike and others very.
_BY_MEANING = f"""
    WITH names AS MATERIALIZED (
        SELECT page_id, vector::vector FROM {Embedding._meta.db_table}
        WHERE is_name AND model = %s AND page_id IN ({{pages}})
    ),
    words AS MATERIALIZED (SELECT word, vector::vector FROM unnest(%s::text[], %s::text[]) AS asked (word, vector))
    SELECT word, path, lead FROM words, LATERAL (
        SELECT page_id, 1 - distance / nullif(avg(distance) OVER (), 0) AS lead
        FROM (SELECT page_id, names.vector <=> words.vector AS distance FROM names OFFSET 0) AS each
        ORDER BY distance, page_id LIMIT {LIKE_NAMES}
    ) AS nearest JOIN {Page._meta.db_table} page ON page.id = page_id
    WHERE lead > {STANDS_OUT} AND lead <> 'NaN'
"""


@dataclass(frozen=True)
class Mention:
    """One word of a question."""

    #: From 0 to 1, by the path of each table that it points to.
    strengths: dict[str, float]
    #: The fewer of the reader's tables it points to, the more it tells.
    rarity: float


def mentions(pages: Pages, question: Question, tables: Collection[str]) -> list[Mention]:
    subquery, parameters = pages
    words: dict[str, dict[str, float]] = defaultdict(dict)
    for word, strengths in execute(_BY_SPELLING.format(pages=subquery), [*parameters, question.words]):
        words[word].update(strengths or {})
    for word, path, lead in _like_names(pages, list(words)) if question.vector else ():
        words[word][path] = max(words[word].get(path, 0), (lead - STANDS_OUT) / (1 - STANDS_OUT))
    known = ({path: each[path] for path in each if path in tables} for each in words.values())
    return [Mention(each, math.log(1 + len(tables) / max(1, sum(each.values())))) for each in known if each]


def _like_names(pages: Pages, words: Sequence[str]) -> list[tuple[str, str, float]]:
    """As `physician` is like "doctors"."""
    subquery, parameters = pages
    words = [word for word in words if not word.isdigit()][:MAX_EMBEDDED_WORDS]
    try:
        embedded = [json.dumps(vector) for vector in vectors.embed_kept(EMBEDDING_SECONDS, words)]
    except EmbeddingError:
        return []
    return execute(_BY_MEANING.format(pages=subquery), [vectors.model_name(), *parameters, words, embedded])
