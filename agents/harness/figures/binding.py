"""Narrows each figure to the cells that the words around it allow."""

import re
from collections.abc import Sequence
from itertools import groupby

from agents.harness.figures.changes import Changes
from agents.harness.figures.citations import CITATION
from agents.harness.figures.claims import Claim
from agents.harness.figures.clauses import FIGURE, NAME, covered
from agents.harness.figures.evidence import Evidence
from agents.harness.figures.findings import Finding, Objection
from agents.harness.figures.labels import Text
from agents.harness.figures.measures import Measures, ProseBinder
from agents.harness.figures.rows import RowBinder
from agents.harness.figures.tables import bind_tables
from agents.harness.figures.timeline import Timeline

_OWN_CITATIONS = re.compile(rf"[^{FIGURE}\[,;]{{0,30}}((?:\[r\d+\])+)")


class Binder:
    def __init__(self, plain: str, claims: Sequence[Claim], cited: Sequence[Evidence]) -> None:
        self._with_citations = covered(plain, (each.number for each in claims), FIGURE)
        self._skeleton = CITATION.sub(lambda citation: " " * len(citation[0]), self._with_citations)
        # A year in front of a noun is a claim, and may still name a row.
        years = (each.number for each in claims if not each.maybe_year)
        self.text, self._cited = Text(plain, covered(plain, years, FIGURE)), cited
        self._rows = [
            RowBinder(names, self.text, self._skeleton) for each in cited for names in each.labels.all
        ]
        self._rows = [each for each in self._rows if each.mentions]
        names = [
            each
            for binder in self._rows
            for each in binder.mentions
            if not plain[each.start : each.end].isdecimal()
        ]
        # A number in a label that the query made up, such as '900 leads', is still a claim.
        stored = (
            each for binder in self._rows if binder.names.column.origin.data for each in binder.mentions
        )
        self._names = covered(" " * len(plain), set(stored).intersection(names), NAME)
        self._rest = covered(self._skeleton, names, NAME)

    def is_part_of_a_name(self, claim: Claim) -> bool:
        """As the 54 of "Studio 54" is."""
        return self._names[claim.number.start] == self._names[claim.number.end - 1] == NAME

    def bind(self, findings: Sequence[Finding]) -> None:
        sentences = [list(each) for _, each in groupby(findings, key=lambda each: each.claim.place.span)]
        for sentence in sentences:
            self._keep_to_own_citations(sentence)
            for rows in self._rows:
                rows.bind([each for each in sentence if not _is_an_id(each)] or sentence)
        measures = Measures([column for each in self._cited for column in each.columns])
        prose = [each for each in sentences if each[0].claim.place.line.kind != "table"]
        ProseBinder(measures, self.text, self._skeleton, self._rest).bind(prose)
        bind_tables([each for each in sentences if each[0].claim.place.line.kind == "table"], measures)
        changes = Changes(self._rest, Timeline(self._cited))
        for sentence in sentences:
            changes.check(sentence)

    def _keep_to_own_citations(self, sentence: Sequence[Finding]) -> None:
        """Catches "36 [r1] against 42 [r2]" where each figure is the other result's."""
        if len(sentence) < 2 or len(sentence[0].near) < 2:
            return
        astray = {}
        for finding in sentence:
            own = _OWN_CITATIONS.match(self._with_citations, finding.end, finding.claim.place.span[1])
            cited, holding = (
                set(CITATION.findall(own[1])) if own else set(),
                {each.result.id for each in finding.columns},
            )
            if cited & holding:
                finding.hits = [hit for hit in finding.hits if hit.column.result.id in cited]
            elif cited and holding:
                astray[finding] = cited, holding
        mix_ups = {(one, other) for cited, holding in astray.values() for one in cited for other in holding}
        for finding, (cited, holding) in astray.items():
            if any((other, one) in mix_ups for one in cited for other in holding):
                reason = f"is in {min(holding)}, and the text gives it as the figure of {min(cited)}"
                finding.reject(Objection(reason, "Two figures, or their citations, have changed places."))


def _is_an_id(finding: Finding) -> bool:
    return bool(finding.candidates) and all(
        each.is_numeric and not each.is_measure for each in finding.columns
    )
