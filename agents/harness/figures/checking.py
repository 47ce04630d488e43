"""Holds each claim against what it cites, and says what a model must mend."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import localcontext
from functools import cache

from agents.harness.figures.citations import normalize, without_dangling
from agents.harness.figures.claims import Claim, claims_in
from agents.harness.figures.evidence import Evidence
from agents.harness.figures.given import Given
from agents.harness.figures.numbers import EXACT
from agents.harness.figures.quantities import unmarked
from agents.harness.results import Result, Results
from workspace.common.text import shorten

MAX_FAULTS = 10
MARK = " (unverified)"
#: What is joined to a figure, and so stays before its mark: a unit, and the end of emphasis or code.
_TAIL = re.compile(r"(?:[a-zA-Z]{1,4}\b|[+×]| ?[€£₹](?!\d))?(?:[*_`]{1,3}(?![\w*`]))?")


@dataclass(frozen=True)
class Figure:
    text: str
    verified: bool
    #: The result that holds it.
    result: str | None = None
    #: Why it failed.
    reason: str | None = None


@dataclass(frozen=True)
class Checked:
    #: The answer, with its citations as `[r1][r2]` and without dangling ones.
    text: str
    #: The same, with a mark after each figure that failed.
    marked: str
    cited: list[Result]
    figures: list[Figure]
    #: What the model should mend.
    faults: list[str]


def check(answer: str, results: Results, given: Sequence[str], remembered: Sequence[str] = ()) -> Checked:
    """The numbers of the user's own words are not claims: `given` in this conversation, or `remembered`."""
    text, named = normalize(answer, results)
    cited = {id: result for id, result in named.items() if result}
    faults = [
        f"There is no result {id}. Cite only results that you were shown." for id in named if id not in cited
    ]
    plain, positions = unmarked(text)
    figures, pieces, done = [], [], 0

    @cache
    def evidence(id: str) -> Evidence:
        return Evidence(cited[id])

    with localcontext(EXACT):
        users = Given(given, remembered)
        for claim in claims_in(plain):
            if users.excuses(claim):
                continue
            written = plain[claim.number.start : claim.number.end]
            near = [evidence(id) for id in claim.place.ids or cited if id in cited]
            verdicts = {one.verdict(claim): one.result.id for one in reversed(near)}
            if "data" in verdicts:
                figures.append(Figure(written, True, verdicts["data"]))
                continue
            if any(one.explains(claim) for one in near):
                continue
            reason, advice = _failure(claim, verdicts, near, [evidence(id) for id in cited])
            figures.append(Figure(written, False, reason=reason))
            faults.append(f'"{shorten(written, 40)}" {reason}. {advice}')
            tail = _TAIL.match(text, positions[claim.number.end - 1] + 1)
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


def _failure(
    claim: Claim, verdicts: dict[str, str], near: list[Evidence], cited: list[Evidence]
) -> tuple[str, str]:
    reason = (
        f"is not in {' or '.join(one.result.id for one in near[:5])}" if near else "cites no stored result"
    )
    if "cut" in verdicts:
        return (
            f"rests on a cut result ({verdicts['cut']})",
            "It is not the total: count or aggregate in the query.",
        )
    if "literal" in verdicts:
        return (
            f"comes from a number written into the query of {verdicts['literal']}, not from data",
            "Query for it, or compute it from result cells.",
        )
    if other := next((one for one in cited if one.verdict(claim) == "data"), None):
        return reason, f"{other.result.id} has it: cite that beside it, if it is the same thing."
    if not near:
        return reason, "Cite the result that holds it, as [r1], or leave it out."
    advice = "Copy it from a cell, work it out with `compute` and cite that, or leave it out."
    if cells := [cell for one in near for cell in one.nearest(claim)]:
        advice = f"The nearest cell is {shorten(format(min(cells)[1], 'f'), 40)}. {advice}"
    return reason, advice


def _at_most(faults: list[str]) -> list[str]:
    if len(faults) <= MAX_FAULTS:
        return faults
    return [
        *faults[: MAX_FAULTS - 1],
        f"There are {len(faults) - MAX_FAULTS + 1} more faults: check every figure.",
    ]
