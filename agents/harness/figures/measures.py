"""Holds each figure in prose to the column that its sentence names.

Prose has many ways to speak of a column without naming it: "300 leads converted" may well come from `signed`. So a
name counts against a figure only where two figures have each other's names, or where nothing else is said.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from agents.harness.figures import cues
from agents.harness.figures.clauses import FIGURE, Sentence, pauses, words_in
from agents.harness.figures.columns import Column
from agents.harness.figures.evidence import Hit
from agents.harness.figures.findings import Finding, Objection, cell_in_words
from agents.harness.figures.labels import Mention, Text, stems_of

_EMPTY_WORDS = set(
    stems_of("a an the of in for by at to on with n num no number count total sum amount value")
)
_UNITS = set(stems_of("cents eur usd gbp ms seconds minutes hours days c f kg km t"))
_LINKING = _EMPTY_WORDS | _UNITS
_LINKING |= set(
    stems_of("is was were are had has have s our your we you its their there came and just only about around")
)
_SAME = {"mean": "avg", "averaged": "avg", "average": "avg", "minimum": "min", "maximum": "max"}
_SAME |= {"percent": "pct", "percentage": "pct", "previous": "prev", "quantity": "qty"}
#: Words that agree this far are taken as one, such as "estimate" and "estimated", or "visits" and "visitas".
_ROOT_LETTERS = 5


def root_of(stem: str) -> str:
    return _SAME.get(stem, stem)[:_ROOT_LETTERS]


def own_words(text: str) -> frozenset[str]:
    """Those that could tell one column from another."""
    words = set(stems_of(re.sub(r"\[r\d+\]", "", text[:400]))) - _EMPTY_WORDS
    return frozenset(map(root_of, words - _UNITS or words - {"cent"}))


class Measures:
    """The columns of all cited results, by the words of their names."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._words = {each: own_words(" ".join(each.words)) for each in columns if each.is_measure}
        self._having: dict[str, set[Column]] = defaultdict(set)
        for column, words in self._words.items():
            for word in words:
                self._having[word].add(column)

    def words_of(self, column: Column) -> frozenset[str]:
        return self._words.get(column, frozenset())

    def having(self, word: str) -> frozenset[Column]:
        return frozenset(self._having.get(word, ()))

    def called(self, title: str) -> frozenset[Column]:
        """Those whose name is all that the title says."""
        words = own_words(re.sub(r"\(.{0,4}\)", "", title[:200]))
        return frozenset(each for word in words for each in self.having(word) if self._words[each] == words)


class ProseBinder:
    """`skeleton` is the answer with its figures covered. `rest` has its rows' names covered too."""

    def __init__(self, measures: Measures, text: Text, skeleton: str, rest: str) -> None:
        self._measures, self._skeleton, self._rest = measures, skeleton, rest
        self._mentions = self._mentions_in(text)
        self._starts = [each.start for each in self._mentions]

    def bind(self, sentences: Sequence[Sequence[Finding]]) -> None:
        nearest = {
            finding: mention for each in sentences for finding, mention in self._nearest_in(each).items()
        }
        misnamed = {
            finding: each for finding, each in nearest.items() if finding.columns.isdisjoint(each.names)
        }
        #: Pairs of the column that a figure is from, and the one that it is called.
        mix_ups = {
            (own, name)
            for each, mention in misnamed.items()
            for own in each.columns
            for name in mention.names
        }
        for finding, mention in nearest.items():
            finding.named_columns = mention.names
            if finding not in misnamed:
                finding.is_named = True
                finding.hits = [hit for hit in finding.hits if hit.column in mention.names] or finding.hits
            elif self._is_swapped(finding, mention, mix_ups) or self._says_nothing_else(finding, mention):
                finding.narrow(lambda hit: (), partial(wrong_column, finding))

    def _mentions_in(self, text: Text) -> list[Mention]:
        """Words that stand together name the columns that have them all, or failing that any."""
        found: list[Mention] = []
        for token in (each for each in text.tokens if self._rest[each.start].isprintable()):
            if names := self._measures.having(root_of(token.stem)):
                start = token.start
                if found and text.plain[found[-1].end : start] in (" ", "-", "_", ""):
                    last = found.pop()
                    start, names = last.start, last.names & names or last.names | names
                found.append(Mention(start, token.end, names))
        return found

    def _nearest_in(self, findings: Sequence[Finding]) -> dict[Finding, Mention]:
        """The name in each figure's clause that is closest to it. Of two, the one behind it, as in "42 leads"."""
        start, end = findings[0].claim.place.span
        if not (
            mentions := self._mentions[bisect_left(self._starts, start) : bisect_left(self._starts, end)]
        ):
            return {}
        sentence, nearest = Sentence(self._skeleton[start:end], start, findings, mentions), {}
        for at, attachment in sentence.attachments(lambda positions: True, is_time=False).items():
            if not attachment.is_inherited:
                gaps = {
                    each: len(words_in(sentence.between(findings[at], each)[:200]))
                    for each in attachment.mentions
                }
                nearest[findings[at]] = min(reversed(gaps), key=gaps.__getitem__)
        # However the sentence is built, "903 invoices" names its own column.
        by_start = {each.start: each for each in mentions if self._skeleton[each.start - 1] == " "}
        for finding in findings:
            if (next_word := by_start.get(finding.end + 1)) and not finding.columns.isdisjoint(
                next_word.names
            ):
                nearest[finding] = next_word
        return nearest

    def _is_swapped(self, finding: Finding, mention: Mention, mix_ups: set[tuple[Column, Column]]) -> bool:
        is_other_kind = finding.claim.number.percent and not any(each.is_a_share for each in mention.names)
        is_a_change = any(each.is_a_change for each in finding.columns)
        pairs = ((name, own) for own in finding.columns for name in mention.names)
        return not (is_other_kind or is_a_change) and any(each in mix_ups for each in pairs)

    def _says_nothing_else(self, finding: Finding, mention: Mention) -> bool:
        """As "its revenue was €5" and "Portal had 300 leads" do."""
        place, own = finding.claim.place, finding.columns
        rivals = [each for each in mention.names if any(each.result is column.result for column in own)]
        if not (rivals and all(each.is_measure and not each.is_a_change for each in own)):
            return False
        if finding.claim.number.percent and not any(each.is_a_share for each in rivals):
            return False
        said = own_words(place.line.header) | own_words(place.sentence)
        start, end = place.span
        if mention.start < finding.start:
            said = own_words(place.line.header)
            start, end = self._clause_around(mention.start, finding.end, place.span)
        elif place.line.kind != "prose":
            return False
        rest = f"{self._rest[start : mention.start]} {self._rest[mention.end : end]}"
        is_simple = rest.count(FIGURE) == finding.end - finding.start and not pauses().search(rest)
        is_whole_name = self._measures.called(self._skeleton[mention.start : mention.end])
        is_named_too = any(self._measures.words_of(each) & said for each in own)
        return bool(is_simple and is_whole_name and not is_named_too and _LINKING.issuperset(stems_of(rest)))

    def _clause_around(self, start: int, end: int, sentence: tuple[int, int]) -> tuple[int, int]:
        """A clause that a contrast follows is not over: "revenue was €5 behind plan"."""
        before = self._rest[max(sentence[0], start - 100) : start]
        lead = re.split(r"[:：]", cues.CONTRAST.split(pauses().split(before)[-1])[-1])[-1]
        tail = re.split(r"[,;(]| and ", self._rest[end : min(sentence[1], end + 100)])[0]
        return start - len(lead), end + len(tail)


def wrong_column(finding: Finding, hit: Hit) -> Objection:
    result = hit.column.result
    named = sorted(finding.named_columns, key=lambda each: (each.result.id, each.at))
    meant = [each for each in named if each.result is result] or named
    rows = hit.rows if meant[0].result is result else range(len(meant[0].cells))
    instead = f"{cell_in_words(meant[0], min(rows))}. " if len(meant) == len(rows) == 1 else ""
    return Objection(
        f"is `{hit.column.name}` in {result.id}, and the text gives it as `{meant[0].name}`",
        f"{instead}Put each figure beside its own name.",
    )
