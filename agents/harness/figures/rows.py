"""Holds each figure to the rows that its sentence, list item or table row names."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from agents.harness.figures import cues
from agents.harness.figures.citations import Line, Place
from agents.harness.figures.clauses import Attachment, Sentence, words_in
from agents.harness.figures.evidence import Hit
from agents.harness.figures.findings import Finding, Objection, cell_in_words, row_in_words
from agents.harness.figures.labels import Mention, Names, Text, stems_of

_PRONOUN = re.compile(r"\b(?:it|its|that|this|they|their|es|sie|er|il|elle|ils)\b", re.I)
#: A column with such a title may show another row's value.
_LOOKS_ELSEWHERE = re.compile(r"\b(?:prev|prior|last|next|change|diff|best|peak|vor|préc|anter)|[Δ±前]", re.I)
#: With more words than this between them, a name may be only something that the figure is compared with.
_CLOSE_WORDS = 3
_MOST_HINTS = 20

#: By name and column: the figures that are said of it, each with whether it is its value.
_SaidOf = dict[tuple[Mention, int], dict[Finding, bool]]


class _Reading(NamedTuple):
    """Of one sentence."""

    attached: dict[Finding, Attachment]
    said_of: _SaidOf
    mentions: list[Mention]
    #: Outside it, but close enough to be what it speaks of.
    nearby: list[Mention]


class RowBinder:
    """For one column of labels in one result."""

    def __init__(self, names: Names, text: Text, skeleton: str) -> None:
        self.names, self._skeleton = names, skeleton
        self._result = names.column.result
        self.mentions = sorted(names.mentions(text), key=lambda each: each.start)
        self._starts = [each.start for each in self.mentions]

    def bind(self, findings: Sequence[Finding]) -> None:
        """`findings` are those of one sentence or table cell."""
        place, (start, end) = findings[0].claim.place, findings[0].claim.place.span
        own = [
            each
            for each in findings
            if self._columns_of(each) or not (each.candidates or each.claim.maybe_year)
        ]
        mentions = [each for each in self._within(start, end) if not _overlaps(each, own)]
        around = self._around(place)
        if not own or not (mentions or around):
            return
        # What stands around a sentence that has no name of its own acts as a label in front of it.
        front, named = (
            ("  ", mentions) if mentions else (" :", [Mention(start - 2, start - 1, _rows_of(around))])
        )
        sentence = Sentence(front + self._skeleton[start:end], start - len(front), own, named)

        def are_alike(positions: Sequence[int]) -> bool:
            return bool(set.intersection(*(self._columns_of(own[at]) for at in positions)))

        attached = {
            own[at]: each for at, each in sentence.attachments(are_alike, is_time=self.names.is_time).items()
        }
        said_of: _SaidOf = defaultdict(dict)
        for finding, attachment in attached.items():
            for mention, hit in product(attachment.mentions, self._candidates(finding)):
                is_its_value = not hit.rows.isdisjoint(mention.names) or said_of[mention, hit.column.at].get(
                    finding, False
                )
                said_of[mention, hit.column.at][finding] = is_its_value
        for finding, attachment in attached.items():
            rows = _rows_of(attachment.mentions)
            if not attachment.is_inherited or place.line.kind != "prose":
                finding.named_rows[self._result.id] = finding.named_rows.get(self._result.id, rows) & rows
            earlier = (
                self._within(place.previous, start)
                if self._may_refer_back(sentence, finding, attachment)
                else []
            )
            if not finding.is_settled:
                reading = _Reading(attached, said_of, mentions, [*earlier, *around])
                finding.narrow(partial(self._rows_left, finding, reading), partial(_objection, finding))

    def _rows_left(self, finding: Finding, reading: _Reading, hit: Hit) -> frozenset[int]:
        if hit.column.result is not self._result or not hit.column.is_numeric:
            return hit.rows
        attachment, column = reading.attached[finding], hit.column.at
        if rows := hit.rows & _rows_of(attachment.mentions):
            finding.is_named = True
            return rows
        # If its name has a value from a figure that stands as close, this one is of something else.
        for mention in attachment.mentions:
            values = (
                other for other, is_its_value in reading.said_of[mention, column].items() if is_its_value
            )
            if any(attachment.is_inherited or not reading.attached[each].is_inherited for each in values):
                return hit.rows
        # It may be of a row without a label, or of one that is named nearby and given no other value.
        free = [each for each in reading.mentions if reading.said_of[each, column].keys() <= {finding}]
        if rows := hit.rows - self.names.labelled | hit.rows & _rows_of([*free, *reading.nearby]):
            return rows
        unnamed = list(hit.rows - _rows_of(reading.mentions))[: 0 if self.names.is_time else _MOST_HINTS]
        stems = set(stems_of(finding.claim.place.sentence[:1000]))
        return frozenset(row for row in unnamed if self.names.is_hinted_at(row, stems))

    def _may_refer_back(self, sentence: Sentence, finding: Finding, attachment: Attachment) -> bool:
        start = finding.claim.place.span[0]
        gap = min(len(words_in(sentence.between(finding, each)[:200])) for each in attachment.mentions)
        return gap > _CLOSE_WORDS or bool(
            _PRONOUN.search(self._skeleton, max(start, finding.start - 100), finding.start)
        )

    def _around(self, place: Place) -> list[Mention]:
        """The names that hold for a whole table cell or list item."""
        line = place.line
        if line.kind == "list":
            opening = re.match(r"[^:–—]{1,100}(?=[:–—])", line.text)
            if opening and place.span[0] > line.start + opening.end():  # A later sentence of the item.
                return self._naming(line, *opening.span())
            return (
                self._naming(line.introduction, 0, len(line.introduction.text)) if line.introduction else []
            )
        if line.kind != "table" or line.is_header:
            return []
        looks_elsewhere = _LOOKS_ELSEWHERE.search(place.title) or cues.CONTRAST.search(place.title)
        if looks_elsewhere and self.names.is_time:
            return []
        cells = [cell.span() for cell in re.finditer(r"[^|]+", line.text) if cell[0].strip()]
        found = [each for at, cell in enumerate(cells) for each in self._naming(line, *cell, is_first=not at)]
        if found or looks_elsewhere or line.header is line.text or not place.title:
            return found
        titles = [cell.span() for cell in re.finditer(r"[^|]+|(?<=\|)(?=\|)", line.header)]
        start, end = titles[min(place.column, len(titles) - 1)]
        return self._within(line.block_start + start, line.block_start + end)

    def _naming(self, line: Line, start: int, end: int, *, is_first: bool = False) -> list[Mention]:
        """The names in that part of a line, if it is little more than them."""
        found = self._within(line.start + start, line.start + end)
        size = len(re.sub(r"\[r\d+\]|\W", "", line.text[start:end])) if found else 0
        return found if 2 * sum(each.end - each.start for each in found) >= size / (1 + is_first) else []

    def _within(self, start: int, end: int) -> list[Mention]:
        return self.mentions[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def _candidates(self, finding: Finding) -> list[Hit]:
        return [
            hit for hit in finding.candidates if hit.column.result is self._result and hit.column.is_numeric
        ]

    def _columns_of(self, finding: Finding) -> set[int]:
        return {hit.column.at for hit in self._candidates(finding)}


def _rows_of(mentions: Sequence[Mention]) -> frozenset[int]:
    return frozenset().union(*(each.names for each in mentions))


def _overlaps(mention: Mention, findings: Sequence[Finding]) -> bool:
    """A figure may happen to equal some row's id."""
    at = bisect_left(findings, mention.end, key=lambda each: each.start) - 1
    return at >= 0 and findings[at].end > mention.start


def _objection(finding: Finding, hit: Hit) -> Objection:
    column, row = hit.column, min(hit.rows)
    meant = finding.named_rows.get(column.result.id, frozenset())
    instead = f"{cell_in_words(column, min(meant))}. " if len(meant) == 1 else ""
    return Objection(
        f"is the value for {row_in_words(column, row)} in {column.result.id}, and the text gives it to another row",
        f"{instead}Put each figure beside its own name.",
    )
