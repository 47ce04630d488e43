"""Holds each figure to the column that its table or its sentence names.

Prose has many ways to speak of a column without naming it: "300 leads converted" may well come from `signed`. So a
name counts against a figure only where two figures have each other's names, or where nothing else is said.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from agents.harness.figures import cues
from agents.harness.figures.clauses import NAME, Sentence, covered, pauses, words_in
from agents.harness.figures.columns import Column
from agents.harness.figures.evidence import Hit
from agents.harness.figures.findings import Finding, Objection, cell_in_words
from agents.harness.figures.labels import Mention, Text, stem, stems_of

_EMPTY_WORDS = set(
    map(
        stem,
        "a an the of in for by at to n num no number count total sum amount value cents eur usd gbp".split(),
    )
)
_LINKING = _EMPTY_WORDS | set(
    map(stem, "is was were are had has have s our your we you its with there came and".split())
)
_SAME = {
    "avg": "average",
    "mean": "average",
    "pct": "percent",
    "percentage": "percent",
    "prev": "previous",
    "qty": "quantity",
}


def _own_words(text: str) -> frozenset[str]:
    return frozenset(_SAME.get(each, each) for each in stems_of(text)) - _EMPTY_WORDS


class ColumnBinder:
    """For the measures of all cited results. `skeleton` has its figures covered, and `rest` its rows' names too."""

    def __init__(self, columns: Sequence[Column], text: Text, skeleton: str, rest: str) -> None:
        self._skeleton, self._rest = skeleton, rest
        self._words = {
            each: words for each in columns if each.is_measure and (words := _own_words(" ".join(each.words)))
        }
        self._with: dict[str, set[Column]] = defaultdict(set)
        for column, words in self._words.items():
            for word in words:
                self._with[word].add(column)
        self._mentions = self._mentions_in(text)
        self._starts = [each.start for each in self._mentions]

    def bind(self, findings: Sequence[Finding]) -> None:
        """`findings` are those of one sentence or table cell."""
        place = findings[0].claim.place
        if place.line.kind == "table":
            self._bind_cell(findings)
        else:
            self._bind_sentence(findings)

    def _mentions_in(self, text: Text) -> list[Mention]:
        """Words that stand together name the columns that have them all, or failing that any."""
        found: list[Mention] = []
        for token in text.tokens:
            if self._rest[token.start].isprintable() and (
                columns := self._with.get(_SAME.get(token.stem, token.stem))
            ):
                start, names = token.start, frozenset(columns)
                if found and text.plain[found[-1].end : start] in (" ", "-", "_", ""):
                    last = found.pop()
                    start, names = last.start, last.names & names or last.names | names
                found.append(Mention(start, token.end, names))
        return found

    def _bind_cell(self, findings: Sequence[Finding]) -> None:
        place = findings[0].claim.place
        label = place.line.text.strip("| ").partition("|")[0] if place.column else ""
        said = _own_words(re.sub(r"\[r\d+\]", "", f"{place.title} {label}"))
        titles = {self._called(each) for each in place.line.header.split("|")}
        named = self._called(place.title) or self._called(label)
        introduced = (
            _own_words(place.line.introduction.text[:400]) if place.line.introduction else frozenset()
        )
        for finding in findings:
            finding.named_columns = named

            def rows_left(hit: Hit, finding: Finding = finding) -> frozenset[int]:
                words = self._words.get(hit.column, frozenset())
                rivals = [each for each in named if each.result is hit.column.result or len(each.cells) == 1]
                if hit.column in named or (not rivals and words & said):
                    finding.is_named = True
                    return hit.rows
                has_its_own_title = any(hit.column in each for each in titles)
                is_other_kind = finding.claim.number.percent and not any(each.is_a_share for each in rivals)
                is_an_aside = finding is not findings[0] or not hit.column.is_measure
                is_named_too = (words & (said | introduced) or not words) and not has_its_own_title
                is_apart = not has_its_own_title and all(
                    each.result is not hit.column.result for each in rivals
                )
                is_fine = (
                    not rivals
                    or is_an_aside
                    or is_named_too
                    or is_apart
                    or (is_other_kind and not has_its_own_title)
                )
                return hit.rows if is_fine else frozenset()

            if not finding.is_settled:
                finding.narrow(rows_left, partial(_objection, finding))

    def _called(self, title: str) -> frozenset[Column]:
        """The columns whose name is all that the title says."""
        words = _own_words(re.sub(r"\[r\d+\]|\(.{0,4}\)", "", title[:200]))
        return frozenset(
            each for word in words for each in self._with.get(word, ()) if self._words[each] == words
        )

    def _bind_sentence(self, findings: Sequence[Finding]) -> None:
        start, end = findings[0].claim.place.span
        if not (
            mentions := self._mentions[bisect_left(self._starts, start) : bisect_left(self._starts, end)]
        ):
            return
        sentence = Sentence(self._skeleton[start:end], start, findings, mentions)
        nearest: dict[Finding, Mention] = {}
        for at, attachment in sentence.attachments(lambda positions: True, is_time=False).items():
            if not attachment.is_inherited:
                finding = findings[at]
                gaps = {
                    each: len(words_in(sentence.between(finding, each)[:200])) for each in attachment.mentions
                }
                nearest[finding] = min(reversed(gaps), key=gaps.__getitem__)
                finding.named_columns = nearest[finding].names
        misnamed = {
            finding: each.names for finding, each in nearest.items() if finding.columns.isdisjoint(each.names)
        }
        #: Pairs of the column that a figure is from, and the one that it is called.
        mix_ups = {
            (own, name) for finding, names in misnamed.items() for own in finding.columns for name in names
        }
        stated = {column for finding in findings for column in finding.columns}
        for finding, mention in nearest.items():
            if finding not in misnamed:
                finding.is_named = True
                kept = [hit for hit in finding.hits if hit.column in mention.names]
                finding.hits = kept or finding.hits
            elif not finding.is_settled and (
                any((name, own) in mix_ups for own in finding.columns for name in mention.names)
                or (stated.isdisjoint(mention.names) and self._says_nothing_else(finding, mention))
            ):
                finding.narrow(lambda hit: (), partial(_objection, finding))

    def _says_nothing_else(self, finding: Finding, mention: Mention) -> bool:
        """As "Revenue was €5" and "Portal had 300 leads" do."""
        place, (start, end) = finding.claim.place, finding.claim.place.span
        results = {each.result.id for each in finding.columns if each.is_measure}
        if not all(each.is_measure for each in finding.columns) or results.isdisjoint(
            each.result.id for each in mention.names
        ):
            return False
        if finding.claim.number.percent and not any(each.is_a_share for each in mention.names):
            return False
        if end - start > 400 or (mention.start > finding.start and place.line.kind != "prose"):
            return False
        if any(
            self._words.get(each, frozenset()) & _own_words(place.line.header + place.sentence)
            for each in finding.columns
        ):
            return False
        rest = covered(self._rest[start:end], [mention], NAME, start)
        is_whole_name = bool(self._called(self._skeleton[mention.start : mention.end]))
        is_simple = not (pauses().search(rest) or cues.CONTRAST.search(rest))
        return is_whole_name and is_simple and _LINKING.issuperset(stems_of(rest))


def keep_columns_whole(findings: Sequence[Finding]) -> None:
    """Whatever its title, a column of a table comes from one column of a result."""
    by_column: dict[tuple[int, int], list[Finding]] = defaultdict(list)
    for finding in findings:
        place = finding.claim.place
        is_first_in_cell = not re.search(
            r"\d", place.line.text[place.span[0] - place.line.start : finding.start - place.line.start]
        )
        if place.line.kind == "table" and finding.hits and is_first_in_cell and not finding.is_settled:
            by_column[place.line.block_start, place.column].append(finding)
    for cells in by_column.values():
        [(usual, count)] = Counter(
            each for cell in cells for each in {hit.column for hit in cell.hits}
        ).most_common(1)
        if count < 2 or count != len(cells) - 1 or not usual.is_measure:
            continue
        [odd] = [cell for cell in cells if all(hit.column is not usual for hit in cell.hits)]
        rows = odd.named_rows.get(usual.result.id, frozenset())
        others = {
            row
            for cell in cells
            if cell is not odd
            for hit in cell.hits
            if hit.column is usual
            for row in hit.rows
        }
        # A row of totals has no label, and may come from anywhere.
        if (
            len(rows) == 1
            and rows.isdisjoint(others)
            and all(hit.column.result is usual.result for hit in odd.hits)
        ):
            odd.named_columns = frozenset([usual])
            odd.narrow(lambda hit: (), partial(_objection, odd))


def _objection(finding: Finding, hit: Hit) -> Objection:
    result = hit.column.result
    meant = [each for each in finding.named_columns if each.result is result] or list(finding.named_columns)
    rows = hit.rows if meant[0].result is result else range(len(meant[0].cells))
    instead = f"{cell_in_words(meant[0], min(rows))}. " if len(meant) == len(rows) == 1 else ""
    return Objection(
        f"is `{hit.column.name}` in {result.id}, and the text gives it as `{meant[0].name}`",
        f"{instead}Put each figure beside its own name.",
    )
