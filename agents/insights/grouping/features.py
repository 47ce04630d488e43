"""A vector for each question that went badly. The product of two says how likely they are to share a cause."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from agents.insights.topics import names_in, topic_words
from agents.insights.troubles import WORDING
from workspace.common.text import rough_stems
from workspace.knowledge.embedding import DEFAULT_MODEL, EmbeddingError, embed
from workspace.knowledge.vectors import NO_MODEL

Vectors = NDArray[np.float32]

#: The share of each in the product.
MEANING, WORDS, TROUBLE, EVIDENCE = 0.74, 0.1, 0.1, 0.06
EMBEDDED, HASHED = 384, 128
_COMPLAINTS = frozenset(
    """wrong not no right correct incorrect bad answer figure figures numbers doesn don didn looks seems match expected
    helpful unhelpful useless off too high low again asked meant refused column table exist""".split()
)


@dataclass(frozen=True)
class Setback:
    question: str
    #: Keys of `troubles.WORDING`.
    troubles: Sequence[str]
    #: The asker's comment, and the reason for a refusal or failure.
    evidence: str = ""


def vectors_of(setbacks: Sequence[Setback]) -> tuple[Vectors, bool]:
    """Also whether they had to be made without the embedder."""
    topics = [_topic(each.question) for each in setbacks]
    # A name may be the cause, as a plan's is, or beside the point, as a town's is. So it counts half.
    nameless = [_topic(_without_names(each.question)) for each in setbacks]
    try:
        both = _unit(embedded([*topics, *nameless]))
        meanings, by_words_alone = both[: len(topics)] + both[len(topics) :], False
    except EmbeddingError:
        meanings, by_words_alone = _hashed(topics, EMBEDDED), True
    parts = (
        (MEANING, meanings),
        (WORDS, _hashed(topics, HASHED)),
        (TROUBLE, np.array([[name in each.troubles for name in WORDING] for each in setbacks], np.float32)),
        (EVIDENCE, _hashed((_telling(each.evidence) for each in setbacks), HASHED)),
    )
    return np.hstack([share**0.5 * _unit(part) for share, part in parts]).astype(np.float32), by_words_alone


def embedded(texts: Sequence[str]) -> Vectors:
    """Always by the default model: it is local, and the threshold was chosen for it. Raises EmbeddingError."""
    if settings.DESCANT_EMBEDDING_MODEL.lower() == NO_MODEL:
        raise EmbeddingError(f"DESCANT_EMBEDDING_MODEL is `{NO_MODEL}`.")
    # One at a time, which takes one core and leaves the others to turns.
    found = {text: embed(DEFAULT_MODEL, [text])[0] for text in dict.fromkeys(texts)}
    return np.array([found[text] for text in texts], np.float32)


def _topic(question: str) -> str:
    return " ".join(topic_words(question)).lower() or question[:200]


def _without_names(question: str) -> str:
    nameless = question
    for name in names_in(question):
        nameless = nameless.replace(name, " ")
    return nameless if topic_words(nameless) else question


def _telling(evidence: str) -> str:
    """ "Wrong" is said of every cause."""
    return " ".join(word for word in topic_words(evidence) if word.lower() not in _COMPLAINTS)


def _hashed(texts: Iterable[str], width: int) -> Vectors:
    rows = []
    for text in texts:
        rows.append(row := np.zeros(width, np.float32))
        for stem in rough_stems(text):
            number = zlib.crc32(stem.encode())
            row[number % width] += 1 if number >> 31 else -1
    return np.array(rows)


def _unit(rows: Vectors) -> Vectors:
    scaled: Vectors = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return scaled
