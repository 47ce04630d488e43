"""The user's own numbers, which an answer may repeat without citing anything."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from agents.harness.figures.claims import Claim
from agents.harness.figures.numbers import Number, numbers_in
from agents.harness.figures.quantities import quantities_in, without_days
from workspace.common.text import words_of

_FILLERS = set(
    "that this with what when from have were than then they them their your about over under more last each "
    "every there which will should always the and our for you are was per has had".split()
)


class Given:
    def __init__(self, asked: Sequence[str], remembered: Sequence[str]) -> None:
        self._asked = [number for text in asked for number in _numbers(text)]
        lines = {line for text in remembered for line in text.splitlines() if re.search(r"\d", line)}
        self._remembered = [(_stems(line), _numbers(line)) for line in lines]

    def excuses(self, claim: Claim) -> bool:
        """A remembered number counts only in a sentence about the same thing."""
        topic = _stems(f"{claim.place.sentence} {claim.place.title}") if self._remembered else set()
        related = [number for stems, numbers in self._remembered if stems & topic for number in numbers]
        return any(_is_repeated(number, claim.number) for number in (*self._asked, *related))


def numbers_given(texts: Sequence[str]) -> set[Decimal]:
    return {value for text in texts for number in _numbers(text) for value in number.readings}


def _numbers(text: str) -> list[Number]:
    text = without_days(text)
    return [*quantities_in(text), *(replace(number, bare=True) for number in numbers_in(text))]


def _is_repeated(given: Number, claimed: Number) -> bool:
    if bool(given.percent) != bool(claimed.percent) or (claimed.money and given.bare):
        return False
    return not set(given.readings).isdisjoint(claimed.readings)


def _stems(text: str) -> set[str]:
    words = (word for word in words_of(text) if word.isalpha() and len(word) > 2 and word not in _FILLERS)
    return {word.removesuffix("s")[:5] for word in words}
