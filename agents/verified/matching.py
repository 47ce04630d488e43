"""Whether a question is one that has been verified, and with which values.

It is, only if it has the same meaningful words as one of the declared phrasings: none added and none missing.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from agents.harness.figures.numbers import WORD, spelled_in
from agents.verified.entries import PLACEHOLDER, Entry, Parameter
from agents.verified.periods import Period, take_periods
from agents.verified.wording import OPTIONAL, meaning, ordered, plain

Value = Period | str | int
#: The choices of a name parameter.
Choices = Callable[[Parameter], Sequence[str]]

MAX_LIMIT = 100
_LIMIT = re.compile(
    rf"(?:^|(?<=\btop )|(?<=\bbest )|(?<=\bbottom )|(?<=\bworst )|(?<=\bwhich )|(?<=\bwhat )|(?<=\bthe )|(?<=\bour ))"
    rf"(?:[0-9]{{1,3}}\b|{WORD})(?! (?:of|or|and|to)\b)"
)
_ASKS_WHICH = re.compile(
    r"\b(?:which|what)(?: of (?:our|the))? (?!(?:is|are|was|were|s|do|does|did|has|have|had)\b)(?:\d+ )?(\w+)"
)
_WANTS_A_LIST = re.compile(
    r"\b(?:which|what|show|give|display|fetch|provide|share|tell|see|get|pull|check|all|need|want|like)\b"
)
_PAST = re.compile(r"\b(?:was|were|did|had)\b(?! (?:wondering|curious))")
_PAST_VERB = re.compile(rf"{_PAST.pattern}|\w\wed\b(?! to\b)")
#: As in "how many leads did we phone".
_NAME_AS_VERB = re.compile(r"\bwe _")
#: A moment within a period, which is not the period.
_PART_OF_PERIOD = re.compile(
    r"\b(?:at|by|before|towards?|near) (?:the )?(?:end|start|beginning|middle|close) of\b"
)
_COUNTS = re.compile(r"\b(?:how many|number of|count of|which) (\w+s)\b")
_ONE_OF = re.compile(r"\b(?:an?|one) (\w+)")
#: What follows one of these plays a part of its own: "leads by channel" are not "channels by lead".
_GOVERNING = ("by", "not", "no", "without", "except", "than", "from", "to")


@dataclass(frozen=True)
class _Reading:
    words: frozenset[str]
    #: The second use of a word has a sense of its own: "the number of leads with a phone number".
    repeated: frozenset[str]
    #: The word after each governing one.
    roles: dict[str, str]

    def agrees_with(self, other: "_Reading") -> bool:
        return self.repeated <= other.repeated and all(
            other.roles.get(role, word) == word for role, word in self.roles.items()
        )


class Pattern:
    """An entry, ready to match."""

    def __init__(self, name: str, entry: Entry) -> None:
        self.name, self.entry = name, entry
        self._names = {name: each for name, each in entry.parameters.items() if each.type == "name"}
        self._period = next((name for name, each in entry.parameters.items() if each.type == "period"), None)
        self._limit = next((name for name, each in entry.parameters.items() if each.type == "limit"), None)
        self._ahead = bool(self._period and entry.parameters[self._period].ahead)
        self._slots = {f"_{name}_" for name in self._names}
        self._phrasings = [self._read(self._declared(phrasing)) for phrasing in entry.phrasings]
        self._vocabulary = {word for phrasing in self._phrasings for word in phrasing.words}

        verbs = (word for phrasing in entry.phrasings for word in self._meaning(ordered(plain(phrasing))))
        self._openings = {"count", "total", "amount", "most", "least", *verbs}
        plurals = (word for word in plain(entry.question).split() if word.endswith("s"))
        self._plurals = {word for plural in plurals for word in self._meaning(plural)}
        #: What the limit counts: "property", for "which {n} properties".
        counted = re.search(rf"\{{{self._limit}\}} (\w+)", " ".join(entry.phrasings))
        self._counted = self._meaning(plain(counted[1])) if counted else []

    def match(self, question: str, today: date, choices: Choices) -> dict[str, Value] | None:
        text = plain(question)
        values: dict[str, Value] = {}
        if "_" in text or self.likeness(question) < 0.5:  # Spares asking a store for the names.
            return None
        for name, parameter in self._names.items():
            text, found = _take_names(text, choices(parameter), f"_{name}_")
            if len(found) > 1:
                return None
            if found:
                values[name] = found[0]
        text, periods = take_periods(text, today, self._ahead and not _PAST_VERB.search(text))
        if self._period and len(periods) == 1:
            values[self._period] = periods.pop()
        text = _with_fixed(text, periods)
        if self._limit and (number := _LIMIT.search(text)):
            limit = int(number[0]) if number[0].isdecimal() else int(next(spelled_in(number[0])).readings[0])
            if 0 < limit <= MAX_LIMIT:
                values[self._limit], text = limit, text[: number.start()] + text[number.end() :].lstrip()
        if self._limit and self._limit not in values and self._asks_for_one(text):
            values[self._limit] = 1
        if self._small_words_differ(text) or _PART_OF_PERIOD.search(plain(question)):
            return None
        asked = self._read(text)
        may_count = "total" in asked.words or not _WANTS_A_LIST.search(text)
        if not any(self._means(asked, phrasing, may_count) for phrasing in self._phrasings):
            return None
        return self._with_defaults(values, today)

    def likeness(self, question: str) -> float:
        """The share of its nearest phrasing's words that the question has."""
        asked = self._read(plain(question)).words
        cores = (phrasing.words - OPTIONAL.keys() - self._slots - {"count"} for phrasing in self._phrasings)
        return max((len(core & asked) / len(core) for core in cores if core), default=0)

    def _small_words_differ(self, text: str) -> bool:
        """Whether what is dropped or merged would change the question."""
        counted, singles = _COUNTS.search(text), _ONE_OF.findall(text)
        return bool(
            _NAME_AS_VERB.search(text)
            or ("now" in self._vocabulary and _PAST.search(text))
            or set(self._meaning(ordered(text))) - self._openings
            or (counted and counted[1] in self.entry.ignore)  # "How many tenants reported repairs".
            or any(
                self._plurals.intersection(self._meaning(word)) for word in singles
            )  # "What did a repair cost".
        )

    def _means(self, asked: _Reading, phrasing: _Reading, may_count: bool) -> bool:
        """`may_count`: a bare "viewings last week" asks how many."""
        if any(not OPTIONAL[word] & self._vocabulary for word in asked.words & OPTIONAL.keys()):
            return False
        words = asked.words - OPTIONAL.keys() - self._slots
        if may_count and "count" in phrasing.words:
            words |= {"count"}
        return words == phrasing.words - OPTIONAL.keys() - self._slots and asked.agrees_with(phrasing)

    def _meaning(self, text: str) -> list[str]:
        return meaning(text, self.entry.synonyms, self.entry.ignore)

    def _asks_for_one(self, text: str) -> bool:
        singular = (word for word in text.split() if not word.endswith("s"))
        return bool(self._counted) and any(self._meaning(word) == self._counted for word in singular)

    def _declared(self, phrasing: str) -> str:
        slotted = PLACEHOLDER.sub(lambda slot: f" _{slot[1]}_ " if slot[1] in self._names else " ", phrasing)
        # Relative periods are compared by name, so any day will do.
        return _with_fixed(*take_periods(plain(slotted), date(2000, 12, 31)))

    def _read(self, text: str) -> _Reading:
        words = self._meaning(text)
        roles = {word: following for word, following in pairwise(words) if word in _GOVERNING}
        if (which := _ASKS_WHICH.search(text)) and (head := self._meaning(which[1])):
            roles["which"] = head[0]
        repeated = {word for word, count in Counter(words).items() if count > 1} - OPTIONAL.keys()
        return _Reading(frozenset(words), frozenset(repeated), roles)

    def _with_defaults(self, values: dict[str, Value], today: date) -> dict[str, Value] | None:
        for name, parameter in self.entry.parameters.items():
            if name not in values:
                if parameter.default is None:
                    return None
                values[name] = default_of(parameter, today)
        return values


def default_of(parameter: Parameter, today: date) -> Value:
    """Raises ValueError."""
    assert parameter.default is not None
    if parameter.type != "period":
        return int(parameter.default) if parameter.type == "limit" else parameter.default
    rest, periods = take_periods(plain(parameter.default), today, parameter.ahead)
    if rest.strip() or len(periods) != 1:
        raise ValueError(f"`{parameter.default}` is not a period such as `last week`")
    return periods[0]


def _with_fixed(text: str, periods: list[Period]) -> str:
    """A period that is no parameter's is one more word that must agree."""
    return " ".join(
        [*text.split(), *("now" if each.name == "today" else each.name.replace(" ", "_") for each in periods)]
    )


def _take_names(text: str, choices: Sequence[str], slot: str) -> tuple[str, list[str]]:
    found: list[str] = []
    spellings = [(plain(choice).removeprefix("the "), choice) for choice in set(choices)]
    for spelling, _ in sorted(spellings, key=lambda pair: -len(pair[0])):
        if spelling and spelling in text:
            text, count = re.subn(rf"(?<!\S){re.escape(spelling)}s?(?!\S)", slot, text)
            found += [choice for other, choice in spellings if count and other == spelling]
    return text, found
