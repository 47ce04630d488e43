"""Finds dates in text, in any of the languages that `cldr` has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agents.harness.figures.cldr import UNSPACED, WORD, vocabulary

# Each of these stands in for every letter of a word, so that one pattern serves all languages.
_FIRST_MONTH, _WEEKDAY = 0xE100, "\ue110"
MONTH = "[\ue101-\ue10c]+"
WEEKDAY = f"{_WEEKDAY}+"
DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er|º|°|-го)?(?![^\W" + UNSPACED + r"]|[.,]\d| ?%)"
YEAR = r"(?:19|20)\d\d(?![^\W" + UNSPACED + r"]|[.,]\d)"
#: In English these are also verbs.
_ONLY_WITH_A_CAPITAL = ("may", "march")
_ISO = r"(?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?!\d)"
_WRITINGS = [
    re.compile(rf"(?<![\d.,]){pattern}")
    for pattern in (
        _ISO,
        r"(?:(?P<year>\d{4})-W|\b(?:[Ww]eek|W|KW|Woche|[Ss]emaine|[Ss]emana) ?)(?P<week>[0-5]?\d)(?![\w]|[.,]\d)",
        r"(?P<hour>[012]?\d):00(?! ?[apAP]\.?[mM])(?: ?[-–] ?[012]?\d:\d\d)?",
        r"(?:(?P<year>\d{4}) ?[年년] ?)?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?",
        rf"(?P<day>{DAY})(?:\.? ?[-–] ?{DAY})?\.?[ -](?:of |de )?(?P<name>{MONTH})(?:\.?,? (?:de )?(?P<year>{YEAR}))?",
        rf"(?P<name>{MONTH})\.? (?P<day>{DAY})(?: ?[-–] ?{DAY})?(?:,? (?P<year>{YEAR}))?",
        rf"(?P<name>{MONTH})(?:\.?[ -](?:of |de )?(?P<year>{YEAR}))?",
        rf"(?<!\w)[QT](?P<quarter>[1-4])(?: (?P<year>{YEAR})|\b)",
        rf"(?P<year>{YEAR})",
    )
]


@dataclass(frozen=True)
class Written:
    """A date, with the parts that it gives: `year`, `quarter`, `month`, `week`, `day`, `hour`."""

    start: int
    end: int
    parts: dict[str, int]


def tagged(text: str) -> str:
    """The same length, with the names of months and weekdays replaced."""
    known = vocabulary()

    def tag(word: re.Match[str]) -> str:
        written, lower = word[0], word[0].lower()
        month = known.months.get(lower) if written not in _ONLY_WITH_A_CAPITAL else None
        month = month or known.short_months.get(written)
        # CLDR lacks the Russian, Ukrainian and Polish for "in March".
        for ending in "аяa" if not month and len(lower) > 2 and lower[-1] in "еіu" else "":
            month = month or known.months.get(lower[:-1] + ending)
        if text.startswith(".", word.end()):
            month = month or known.short_months.get(f"{written}.")
        if month:
            return chr(_FIRST_MONTH + month) * len(written)
        return _WEEKDAY * len(written) if lower in known.weekdays else written

    return WORD.sub(tag, text)


def dates_in(text: str) -> Iterator[Written]:
    """In no order. Blank out the figures first, or "March 25" may be taken for a day."""
    rest = tagged(text)
    for writing in _WRITINGS:
        found = list(writing.finditer(rest))
        for match in found:
            parts = {
                name: int(re.sub(r"\D", "", said))
                for name, said in match.groupdict().items()
                if said and name != "name"
            }
            if name := match.groupdict().get("name"):
                parts["month"] = ord(name[0]) - _FIRST_MONTH
            yield Written(*match.span(), parts)
        rest = writing.sub(lambda match: "\0" * len(match[0]), rest) if found else rest
