"""Reads a metric's segments in two periods, and says what carries the change."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from datasources.metrics.explaining.drivers import drivers_among, is_unchanged
from datasources.metrics.explaining.movements import WHOLE, Amount, Flow, Movement, Segment
from datasources.metrics.explaining.shapes import Shape, Sum, shape_of
from datasources.metrics.library import Usable
from datasources.metrics.periods import DAY, Span
from datasources.metrics.querying import Request, check_fit, labelled
from datasources.metrics.reading import Reader
from datasources.metrics.values import Wanted, filters_for
from datasources.stores.aggregates import Filter, as_text
from workspace.common.errors import Problem
from workspace.common.text import counted

MAX_DIMENSIONS = 10

#: Of one aggregate in one period.
Amounts = Mapping[Segment, Amount]


@dataclass(frozen=True, kw_only=True)
class Question:
    metric: str
    span: Span
    #: By default, the period before.
    against: Span | None = None
    filters: Wanted = field(default_factory=dict)
    #: The dimensions to search. By default, the metric's first ones.
    by: Sequence[str] = ()


@dataclass(frozen=True)
class Part:
    by: dict[str, Any]
    before: float | None
    after: float | None
    #: Its part in the whole change, and that as a share of it.
    change: float
    share: float | None
    #: Of a ratio: how much of `change` comes from its own ratio, and how much from its weight.
    rate: float | None
    mix: float | None


@dataclass(frozen=True)
class Explanation:
    #: As compared, which is less than was asked for if the period is still running.
    span: Span
    against: Span
    is_running: bool
    whole: Part
    drivers: list[Part]
    #: Every value of the first driver's first dimension, or else of the metric's first.
    breakdown: list[Part]
    notes: list[str]


def explain(reader: Reader, question: Question) -> Explanation:
    """Raises a Problem, a StoreError or Stopped."""
    metric = reader.library.get(question.metric)
    shape, asked = shape_of(metric), (question.span, question.against or question.span.previous())
    for start, end in asked:
        check_fit(metric, Request(metrics=[], by=question.by, filters=question.filters, start=start, end=end))
    span, against = _like_with_like(*asked, reader)
    names = list(question.by or metric.dimensions)[:MAX_DIMENSIONS]
    filters = filters_for(reader, metric.parts, question.filters, span)
    segments = _Segments(reader, names, filters)
    movements = segments.movements(shape, against, span)
    before, after = movements[WHOLE].values
    drivers = drivers_among(movements)
    is_defined = before is not None and after is not None

    def part(segment: Segment) -> Part:
        by = {names[at]: segments.shown[at, text] for at, text in segment}
        rate, mix = movements[segment].effects(movements[WHOLE]) if is_defined else (0, 0)
        change = (after or 0) - (before or 0) if is_defined and not is_unchanged(before, after) else 0
        split = (rate, mix) if shape.is_ratio and segment else (None, None)
        return Part(
            by, *movements[segment].values, rate + mix, (rate + mix) / change if change else None, *split
        )

    first = drivers[0][0][0] if drivers else 0
    breakdown = [part(segment) for segment in movements if [at for at, _ in segment] == [first]]
    notes = _notes(metric, asked, span, against) + segments.notes(metric, bool(drivers), (before, after))
    named = list(map(part, drivers))
    if any((each.share or 0) < 0 for each in named):
        notes.append("A driver with a negative share moved against the whole, and the rest made up for it.")
    return Explanation(span, against, (span, against) != asked, part(WHOLE), named, breakdown, notes)


def _like_with_like(span: Span, against: Span, reader: Reader) -> tuple[Span, Span]:
    """A period that is still running would look like a fall, so only its whole days are compared, with as many."""
    if max(span.end, against.end) <= reader.today:
        return span, against
    if (days := min((min(each.end, reader.today) - each.start).days for each in (span, against))) < 1:
        raise Problem(
            "The period has no whole day behind it yet, so there is nothing to compare. Choose an earlier one."
        )
    return Span(span.start, span.start + days * DAY), Span(against.start, against.start + days * DAY)


def _notes(metric: Usable, asked: tuple[Span, Span], span: Span, against: Span) -> list[str]:
    notes = []
    if (span, against) != asked:
        notes.append(
            f"The period is still running, so only the first {counted(span.days, 'day')} of each are compared."
        )
    elif span.days != against.days and not shape_of(metric).is_ratio:
        notes.append(f"The period has {counted(span.days, 'day')}, against {against.days}.")
    if any(part.definition.function == "count_distinct" for part in metric.parts):
        notes.append("It is a distinct count, so segments can overlap, and their shares need not add up.")
    return notes


class _Segments:
    def __init__(self, reader: Reader, names: list[str], filters: Mapping[Usable, list[Filter]]) -> None:
        self._reader, self._names, self._filters = reader, names, filters
        positions = range(len(names))
        #: The sets of dimensions that have been read whole so far.
        self._sets = [(), *combinations(positions, 1), *combinations(positions, 2)]
        #: By position and text: the value as it is shown.
        self.shown: dict[tuple[int, str | None], Any] = {}

    def movements(self, shape: Shape, before: Span, after: Span) -> dict[Segment, Movement]:
        read = {part: (self._amounts(part, before), self._amounts(part, after)) for part in self._filters}
        self._drop_restatements(list(read.values()))
        found = {segment for both in read.values() for amounts in both for segment in amounts}
        kept = [segment for segment in found if tuple(at for at, _ in segment) in self._sets]
        is_average = any(term and term[1] == "size" for term in shape.denominator)

        def flow(terms: Sum, segment: Segment) -> Flow:
            sums = [Amount(float(terms.get(None, 0)))] * 2 if segment == WHOLE else [Amount()] * 2
            for term, factor in terms.items():
                for period, amounts in enumerate(read[term[0]] if term else ()):
                    amount = amounts.get(segment, Amount())
                    amount = (
                        Amount(amount.size, amount.size, amount.size)
                        if term and term[1] == "size"
                        else amount
                    )
                    sums[period] = sums[period].plus(amount, float(factor))
            return Flow(*sums)

        return {
            segment: Movement(
                flow(shape.numerator, segment),
                flow(shape.denominator, segment) if shape.is_ratio else None,
                is_average,
            )
            for segment in sorted({WHOLE, *kept}, key=repr)
        }

    def _drop_restatements(self, read: list[tuple[Amounts, Amounts]]) -> None:
        """A dimension with no value in both periods, such as the month, only restates them, and would drown the rest."""
        compared = [(before, after) for before, after in read if len(before) > 1 and len(after) > 1]
        if compared:
            shared = {at for before, after in compared for each in before.keys() & after for at, _ in each}
            self._sets = [each for each in self._sets if shared.issuperset(each)]

    def notes(
        self, metric: Usable, has_drivers: bool, values: tuple[float | None, float | None]
    ) -> list[str]:
        searched = [name for at, name in enumerate(self._names) if (at,) in self._sets]
        notes = []
        if None in values:
            notes.append("It has no value in one of the periods, so there is no change to explain.")
        elif is_unchanged(*values):
            notes.append("It is the same in both periods, so there is no change to explain.")
        elif not searched:
            notes.append("It has no dimension to search.")
        elif not has_drivers:
            notes.append(
                f"Nothing stands out by {', '.join(searched)}: the change is spread evenly, or is within chance."
            )
        if searched and (left_out := [name for name in metric.dimensions if name not in searched]):
            notes.append(f"Not searched: {', '.join(left_out)}.")
        return notes

    def _amounts(self, part: Usable, span: Span) -> Amounts:
        dimensions = [part.dimensions[name] for name in self._names]
        aggregation = replace(
            part.definition.aggregation,
            time=part.time,
            start=span.start,
            end=span.end,
            by=[each.grouping for each in dimensions],
            filters=self._filters[part],
        )
        cells = self._reader.cells(part, aggregation, self._sets)
        if any(cell.positions for cell in cells):
            whole = {cell.positions for cell in cells}
            self._sets = [each for each in self._sets if each in whole and all((at,) in whole for at in each)]
        amounts: dict[Segment, Amount] = defaultdict(Amount)
        for cell in cells:
            labels = {
                at: labelled(dimensions[at], value)
                for at, value in zip(cell.positions, cell.values, strict=True)
            }
            segment = tuple((at, as_text(label)) for at, label in labels.items())
            self.shown |= dict(zip(segment, labels.values(), strict=True))
            amounts[segment] = amounts[segment].plus(Amount(float(cell.total), cell.size, cell.squares))
        return amounts
