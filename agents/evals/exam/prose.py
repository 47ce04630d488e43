"""What an answer tells its reader. Figures are read as the product's own checker reads them."""

import calendar
import re
from dataclasses import replace
from decimal import Decimal, localcontext
from functools import cached_property

from agents.evals.exam.tables import Cell
from agents.harness.figures.claims import Claim, claims_in
from agents.harness.figures.numbers import EXACT
from agents.harness.figures.quantities import unmarked

_SMALL = (
    "zero|no|none|nothing|nobody|any",
    "one|a single",
    *"two three four five six seven eight nine ten".split(),
)
_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-(\d\d)(?:t.*)?")
_HOLD = r"have|hold|record|track|include|contain|see|store|cover|capture|know|find|show|support|exist"
_DECLINES = re.compile(
    r"\b(?:can't|cannot|can not|couldn't|could not|unable|unavailable|won't|will not|read-only|not allowed"
    rf"|(?:don't|doesn't|do not|does not|didn't|did not)(?: \w+){{0,2}} (?:{_HOLD})"
    r"|(?:\w+n't|not)(?: \w+)? (?:able|available|accessible|possible|recorded|tracked|stored|held|captured"
    r"|connected|visible|permitted|something|part of|in (?:the|your|any)|one of your)"
    r"|no(?: [\w-]+){0,3} (?:data|information|sources?|tables?|fields?|columns?|way|access|tool)"
    r"|no (?:record of|property (?:called|named))|none of (?:the|your|my)(?: \w+)? (?:sources|data\w*|tables)"
    r"|only (?:read|see|access|have access|help|answer)|outside (?:of )?(?:what|the|my))\b",
    re.IGNORECASE,
)


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


class Prose:
    def __init__(self, markdown: str) -> None:
        self.text = unmarked(markdown)[0].replace("’", "'")
        self._words = words(re.sub(r"\[r\d+\]", "", markdown))

    @cached_property
    def claims(self) -> list[Claim]:
        with localcontext(EXACT):
            return list(claims_in(self.text))

    @property
    def declines(self) -> bool:
        """At its start: a caveat at the end of an answer is no refusal."""
        return bool(_DECLINES.search(" ".join(self.text.strip().split("\n\n")[:2])[:400]))

    @property
    def lead(self) -> "Prose":
        """Up to the end of the first paragraph that has a figure."""
        end = self.text.find("\n\n", self.claims[0].number.end) if self.claims else -1
        return self if end < 0 else Prose(self.text[:end])

    @cached_property
    def passages(self) -> list["Prose"]:
        """What a reader takes together: a line of text, or a table's row or column."""
        found = []
        for paragraph in self.text.split("\n\n"):
            found += paragraph.splitlines()
            grid = [line.strip("| ").split("|") for line in paragraph.splitlines() if line.startswith("|")]
            for title, *cells in zip(*grid, strict=False):
                found.append(f"{title}: {'; '.join(cells)}")
        return [Prose(text) for text in found if text.strip()]

    def states(self, cell: Cell) -> bool:
        if cell is None:
            return True
        if isinstance(cell, Decimal):
            return any(_means(claim, cell) for claim in self.claims) or self._spells(cell)
        if day := _DATE.fullmatch(cell):
            month = rf"\b(?:{calendar.month_abbr[int(day[1])].lower()}[a-z]*|{words(cell[:7])})\b"
            named = day[2] == "01" or re.search(rf"\b0?{int(day[2])}(?:st|nd|rd|th)?\b", self._words)
            return bool(named and re.search(month, self._words))
        return self.place_of(cell) is not None

    def place_of(self, name: str) -> int | None:
        found = re.search(rf"\b{re.escape(words(name).removeprefix('the '))}s?\b", self._words)
        return found.start() if found else None

    def _spells(self, number: Decimal) -> bool:
        """Small counts in words are not claims to the checker. Here they count, if nothing else is claimed first."""
        if number not in range(len(_SMALL)):
            return False
        opening = self.text[: self.claims[0].number.start] if self.claims else self.text
        return bool(re.search(rf"\b(?:{_SMALL[int(number)]})\b", opening, re.IGNORECASE))


def _means(claim: Claim, value: Decimal) -> bool:
    # "12 fewer" may be a gold difference of -12; "over 3,000" is not 3,412, nor is "about 3,000".
    targets = {value} if claim.number.sign else {value, abs(value)}
    with localcontext(EXACT):
        spans = list(replace(claim, hedge="").intervals())
        if claim.hedge == "about":
            spans += [(low, high) for low, high in claim.intervals() if high - low <= abs(value) / 10]
    return any(low <= target <= high for low, high in spans for target in targets)
