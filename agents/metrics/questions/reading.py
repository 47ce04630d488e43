"""Turns a plain question into requests for metrics."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial

from agents.metrics.questions.naming import take_metrics
from agents.metrics.questions.sentence import NotPlain, Sentence, require, words
from agents.metrics.questions.slicing import Slicer, Slicing
from agents.metrics.questions.timing import take_timing, up_to_today
from agents.verified.periods import Period
from agents.verified.wording import without_courtesy
from datasources.metrics.library import Library, Usable
from datasources.metrics.querying import Request
from datasources.stores.aggregates import PERIOD_START

#: The values that the member can see of a dimension of these metrics.
ValuesOf = Callable[[Sequence[Usable], str], Sequence[str]]

#: With more words than this left over, the stores are not asked whether some of them are values.
MOST_WORDS_LEFT = 16
_SHORTEST_DAYS = {"day": 1, "week": 7, "month": 28, "quarter": 90, "year": 365}
_POLITE = r"please|pls|plz|kindly|thanks|thx|^(?:hi|hey|hello|ok|okay|so|quick)(?: there)?"
_NOW = r"right now|now|currently|current|at the moment|at present"
_ALL_TIME = r"(?:(?:of|for|over|across) )?all time|ever|so far|to date"
_METRICS = r"_metric\d(?: and (?:the |our )?_metric\d)*"
#: These fit only what adds up over time: "how much MRR did we make" asks for its change.
_GAINING = (
    r"make|made|generated?|earn(?:ed)?|bring in|brought in|get|got|do|done|add(?:ed)?|gain(?:ed)?|see|seen"
)
_ASKING = [
    re.compile(wording)
    for wording in (
        rf"(?:(?:what (?:is|s|was|are|were|has|have)|whats|tell (?:me|us)|check"
        rf"|(?P<show>(?:show|give|get|pull|send|list)(?: me| us)?)) )?(?:what )?(?:the |our )?"
        rf"(?:(?P<count>(?:number|count|no) of |# (?:of )?)|(?P<amount>amount of ))?{_METRICS}"
        rf"(?: (?P<counted>count)| figures?| numbers?| is| was| were| been)?",
        rf"(?:(?:tell|show) (?:me|us) )?how (?:(?P<count>many)|(?P<amount>much))(?: (?:was|were|is|are))?"
        rf"(?: the| our)? {_METRICS}(?: (?:was|were|is|are) there| there (?:was|were|is|are)| have there been"
        rf"|(?: (?:did|do|does|have|has))?(?: we)?(?: ve| have)? (?:have|has|had|(?P<gain>{_GAINING})))?",
    )
]


@dataclass(frozen=True)
class PlainQuestion:
    metrics: list[Usable]
    #: None, one, or the two that it compares.
    periods: list[Period]
    slicing: Slicing

    @property
    def requests(self) -> list[Request]:
        whole = Request(metrics=[each.name for each in self.metrics], **vars(self.slicing))
        return [replace(whole, start=each.start, end=each.end) for each in self.periods] or [whole]


def read(question: str, library: Library, today: date, values_of: ValuesOf) -> PlainQuestion | None:
    """None unless every word is accounted for. Raises what `values_of` raises."""
    try:
        sentence = Sentence(words(question))
        require(metrics := take_metrics(sentence, library))
        in_order = [metrics[int(at)] for at in re.findall(r"_metric(\d+)", sentence.text)]
        require(len(set(in_order)) == len(metrics))
        reading = _Reading(sentence, in_order, today, Slicer(in_order, cache(partial(values_of, in_order))))
        try:
            return reading.rest(with_values=False)
        except NotPlain:
            require(
                len(sentence.text.split()) <= MOST_WORDS_LEFT
                and not sentence.find("why|not|except|excluding")
            )
            return reading.rest(with_values=True)
    except NotPlain:
        return None


class _Reading:
    """Of a question whose metrics have been found."""

    def __init__(self, sentence: Sentence, metrics: list[Usable], today: date, slicer: Slicer) -> None:
        self._metrics, self._today, self._slicer = metrics, today, slicer
        parts = [part for metric in metrics for part in metric.parts]
        self._has_edges = any(part.definition.edges for part in parts)
        #: Its value is that of one moment, not of the rows in a period.
        self._is_balance = not any(part.time or PERIOD_START in part.definition.edges for part in parts)
        self._functions = {None if each.inputs else each.definition.function for each in metrics}

        self._is_comparison = bool(
            sentence.take(r"how (?:did|does|do) (.*) compare (?=to|with|against)(\w+)", r"\1 \2")
            or sentence.take(r"compare|(?:a )?comparison(?: of)?")
        )
        sentence.text = without_courtesy(sentence.text)
        while sentence.take(_POLITE):
            pass
        self._periods = take_timing(
            sentence, today, is_balance=self._is_balance, is_comparison=self._is_comparison
        )
        self._text = sentence.text

    def rest(self, *, with_values: bool) -> PlainQuestion:
        sentence, slicing, periods = Sentence(self._text), Slicing(), self._periods
        if with_values:
            self._slicer.take_filters(sentence, slicing, is_comparison=self._is_comparison)
        sentence.take(
            r"break down (.*?) by|break (.*?) down by|(?:a |the )?(?:breakdown|split)(?: of)? (.*?) by",
            r"\1\2\3 by",
        )
        self._slicer.take_groupings(sentence, slicing)
        is_sliced = bool(slicing.by or slicing.grain)
        if is_sliced:
            sentence.take(r"(?:a )?(?:breakdown|trend)(?: of)?")
        is_total = self._take_totals(sentence, slicing)
        if not periods and self._is_balance:
            sentence.take(_NOW)
        elif not periods:
            # "What is our revenue?" hardly ever means since the beginning.
            require(sentence.take(_ALL_TIME) or is_total or is_sliced)
        require(not self._is_comparison or is_sliced or len(periods) == 2)
        self._check_asking(sentence.text, may_be_a_list=not (is_sliced or is_total or len(periods) == 2))
        return PlainQuestion(self._metrics, self._fitted(periods, slicing), slicing)

    def _take_totals(self, sentence: Sentence, slicing: Slicing) -> bool:
        adds_up = self._functions <= {"sum", "count", "count_distinct"}
        is_total = bool(sentence.take(r"overall|altogether" + r"|in total|totals?" * adds_up))
        # Several metrics, periods or values are each shown, which would not be their total.
        is_several = len(self._periods) > 1 or any(len(each) > 1 for each in slicing.filters.values())
        require(not (is_total and (is_several or len(self._metrics) > 1)))
        return is_total

    def _check_asking(self, text: str, *, may_be_a_list: bool) -> None:
        text = re.sub(r"(_metric\d) (?=_metric\d and _metric)", r"\1 and ", text)  # A comma stood there.
        asking = next(filter(None, (wording.fullmatch(text) for wording in _ASKING)), None)
        require(asking)
        assert asking
        said = {name for name, found in asking.groupdict().items() if found}
        counts = self._functions & {"count", "count_distinct"}
        if said & {"count", "counted"}:
            require(counts == self._functions)  # "How many sales" is not their sum.
        elif counts and len(self._metrics) == 1:
            require("amount" not in said and not ("show" in said and may_be_a_list))
        if "gain" in said:
            require(not self._has_edges and not self._is_balance and self._functions <= {"sum", "count"})

    def _fitted(self, periods: list[Period], slicing: Slicing) -> list[Period]:
        if not any(each.has_time for each in self._metrics) and [each.name for each in periods] == ["today"]:
            return []
        if len(periods) == 2:
            require(not (slicing.grain or slicing.top))
        if slicing.grain:
            require(all((each.end - each.start).days >= _SHORTEST_DAYS[slicing.grain] for each in periods))
        # Days to come would show as zeros, or move a balance to a day that nobody knows yet.
        return [
            up_to_today(each, self._today) if slicing.grain or self._has_edges else each for each in periods
        ]
