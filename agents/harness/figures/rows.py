"""Holds each figure to the rows that its sentence, list item or table row names."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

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


class RowBinder:
    """For one column of labels in one result."""

    def __init__(self, names: Names, text: Text, skeleton: str) -> None:
        self.names, self._skeleton = names, skeleton
        self._result = names.column.result
        self.mentions = sorted(names.mentions(text), key=lambda each: each.start)
        self._starts = [each.start for each in self.mentions]

    def bind(self, findings: Sequence[Finding]) -> None:
        """`findings` are those of one sentence or table cell."""
        place = findings[0].claim.place
        own = [each for each in findings if self._columns_of(each) or not each.candidates]
        mentions = [each for each in self._within(*place.span) if not _overlaps(each, findings)]
        around = self._around(place)
        if not own or not (mentions or around):
            return
        start, end = place.span
        # What stands around the sentence acts as a label in front of it.
        lead = (
            []
            if mentions
            else [Mention(start - 2, start - 1, frozenset().union(*(each.names for each in around)))]
        )
        sentence = Sentence(
            f" {':' if lead else ' '}{self._skeleton[start:end]}", start - 2, own, lead or mentions
        )

        def are_alike(positions: Sequence[int]) -> bool:
            return bool(set.intersection(*(self._columns_of(own[at]) for at in positions)))

        attached = sentence.attachments(are_alike, is_time=self.names.is_time)
        #: By name and column: the figures that are said of it, and whether any of them is its value.
        taken: dict[tuple[Mention, int], set[int]] = defaultdict(set)
        satisfied = set()
        for at, attachment in attached.items():
            for mention, hit in (
                (each, hit) for each in attachment.mentions for hit in self._candidates(own[at])
            ):
                taken[mention, hit.column.at].add(at)
                if not hit.rows.isdisjoint(mention.names):
                    satisfied.add((mention, hit.column.at))
        for at, attachment in attached.items():
            finding, named = own[at], frozenset().union(*(each.names for each in attachment.mentions))
            earlier = (
                self._within(place.previous, start)
                if self._may_refer_back(sentence, finding, attachment)
                else []
            )

            def rows_left(
                hit: Hit, at: int = at, named: frozenset[int] = named, earlier: list[Mention] = earlier
            ) -> frozenset[int]:
                if hit.column.result is not self._result or not hit.column.is_numeric:
                    return hit.rows
                if rows := hit.rows & named:
                    own[at].is_named = True
                    return rows
                if any((each, hit.column.at) in satisfied for each in attached[at].mentions):
                    return (
                        hit.rows
                    )  # The name has its value from another figure, so this one is of something else.
                free = [each for each in mentions if not taken[each, hit.column.at] - {at}] + earlier + around
                return self._not_contradicted(hit, free, own[at])

            if not attachment.is_inherited or finding.claim.place.line.kind != "prose":
                finding.named_rows[self._result.id] = finding.named_rows.get(self._result.id, named) & named
            if not finding.is_settled:
                finding.narrow(rows_left, partial(_objection, finding))

    def _not_contradicted(self, hit: Hit, free: Sequence[Mention], finding: Finding) -> frozenset[int]:
        """Rows without a label, and those that the text names nearby and gives no other value."""
        rows = (hit.rows - self.names.labelled).union(*(hit.rows & each.names for each in free))
        if rows or self.names.is_time or len(hit.rows) > 20 or free:
            return rows
        stems = set(stems_of(finding.claim.place.sentence[:1000]))
        return frozenset(row for row in hit.rows if self.names.is_hinted_at(row, stems))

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
