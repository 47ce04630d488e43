"""Whether a figure that equals a result's number of rows is a count of those rows."""

import re
from collections.abc import Sequence
from itertools import takewhile

from agents.harness.figures.cldr import vocabulary
from agents.harness.figures.evidence import Evidence
from agents.harness.figures.findings import Finding
from agents.harness.figures.labels import Periods, Text, stem, stems_of

_ANY_ROWS = set(stems_of("rows results records entries items matches lines categories groups types kinds"))
_SMALL_WORDS = set(
    stems_of("a an the of in for by at to and or with are were is was have had has that from as")
)
_ENGLISH = re.compile(r"\b(?:the|you|your|we|our|there|had|has|have|are|were|is|of|and|with|found)\b", re.I)
#: It speaks of things that the reader is being shown.
_POINTS_AT_THEM = re.compile(
    r"\b(?:all|the|these|those|your|our|across|among|of|first|alle|der|von|ces|les|des|de|los|las|van) $",
    re.I,
)
_GROUPED = re.compile(r"\bgroup by\b|\$group|\$sortByCount|\"metrics\"", re.I)
#: Rows that have one of these are things, and not totals by some category.
_OF_A_THING = {"id", "name", "number", "email", "title", "at", "on", "date", "due", "subject"}


class Counts:
    """ "3 channels" counts the rows of leads by channel. "3 leads" and "3 complaints" don't."""

    def __init__(self, text: Text, findings: Sequence[Finding], asked: Sequence[str]) -> None:
        self._text, self._asked = text, asked
        #: What the answer counts with cells, which tells in any language what a measure is called.
        self._measured = {
            (hit.column.result.id, *self._following(each)[:1]) for each in findings for hit in each.hits
        }

    def is_of(self, finding: Finding, evidence: Evidence) -> bool:
        claim, result = finding.claim, evidence.result
        is_known = claim.admits_cut if evidence.is_cut else not result.provenance.unbacked_count
        if not (is_known and evidence.has_as_many_rows(claim)):
            return False
        if len(result.rows) == 1 and all(each.is_measure for each in evidence.columns):
            return False  # One row of totals counts nothing.
        before, following = (
            self._text.plain[max(claim.place.span[0], finding.start - 40) : finding.start],
            self._following(finding),
        )
        nouns = set(following or stems_of(f"{claim.place.title} {before}")[-3:]) - _SMALL_WORDS
        if evidence.is_cut or nouns & _names_of_its_rows(evidence):
            return True
        measures = {stem(word) for column in evidence.columns if column.is_measure for word in column.words}
        has_things = any(_OF_A_THING.intersection(column.words[-1:]) for column in evidence.columns)
        is_a_listing = not _GROUPED.search(evidence.query) and (has_things or not measures)
        tables = re.findall(r"\b(?:from|join) +([\w.]+)", evidence.query[:5000], re.I)
        # Groups of leads are not leads. With a join, we can't tell which table the groups are of.
        grouped = set(stems_of(tables[0])) if len(tables) == 1 and not has_things else set()
        is_measured = following and (
            nouns & (measures | grouped) or (result.id, following[0]) in self._measured
        )
        is_one_rows = len(finding.named_rows.get(result.id, ())) == 1 and not _POINTS_AT_THEM.search(before)
        if (is_measured or is_one_rows) and not is_a_listing:
            return False
        if (
            nouns & set(stems_of(evidence.query[:5000]))
            or _POINTS_AT_THEM.search(before)
            or self._shows(evidence)
        ):
            return True
        is_unknown = following and _ENGLISH.search(claim.place.sentence[:400])
        return is_a_listing and not (is_unknown and nouns.isdisjoint(stems_of(" ".join(self._asked))))

    def _following(self, finding: Finding) -> list[str]:
        """The first words after it, which say what it counts."""
        after = self._text.plain[finding.end : min(finding.claim.place.span[1], finding.end + 60)]
        return list(
            takewhile(lambda word: word not in _SMALL_WORDS, stems_of(re.split(r"[,.;:(\[]", after)[0])[:3])
        )

    def _shows(self, evidence: Evidence) -> bool:
        """The answer names most of the rows, or lists as many, so it is they that it counts."""
        count = len(evidence.result.rows)
        named = (
            {row for each in names.mentions(self._text) for row in each.names}
            for names in evidence.labels.all
        )
        items = len(re.findall(r"^(?:[-*•] |\d+\. |\|)", self._text.plain, re.M))
        return count > 1 and (
            any(len(rows) > count / 2 for rows in named) or items in (count, count + 2, count + 3)
        )


def _names_of_its_rows(evidence: Evidence) -> set[str]:
    names = {stem(word) for column in evidence.columns if not column.is_measure for word in column.words}
    has_periods = any(isinstance(each, Periods) for each in evidence.labels.all)
    return names | _ANY_ROWS | (set(map(stem, vocabulary().time_units)) if has_periods else set())
