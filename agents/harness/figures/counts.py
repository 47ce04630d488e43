"""Whether a figure that equals a result's number of rows is a count of those rows."""

import re
from collections.abc import Sequence

from agents.harness.figures.claims import Claim
from agents.harness.figures.cldr import vocabulary
from agents.harness.figures.evidence import Evidence
from agents.harness.figures.labels import Periods, Text, stem, stems_of

_ANY_ROWS = set(
    map(stem, "rows results records entries items matches lines categories groups types kinds".split())
)
_SMALL_WORDS = set(
    "a an the of in for by at to and or with are were is was have had has that from as select".split()
)
_ENGLISH = re.compile(r"\b(?:the|you|your|we|our|there|had|has|have|are|were|is|of|and|with|found)\b", re.I)
#: It speaks of things that the reader is being shown.
_POINTS_AT_THEM = re.compile(
    r"\b(?:all|the|these|those|your|our|across|among|first|alle|ces|les|los|las) $", re.I
)
_GROUPED = re.compile(r"\bgroup by\b|\$group|\$sortByCount|\"metrics\"", re.I)


def counts_its_rows(claim: Claim, evidence: Evidence, text: Text, asked: Sequence[str]) -> bool:
    """ "3 channels" counts the rows of leads by channel. "3 leads" and "3 complaints" don't."""
    number, place = claim.number, claim.place
    before, after = (
        text.plain[max(place.span[0], number.start - 40) : number.start],
        text.plain[number.end : place.span[1]],
    )
    following = [
        each for each in stems_of(re.split(r"[,.;:(\[]", after[:60])[0])[:3] if each not in _SMALL_WORDS
    ]
    nouns = set(following or stems_of(f"{place.title} {before}")[-3:]) - _SMALL_WORDS
    measures = {stem(word) for column in evidence.columns if column.is_measure for word in column.words}
    labels = {stem(word) for column in evidence.columns if not column.is_measure for word in column.words}
    has_periods = any(isinstance(each, Periods) for each in evidence.labels.all)
    if nouns & (labels | _ANY_ROWS) or (
        has_periods and (number.time_unit or nouns & vocabulary().time_units.keys())
    ):
        return True
    is_a_listing = not _GROUPED.search(evidence.query) and (not measures or _has_ids_or_times(evidence))
    if following and following[0] in measures and not is_a_listing:
        return False
    if nouns & (set(stems_of(evidence.query[:5000])) - measures - _counted_table(evidence, is_a_listing)):
        return True
    if claim.admits_cut or _POINTS_AT_THEM.search(before) or _shows_them(evidence, text):
        return True
    is_unknown = (
        bool(following)
        and _ENGLISH.search(place.sentence[:400])
        and nouns.isdisjoint(stems_of(" ".join(asked)))
    )
    return is_a_listing and not is_unknown


def _has_ids_or_times(evidence: Evidence) -> bool:
    """Or as little as a name each. Such rows are things, not totals by some category."""
    marks = {"id", "name", "number", "email", "title", "at", "on", "date", "due", "subject"}
    return any(marks.intersection(column.words[-1:]) for column in evidence.columns)


def _counted_table(evidence: Evidence, is_a_listing: bool) -> set[str]:
    """Groups of leads are not leads. With a join, we can't tell which table the groups are of."""
    tables = re.findall(r"\b(?:from|join) +([\w.]+)", evidence.query[:5000], re.I)
    has_names = any(column.words[-1:] in (["name"], ["id"]) for column in evidence.columns)
    return set(stems_of(tables[0])) if len(tables) == 1 and not (is_a_listing or has_names) else set()


def _shows_them(evidence: Evidence, text: Text) -> bool:
    """The answer names most of the rows, or lists as many, so it is they that it counts."""
    count = len(evidence.result.rows)
    named = ({row for each in names.mentions(text) for row in each.names} for names in evidence.labels.all)
    items = len(re.findall(r"^(?:[-*•] |\d+\. |\|)", text.plain, re.M))
    return count > 1 and (
        any(len(rows) > count / 2 for rows in named) or items in (count, count + 2, count + 3)
    )
