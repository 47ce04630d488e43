"""Finds a delivered answer's figures again: where each is written, and which cells it came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import localcontext
from typing import Any

from agents.harness.figures.checking import MARK
from agents.harness.figures.claims import Claim, claims_in
from agents.harness.figures.evidence import Evidence
from agents.harness.figures.numbers import EXACT
from agents.harness.figures.quantities import unmarked
from agents.harness.results import Result

MOST_CELLS = 50
#: How far behind a figure its mark can be: past a unit and the end of emphasis.
_TAIL_CHARS = 8


@dataclass(frozen=True)
class Located:
    #: In the answer's `figures`.
    index: int
    start: int
    end: int
    claim: Claim


def locate(answer: str, figures: Sequence[Mapping[str, Any]]) -> Iterator[Located]:
    """Figures are the answer's claims in order, less those that were excused."""
    if not figures:
        return
    plain, positions = unmarked(answer)
    with localcontext(EXACT):
        claims = list(claims_in(plain))
    done = 0
    for index, figure in enumerate(figures):
        for at in range(done, len(claims)):
            start, end = claims[at].number.start, claims[at].number.end
            if plain[start:end] == figure["text"] and (
                figure["verified"] or MARK in plain[end : end + _TAIL_CHARS + len(MARK)]
            ):
                yield Located(index, positions[start], positions[end - 1] + 1, claims[at])
                done = at + 1
                break


def cells_of(claim: Claim, result: Result) -> list[tuple[int, int]]:
    """Rows and columns, from zero. Among equal cells, those whose row is named beside the figure."""
    with localcontext(EXACT):
        cells = list(Evidence(result).cells(claim))
    beside = claim.place.sentence.casefold()

    def named(row: int) -> int:
        labels = (cell for cell in result.rows[row] if isinstance(cell, str))
        return sum(len(label) for label in labels if label.casefold() in beside)

    best = max((named(row) for row, _ in cells), default=0)
    return [cell for cell in cells if named(cell[0]) == best][:MOST_CELLS]
