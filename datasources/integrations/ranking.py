"""Orders an integration's tools by how well they fit a request, for when not all can be shown."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy

from datasources.integrations.protocol import RemoteTool
from workspace.common.text import rough_stems, shorten, words_of
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError

EMBEDDING_SECONDS = 5
GIST_CHARS = 200
#: Of shared words, beside a cosine. Rare words, such as a product's own terms, mean little to an embedder.
WORDS_WEIGHT = 0.25


def ranked(tools: Sequence[RemoteTool], request: str) -> list[RemoteTool]:
    gists = [
        f"{' '.join(words_of(tool.own_name))}: {shorten(tool.description, GIST_CHARS)}" for tool in tools
    ]
    request = shorten(request, 1000)
    scores = _by_meaning(gists, request) + WORDS_WEIGHT * _by_words(gists, request)
    return [tools[index] for index in numpy.argsort(-scores, kind="stable")]


def _by_meaning(gists: list[str], request: str) -> numpy.ndarray:
    try:
        embedded = numpy.array(vectors.embed_kept(EMBEDDING_SECONDS, [request, *gists]))
    except EmbeddingError:
        return numpy.zeros(len(gists))
    embedded /= numpy.linalg.norm(embedded, axis=1, keepdims=True).clip(1e-9)
    return numpy.asarray(embedded[1:] @ embedded[0])


def _by_words(gists: list[str], request: str) -> numpy.ndarray:
    """From 0 to 1. The fewer tools have a word, the more it counts."""
    asked = rough_stems(request)
    shared = [rough_stems(gist) & asked for gist in gists]
    spread = Counter(stem for stems in shared for stem in stems)
    scores = numpy.array([sum(math.log(len(gists) / spread[stem]) for stem in stems) for stems in shared])
    return numpy.asarray(scores / (scores.max() or 1))
