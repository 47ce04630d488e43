"""The metrics that a model is shown for one question."""

import math
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from agents.harness.blocks import block
from agents.metrics.questions.sentence import singular, words
from datasources.metrics.library import Library, Usable
from datasources.stores.aggregates import PERIOD_START
from workspace.common.text import shorten

#: If all the metrics fit in this, all are shown.
ROOM_CHARS = 4000
NAMES_CHARS = 2000
MOST_FITTING = 8
#: Of the best metric's score.
LEAST_SCORE = 0.1
LABELS_CHARS = 200
#: A word in a name or synonym counts this many times as much as one in a description.
NAME_WEIGHT = 3


def metric_blocks(library: Library, question: str, sources: Collection[str]) -> dict[str, str]:
    """By name. Of many metrics, those that share its rarer words are described, and the others are named."""
    blocks = {
        metric: text for metric, text in _blocks(library).items() if metric.sources.intersection(sources)
    }
    if sum(map(len, blocks.values())) <= ROOM_CHARS:
        return {f"metric:{metric.name}": text for metric, text in blocks.items()}
    scores = _scores(library, question)
    ranked = sorted(blocks, key=lambda metric: -scores[metric])
    least = scores[ranked[0]] * LEAST_SCORE
    fitting = {f"metric:{each.name}": blocks[each] for each in ranked[:MOST_FITTING] if scores[each] > least}
    names = shorten(", ".join(metric.name for metric in blocks), NAMES_CHARS)
    return fitting | {"metrics": block("metrics", f"All by name, and as usable as those described: {names}")}


def _scores(library: Library, question: str) -> dict[Usable, float]:
    vocabularies, asked = _vocabularies(library), _stems(question)
    having = Counter(stem for each in vocabularies.values() for stem in each)
    return {
        metric: sum(each[stem] * math.log1p(len(vocabularies) / having[stem]) for stem in asked & each.keys())
        for metric, each in vocabularies.items()
    }


@lru_cache(256)
def _vocabularies(library: Library) -> dict[Usable, dict[str, int]]:
    return {
        metric: dict.fromkeys(_stems(metric.definition.description), 1)
        | dict.fromkeys(_stems(" ".join([metric.name, *metric.definition.synonyms])), NAME_WEIGHT)
        for metric in library.metrics.values()
    }


def _stems(text: str) -> set[str]:
    return {singular(word)[:6] for word in words(text).split() if len(word) > 2} - {
        "the",
        "and",
        "that",
        "for",
    }


@lru_cache(256)
def _blocks(library: Library) -> dict[Usable, str]:
    return {metric: _block(metric) for metric in library.metrics.values()}


def _block(metric: Usable) -> str:
    definition, labels = metric.definition, metric.described()["labels"]
    dimensions = [
        f"{name} ({shorten(', '.join(labels[name]), LABELS_CHARS)})" if name in labels else name
        for name in metric.dimensions
    ]
    lines = [
        metric.wording,
        f"Also called: {', '.join(definition.synonyms)}." if definition.synonyms else "",
        f"Dimensions: {', '.join(dimensions) or 'none'}.",
        _about_time(metric),
    ]
    unit = {"unit": definition.unit} if definition.unit else {}
    sources = ", ".join(sorted(metric.sources))
    return block("metric", " ".join(filter(None, lines)), name=metric.name, source=sources, **unit)


def _about_time(metric: Usable) -> str:
    edges = {edge for part in metric.parts for edge in part.definition.edges}
    if not metric.has_time:
        return "It has only its present value, and takes no period."
    if PERIOD_START in edges:
        return "It needs a period."
    return "It is the value at the period's end, or today without a period." if edges else ""
