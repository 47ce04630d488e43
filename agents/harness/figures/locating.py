"""Finds a delivered answer's figures in its text again, which links and notes may have changed since the check."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import localcontext
from typing import Any

from agents.harness.figures.claims import claims_in
from agents.harness.figures.evidence import Evidence
from agents.harness.figures.numbers import EXACT
from agents.harness.figures.quantities import unmarked
from agents.harness.results import Result

MARK = " (unverified)"
MOST_CELLS = 50
_ANCHOR_CHARS = 16


@dataclass(frozen=True)
class Located:
    #: In the answer's `figures`.
    index: int
    start: int
    end: int


def anchor_at(plain: str, start: int) -> int:
    """A checksum of the few letters before a figure. It stops at whatever may yet become a link or a mark."""
    before = plain[max(0, start - _ANCHOR_CHARS) : start]
    return zlib.crc32("".join(re.split(r"[\n\])\d]", before)[-1].split()).encode(errors="replace"))


def locate(answer: str, figures: Sequence[Mapping[str, Any]]) -> Iterator[Located]:
    plain, positions = unmarked(answer) if figures else ("", [])
    done = 0
    for index, figure in enumerate(figures):
        for found in re.compile(
            rf"(?<!\d)(?<!\d[.,])(?<!\[r){re.escape(figure['text'])}(?![.,]?\d)"
        ).finditer(plain, done):
            is_marked = MARK in plain[found.end() : found.end() + len(MARK) + 8]
            is_anchored = figure.get("anchor") in (None, anchor_at(plain, found.start()))
            # A mark just before it takes the place of the letters that its anchor was made of.
            follows_a_mark = MARK in plain[max(0, found.start() - _ANCHOR_CHARS - len(MARK)) : found.start()]
            if (is_anchored or follows_a_mark) and (figure["verified"] or is_marked):
                yield Located(index, positions[found.start()], positions[found.end() - 1] + 1)
                done = found.end()
                break


def cells_with(text: str, result: Result) -> list[tuple[int, int]]:
    """For a figure that was stored without its cells: all those that have its value."""
    with localcontext(EXACT):
        hits = [
            hit for claim in claims_in(text) for hit in Evidence(result).hits(claim) if hit.kind == "data"
        ]
    return sorted({(row, hit.column.at) for hit in hits for row in hit.rows})[:MOST_CELLS]
