"""Finds the metrics that a question names."""

import re
from functools import lru_cache

from agents.metrics.questions.sentence import Sentence, require, singular, singular_or_plural, words
from datasources.metrics.library import Library, Usable

#: As in "jobs were completed".
_HELPING_VERBS = r"(?:(?:that )?(?:were|was|got|have been|has been|have we|we have|we ve|we) )?"
_QUALIFIER = r"(?!(?:and|or|in|for|of|our|the|by|per|total) )(?P<between>\w+(?: \w+)?)"


def take_metrics(sentence: Sentence, library: Library) -> list[Usable]:
    """Leaves `_metric0`, `_metric1` and so on. The longest name wins."""
    beginnings = {word[:3] for word in sentence.text.split()}
    names = [(name, metrics) for name, metrics in _names(library) if singular(name[0])[:3] in beginnings]
    found: list[Usable] = []
    for name, metrics in names:
        if sentence.take(_whole(name), f"_metric{len(found)}"):
            require(len(metrics) == 1)
            found += metrics
    for name, metrics in names if not found else ():
        # What stood inside the name is left to be read as a filter: "new commercial customers".
        if any(sentence.take(each, r"_metric0 for \g<between>") for each in _interrupted(name)):
            require(len(metrics) == 1)
            return metrics
    return found


@lru_cache(256)
def _names(library: Library) -> list[tuple[tuple[str, ...], list[Usable]]]:
    """Each spelling, with the metrics that have it."""
    found: dict[tuple[str, ...], list[Usable]] = {}
    for metric in library.metrics.values():
        spellings = {
            tuple(map(singular, words(each).split())) for each in (metric.name, *metric.definition.synonyms)
        }
        for spelling in filter(None, spellings):
            found.setdefault(spelling, []).append(metric)
    return sorted(found.items(), key=lambda pair: -len(" ".join(pair[0])))


def _whole(name: tuple[str, ...]) -> str:
    *first, last = map(singular_or_plural, name)
    if first and _is_participle(name[-1]):
        last = f"(?:{_HELPING_VERBS}{last}|did we {_infinitive(name[-1])})"
    return " ".join([*first, last])


def _interrupted(name: tuple[str, ...]) -> list[str]:
    if len(name) < 2:
        return []
    first, last = " ".join(map(singular_or_plural, name[:-1])), name[-1]
    if _is_participle(last):
        subject = rf"{first} (?:did|has|have) (?:the |our )?{_QUALIFIER}"
        return [f"{subject} (?:{re.escape(last)}|{_infinitive(last)})"]
    return [f"{first} {_QUALIFIER} {singular_or_plural(last)}"]


def _is_participle(word: str) -> bool:
    return word.endswith("ed") or word in ("done", "sent", "paid", "sold", "won", "lost", "made")


def _infinitive(participle: str) -> str:
    irregular = {"done": "do", "sent": "send", "paid": "pay", "sold": "sell", "won": "win", "lost": "lose"}
    return irregular.get(participle) or (
        "make" if participle == "made" else f"{re.escape(participle[:-2])}e?"
    )
