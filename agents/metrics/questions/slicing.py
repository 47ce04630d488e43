"""Finds what a question filters on, and what it groups or ranks by."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agents.harness.figures.numbers import WORD, spelled_in
from agents.metrics.questions.sentence import Sentence, require, singular, singular_or_plural, words
from agents.metrics.questions.timing import GRAINS, VERSUS
from datasources.metrics.library import Usable
from datasources.stores.aggregates import Grain

#: The values that the member can see of a dimension, by its name.
ValuesOf = Callable[[str], Sequence[str]]

#: "Revenue per region" is a breakdown. With more values than this, "revenue per customer" may be an average.
MOST_VALUES_PER = 12
#: For "top regions", with no number.
ALL_RANKS = 50
_LONGEST_VALUE = 8
_OFTEN: dict[str, Grain] = {"daily": "day", "annual": "year", "annually": "year"}
_OFTEN |= {f"{grain}ly": grain for grain in GRAINS[1:]}
_KEY = r"_key\d+s?"
_BY = r"(?:(?:broken down|broken out|split(?: out)?|grouped|breakdown) )?by"
_BY += r"|(?:(?:for|in|from|of) )?(?:each|every)|per|across"
_BEFORE_VALUE = r"(?:(?:just|only) )?(?:(?:in|for|from|of|on|at|among|due to|because of) )?(?:the |our )?"
_COUNT = rf"(?P<n>\d{{1,2}}|{WORD})"
_MOST = r"(?:top|highest|biggest|largest|most)"
#: These words are never read as values.
_EVERYDAY = set("a all and any by each it me no none not of other our per the top total us we".split())


@dataclass
class Slicing:
    by: list[str] = field(default_factory=list)
    grain: Grain | None = None
    filters: dict[str, list[str]] = field(default_factory=dict)
    top: int | None = None


class Slicer:
    """Over the dimensions that all of the metrics have."""

    def __init__(self, metrics: Sequence[Usable], values_of: ValuesOf) -> None:
        self._metrics, self._values_of = metrics, values_of
        #: By dimension: what it is called.
        self._names = {
            name: {words(each) for metric in metrics for each in (name, *metric.dimensions[name].synonyms)}
            - {""}
            for name in metrics[0].dimensions
            if all(name in metric.dimensions for metric in metrics)
        }

    def take_filters(self, sentence: Sentence, slicing: Slicing, *, is_comparison: bool) -> None:
        """Several values of a dimension are taken only where they are compared: "North and West" may mean their sum."""
        marked = self._mark_values(sentence)
        for name in dict.fromkeys(name for name, _ in marked):
            own = {f"_value{at}": value for at, (its, value) in enumerate(marked) if its == name}
            noun = "|".join(map(_spelt, self._nouns(name)))
            one = rf"{_BEFORE_VALUE}(?:(?:{noun}) )?(?:{'|'.join(own)})(?: (?:{noun}))?(?: s)?"
            several = rf"(?:between )?(?:{one} )+(?:{VERSUS}{'|and|with|to' * is_comparison}) {one}"
            phrase = sentence.take(rf"(?:{several if len(own) > 1 else one})(?: only)?")
            require(phrase and own.keys() <= set(phrase[0].split()))
            if phrase and not re.search(rf"\b(?:{noun})\b", phrase[0]):
                require(not any(map(self._needs_its_noun, own.values())))
            slicing.filters[name] = list(dict.fromkeys(own.values()))
            slicing.by += [name] * (len(own) > 1)

    def take_groupings(self, sentence: Sentence, slicing: Slicing) -> None:
        for word, grain in _OFTEN.items():
            sentence.take(rf"(?:on a )?{word}(?: basis)?|{grain} by {grain}", f"by {grain}")
        keys = self._mark_keys(sentence)
        phrases = []
        if ranking := _take_ranking(sentence):
            phrases.append(ranking["key"])
            slicing.top = (
                _number(ranking["n"]) if ranking["n"] else ALL_RANKS if ranking["key"][-1] == "s" else 1
            )
            require(slicing.top and len(keys) == 1 and len(self._metrics) == 1 and not slicing.by)
        while phrase := sentence.take(rf"(?:and )?(?:{_BY}) (?:the |our )?{_KEY}(?: (?:and )?{_KEY})*"):
            phrases.append(phrase[0])
        for text in phrases:
            for key in (keys[int(at)] for at in re.findall(r"_key(\d+)", text)):
                if key in self._names:
                    require("per" not in text.split() or len(self._values_of(key)) <= MOST_VALUES_PER)
                    slicing.by += [key] * (key not in slicing.by)
                else:
                    require(slicing.grain in (None, key))
                    slicing.grain = next(grain for grain in GRAINS if grain == key)

    def _mark_values(self, sentence: Sentence) -> list[tuple[str, str]]:
        """Leaves `_value0` and so on, and returns each one's dimension and value."""
        said = sentence.text.split()
        spans = [
            (at, at + size) for size in range(_LONGEST_VALUE, 0, -1) for at in range(len(said) - size + 1)
        ]
        phrases = dict.fromkeys(" ".join(said[start:end]) for start, end in spans)
        known: dict[str, set[tuple[str, str]]] = {}
        for name in self._names:
            for value in self._values_of(name):
                known.setdefault(words(value).removeprefix("the "), set()).add((name, value))
        vocabulary = {noun for name in self._names for noun in self._nouns(name)} | _EVERYDAY | {*GRAINS}
        marked: list[tuple[str, str]] = []
        for phrase in phrases:
            meanings = known.get(phrase) or known.get(singular(phrase))
            # "Commercial customers" has one value, even if "customer" is also a reason for cancelling.
            if not meanings or singular(phrase) in vocabulary:
                continue
            if sentence.take(re.escape(phrase), f"_value{len(marked)}"):
                require(len(meanings) == 1)
                marked += meanings
        return marked

    def _mark_keys(self, sentence: Sentence) -> list[str]:
        """Leaves `_key0`, or `_key0s` for a plural, and returns each one's dimension or grain."""
        meanings: dict[str, set[str]] = {grain: {grain} for grain in GRAINS if grain not in self._names}
        for name, spellings in self._names.items():
            for spelling in spellings:
                meanings.setdefault(spelling, set()).add(name)
        keys: list[str] = []
        for spelling in sorted(meanings, key=len, reverse=True):
            while said := sentence.find(_spelt(spelling)):
                sentence.take(_spelt(spelling), f"_key{len(keys)}{'s' * (singular(said[0]) != said[0])}")
                require(len(meanings[spelling]) == 1)
                keys += meanings[spelling]
        return keys

    def _nouns(self, name: str) -> list[str]:
        """What may stand beside a value: "job type", but also "jobs" in "repair jobs". Longest first."""
        spellings = self._names[name]
        return sorted({*spellings, *(singular(each.split()[0]) for each in spellings)}, key=len, reverse=True)

    def _needs_its_noun(self, value: str) -> bool:
        """A number could be anything, and "revenue in CHF" may ask for a conversion."""
        is_currency = re.fullmatch("[A-Z]{3}", value) and any(each.definition.unit for each in self._metrics)
        return bool(is_currency) or len(value) < 2 or not re.search(r"[^\W\d]", value)


def _take_ranking(sentence: Sentence) -> re.Match[str] | None:
    """Only of the highest, since a value that has no rows is missing from the lowest."""
    key, metric = rf"(?P<key>{_KEY})", r"(?P<metric>(?:number of )?_metric0)"
    verb = r"(?:had|has|have|saw|made|generated|earned|brought in|got|with)"
    wordings = (
        rf"(?:(?:which|what) (?:of (?:our|the) )?|the |^)(?:{_COUNT} )?{key} {verb} (?:the )?{_MOST} {metric}",
        rf"(?:which (?:is|was|are|were) )?(?:the |our )?{_MOST}(?: {_COUNT})? {key} (?:by |for |in )?{metric}",
        rf"{metric} (?:by |for )?(?:the |our )?top {_COUNT} {key}",
    )
    return next(filter(None, (sentence.take(each, r"\g<metric>") for each in wordings)), None)


def _spelt(phrase: str) -> str:
    return " ".join(map(singular_or_plural, phrase.split()))


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else int(next(spelled_in(text)).readings[0])
