"""Holds each claim against what it cites, and says what a model must mend."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import localcontext
from typing import Literal

from babel import Locale, numbers

from agents.harness.figures.advice import objection_to
from agents.harness.figures.binding import Binder
from agents.harness.figures.citations import normalize, without_dangling
from agents.harness.figures.claims import Claim, claims_in
from agents.harness.figures.columns import SIGNS
from agents.harness.figures.counts import Counts
from agents.harness.figures.evidence import Evidence
from agents.harness.figures.findings import Finding, Objection
from agents.harness.figures.given import Given
from agents.harness.figures.locating import MARK, MOST_CELLS, anchor_at
from agents.harness.figures.numbers import EXACT
from agents.harness.figures.quantities import before_plural, unmarked
from agents.harness.figures.references import Placed, locale_named, resolve
from agents.harness.results import Result, Results
from workspace.common.text import shorten

MAX_FAULTS = 10
#: What is joined to a figure, and so stays before its mark: a unit, and the end of emphasis or code.
_TAIL = re.compile(r"(?:[a-zA-Z]{1,4}\b|[+×]|[ \xa0]?[€£₹](?!\d))?(?:[*_`]{1,3}(?![\w*`]))?")
_WINDOW_AGAIN = re.compile(
    r" (?:before|prior|earlier|preceding|previous|that preceded|davor|zuvor|précédents|anteriores)\b"
)


@dataclass(frozen=True)
class Figure:
    text: str
    verified: bool
    #: The result that holds it.
    result: str | None = None
    #: Why it failed.
    reason: str | None = None
    #: Code `placed` it; the text `named` its row or column; its value was `found`, and no more; it is the `count` of rows.
    match: Literal["placed", "named", "found", "count"] | None = None
    #: Rows and columns, from zero.
    cells: tuple[tuple[int, int], ...] = ()
    #: Tells it from other places in the answer that have the same text.
    anchor: int = 0


@dataclass(frozen=True)
class Checked:
    #: The answer with its references written out, its citations as `[r1][r2]`, and no dangling ones.
    text: str
    #: The same, with a mark after each figure that failed.
    marked: str
    cited: list[Result]
    figures: list[Figure]
    #: What the model should mend.
    faults: list[str]


def check(
    answer: str, results: Results, given: Sequence[str], remembered: Sequence[str] = (), locale: str = "en"
) -> Checked:
    """The numbers of the user's own words are not claims: `given` in this conversation, or `remembered`."""
    text, named = normalize(answer, results)
    resolved = resolve(text, results, written_in := locale_named(locale))
    text, cited = resolved.text, {id: result for id, result in named.items() if result} | resolved.results
    faults = [
        f"There is no result {id}. Cite only results that you were shown." for id in named if id not in cited
    ]
    faults += resolved.faults
    plain, positions = unmarked(text)
    figures, pieces, done = [], [], 0
    with localcontext(EXACT):
        checker = _Checker(plain, positions, resolved.placed, cited, written_in)
        for finding, figure in checker.figures(Given(given, remembered), given):
            figures.append(replace(figure, anchor=anchor_at(plain, finding.start)))
            if finding.objection and not figure.verified:
                faults.append(f'"{shorten(figure.text, 40)}" {figure.reason}. {finding.objection.advice}')
                tail = _TAIL.match(text, positions[finding.end - 1] + 1)
                end = max(done, tail.end() if tail else 0)
                pieces += [text[done:end], "" if text.startswith(MARK, end) else MARK]
                done = end
    return Checked(
        without_dangling(text, named),
        without_dangling("".join(pieces) + text[done:], named),
        list(cited.values()),
        figures,
        _at_most(list(dict.fromkeys(faults))),
    )


class _Checker:
    def __init__(
        self, plain: str, positions: list[int], placed: list[Placed], cited: dict[str, Result], locale: Locale
    ) -> None:
        self._plain, self._positions, self._placed = plain, positions, placed
        self._evidence = {id: Evidence(result) for id, result in cited.items()}
        self._claims = list(claims_in(plain, has_decimal_comma=numbers.get_decimal_symbol(locale) == ","))
        #: By a figure's text: the result that had it earlier in the answer.
        self._seen: dict[str, Evidence] = {}

    def figures(self, users: Given, asked: Sequence[str]) -> list[tuple[Finding, Figure]]:
        if not self._claims:
            return []
        cited = list(self._evidence.values())
        binder = Binder(self._plain, self._claims, cited)
        claims = (each for each in self._claims if not binder.is_part_of_a_name(each))
        findings = [
            each for each in map(self._find, claims) if each.is_placed or not users.excuses(each.claim)
        ]
        for finding in findings:
            self._keep_to_its_currency(finding)
        binder.bind(findings)
        counts = Counts(binder.text, findings, asked)
        relying, found = Counter(each for finding in findings for each in finding.near), []
        for finding in findings:
            if finding.hits:
                found.append((finding, _verified(finding)))
            elif rows := next((each for each in finding.near if counts.is_of(finding, each)), None):
                found.append((finding, Figure(finding.text, True, rows.result.id, match="count")))
            elif not self._is_no_claim(finding):
                is_alone = all(relying[each] == 1 for each in finding.near)
                finding.objection = finding.objection or objection_to(
                    finding, cited, is_the_only_one=is_alone
                )
                found.append((finding, Figure(finding.text, False, reason=finding.objection.reason)))
        return found

    def _keep_to_its_currency(self, finding: Finding) -> None:
        written = self._plain[finding.start : finding.end + 2].rstrip("0123456789")
        if len(signs := set(SIGNS.values()).intersection(written)) == 1 and finding.claim.number.money:
            finding.narrow(
                lambda hit: hit.rows if hit.column.currency_sign in ("", *signs) else (),
                lambda hit: Objection(
                    f"is in {hit.column.currency_sign} in {hit.column.result.id}", "Write it with that sign."
                ),
            )

    def _find(self, claim: Claim) -> Finding:
        text = self._plain[claim.number.start : claim.number.end]
        if placed := self._placed_at(claim):
            near = [self._evidence[placed.result]]
            own = (
                hit
                for hit in near[0].hits(claim)
                if hit.column.at == placed.column and placed.row in hit.rows
            )
            hits = [replace(hit, rows=frozenset([placed.row])) for hit in own if hit.kind == "data"]
            return Finding(claim, text, near, hits, hits, is_settled=placed.in_table, is_placed=True)
        near = [self._evidence[id] for id in claim.place.ids or self._evidence if id in self._evidence]
        hits = [hit for each in near for hit in each.hits(claim) if hit.kind == "data"]
        if not hits and len(text) > 2 and (earlier := self._seen.get(text)):
            near, hits = [*near, earlier], [hit for hit in earlier.hits(claim) if hit.kind == "data"]
        if claim.number.money or claim.number.percent or before_plural(self._plain, claim.number):
            hits = [hit for hit in hits if hit.column.words[-1:] != ["id"] or "count" in hit.column.words]
        if any(_passes_for_the_total(claim, each) for each in near):
            hits = []
        if hits:
            self._seen[text] = self._evidence[hits[0].column.result.id]
        return Finding(claim, text, list(dict.fromkeys(near)), hits, hits)

    def _placed_at(self, claim: Claim) -> Placed | None:
        start, last = self._positions[claim.number.start], self._positions[claim.number.end - 1]
        at = bisect_right(self._placed, last, key=lambda each: each.start) - 1
        return self._placed[at] if at >= 0 and self._placed[at].end > start else None

    def _is_no_claim(self, finding: Finding) -> bool:
        """It describes a query, repeats the length of a window, or is the id of a row in some cited result."""
        claim = finding.claim
        if any(each.explains(claim) for each in finding.near):
            return True
        if finding.candidates or not finding.text.isdecimal():
            return False
        earlier = self._plain[max(0, finding.start - 200) : finding.start]
        if _WINDOW_AGAIN.match(self._plain, finding.end) and re.search(
            rf"\b{finding.text}[ -][^\W\d]", earlier
        ):
            return True
        columns = (
            hit.column
            for each in self._evidence.values()
            if each not in finding.near
            for hit in each.hits(claim)
            if hit.kind == "data"
        )
        return len(finding.text) > 2 and any(each.is_numeric and not each.is_measure for each in columns)


def _passes_for_the_total(claim: Claim, evidence: Evidence) -> bool:
    """Among 500 cut rows some id or amount is 500 too, which doesn't make that the total."""
    in_a_row = claim.place.line.kind == "table" and "total" not in claim.place.sentence.lower()
    return evidence.is_cut and evidence.has_as_many_rows(claim) and not (claim.admits_cut or in_a_row)


def _verified(finding: Finding) -> Figure:
    result = finding.hits[0].column.result
    hits = [hit for hit in finding.hits if hit.column.result is result]
    hits = [hit for hit in hits if hit.column.is_measure] or hits
    cells = sorted((row, hit.column.at) for hit in hits for row in sorted(hit.rows)[:MOST_CELLS])[:MOST_CELLS]
    match: Literal["placed", "named", "found"] = (
        "placed" if finding.is_placed else "named" if finding.is_named else "found"
    )
    return Figure(finding.text, True, result.id, match=match, cells=tuple(dict.fromkeys(cells)))


def _at_most(faults: list[str]) -> list[str]:
    if len(faults) <= MAX_FAULTS:
        return faults
    return [
        *faults[: MAX_FAULTS - 1],
        f"There are {len(faults) - MAX_FAULTS + 1} more faults: check every figure.",
    ]
