"""Holds "rose", "fell" and "from … to" to the cells."""

import re
from collections.abc import Sequence
from itertools import pairwise

from agents.harness.figures import cues
from agents.harness.figures.clauses import FIGURE, pauses, words_in
from agents.harness.figures.columns import Column
from agents.harness.figures.dates import dates_in
from agents.harness.figures.evidence import Hit
from agents.harness.figures.findings import Finding, Objection, cell_in_words
from agents.harness.figures.labels import Periods

_EARLIER = {"prev", "previous", "prior", "before", "old", "last", "start", "opening"}
_LATER = {"this", "current", "curr", "after", "now", "new", "end", "latest", "closing"}
_DIFFERENCES = {"diff", "difference", "variance", "gap"}
#: The most words between a direction and its figure.
_REACH = 4
_WINDOW = 70


class Changes:
    """`text` has its figures and its rows' names covered."""

    def __init__(self, text: str) -> None:
        self._text = text

    def check(self, findings: Sequence[Finding]) -> None:
        """`findings` are those of one sentence or table cell."""
        findings = [each for each in findings if not each.is_settled]
        if not findings:
            return
        start, end = findings[0].claim.place.span
        if not (cues.DIRECTION.search(self._text, start, end) or self._is_comparative(findings)):
            return
        levels = [each for each in findings if each.hits and all(map(_is_a_level, each.hits))]
        paired = set()
        for first, second in pairwise(levels):
            if bool(first.claim.number.percent) == bool(second.claim.number.percent) and self._check_pair(
                first, second
            ):
                paired |= {first, second}
        for finding in findings:
            if finding not in paired and finding.hits:
                self._check_alone(finding)

    def _is_comparative(self, findings: Sequence[Finding]) -> bool:
        is_changed = cues.CHANGED.search(self._text, *findings[0].claim.place.span)
        return bool(is_changed) or any(cues.MORE_OR_FEWER.match(self._text, each.end) for each in findings)

    def _check_pair(self, first: Finding, second: Finding) -> bool:
        """Whether they are the two ends of a change."""
        between = self._text[first.end : second.start]
        if len(between) > _WINDOW or cues.CONTRAST.search(between) or not (first.hits and second.hits):
            return False
        lead, said_from = self._before(first), cues.FROM.search(between)
        starts = cues.FROM.search(lead) or re.search("から|에서|→|->", between)
        if starts and FIGURE not in between and (cues.TO.search(between) or re.search("から|에서", between)):
            before, after = first, second
            direction = _direction(between) or self._direction_before(
                first, starts.start() if starts.string is lead else None
            )
            direction = direction or _direction(self._after(second), last=False)
            if not (direction or cues.CHANGED.search(lead)):
                return False
        elif said_from and said_from[0].lower().startswith("from"):
            before, after = second, first
            said = pauses().split(between[: said_from.start()])[-1]
            if not (direction := _direction(said) or _direction(lead if cues.TO.search(lead) else "")):
                return False
        else:
            return False
        if fault := _fault_in(before, after, direction):
            for each in (first, second):
                each.reject(fault)
        return True

    def _check_alone(self, finding: Finding) -> None:
        lead = self._before(finding)
        if finding.claim.number.sign or re.search(r"\bfrom ?$", lead):
            return
        if said_to := cues.TO.search(lead):
            if direction := self._direction_before(finding, said_to.start()):
                finding.narrow(
                    lambda hit: _rows_that_moved(hit, direction), lambda hit: _against(hit, direction)
                )
            return
        word = cues.MORE_OR_FEWER.match(self._text, finding.end)
        direction = self._direction_before(finding, None) or (word and word.lastgroup) or ""
        if direction := direction or _direction(self._after(finding)[:14], last=False):
            finding.narrow(
                lambda hit: hit.rows if _agrees(hit, direction) else (), lambda hit: _against(hit, direction)
            )

    def _direction_before(self, finding: Finding, end: int | None) -> str:
        lead = self._before(finding)
        found = [each for each in cues.DIRECTION.finditer(f"{lead}{FIGURE}") if each.end() <= len(lead[:end])]
        return (
            str(found[-1].lastgroup) if found and len(words_in(lead[found[-1].end() : end])) <= _REACH else ""
        )

    def _before(self, finding: Finding) -> str:
        """Back to the start of its clause, or to the figure before it."""
        lead = self._text[max(finding.claim.place.span[0], finding.start - _WINDOW) : finding.start]
        # In "fell 17% from 120 to 100", the direction is that of all three.
        lead = re.sub(f"{FIGURE}+,? (?=(?:from|to|von|auf) )", "", lead).rpartition(FIGURE)[2]
        return cues.CONTRAST.split(pauses().split(lead)[-1])[-1]

    def _after(self, finding: Finding) -> str:
        rest = self._text[finding.end : min(finding.claim.place.span[1], finding.end + 24)].partition(FIGURE)[
            0
        ]
        return cues.CONTRAST.split(pauses().split(rest)[0])[0]


def _direction(text: str, *, last: bool = True) -> str:
    found = [
        str(each.lastgroup)
        for each in cues.DIRECTION.finditer(f"{text}from{FIGURE}" if text.endswith(" ") else text)
    ]
    return found[-1 if last else 0] if found else ""


def _is_a_level(hit: Hit) -> bool:
    column = hit.column
    is_a_change = column.rises_if_positive is not None or _DIFFERENCES.intersection(column.words)
    return column.is_measure and not is_a_change and not {"rank", "position"}.intersection(column.words)


def _fault_in(before: Finding, after: Finding, direction: str) -> Objection | None:
    """None if any reading of the two agrees with the text."""
    faults = []
    for old, new in ((old, new) for old in before.hits[:10] for new in after.hits[:10]):
        is_comparable = old.column.result is new.column.result or old.column.name == new.column.name
        if min(old.value, new.value) < 0 or old.column.is_in_cents != new.column.is_in_cents:
            return None
        is_contrary = (
            direction and old.value != new.value and (direction == "rise") != (new.value > old.value)
        )
        if is_contrary and (
            is_comparable or "compute" not in (old.column.result.source, new.column.result.source)
        ):
            faults.append(f"the text has a {direction} from {before.text} to {after.text}")
            continue
        if not _is_backwards(old, new, before):
            return None
        faults.append(f"{before.text} is the later of the two values, and {after.text} the earlier")
    cells = "; ".join(cell_in_words(each.hits[0].column, min(each.hits[0].rows)) for each in (before, after))
    return Objection(
        f"is in a change that runs the other way: {faults[0]}",
        f"{cells}. Give the earlier value first, and the right direction.",
    )


def _is_backwards(old: Hit, new: Hit, finding: Finding) -> bool:
    if old.column is not new.column:
        earlier, later = _order_of(old.column), _order_of(new.column)
        return bool(earlier and later and len(earlier) == len(later) and earlier > later)
    [evidence] = (each for each in finding.near if each.result is old.column.result)
    periods = [each for each in evidence.labels.all if isinstance(each, Periods)]
    if len(periods) != 1:
        return False
    olds, news = ([periods[0].moment_of(row) for row in hit.rows] for hit in (old, new))
    return None not in (*olds, *news) and min(filter(None, olds)) > max(filter(None, news))


def _order_of(column: Column) -> tuple[int, ...]:
    """From a name such as `last_month` or `revenue_2025`."""
    years = [each.parts["year"] for each in dates_in(" ".join(column.words)) if each.parts.keys() == {"year"}]
    if len(years) == 1:
        return 0, years[0]
    if "before" in column.words:  # As in `week_before_last`.
        return (-2,)
    is_earlier, is_later = (bool(words.intersection(column.words)) for words in (_EARLIER, _LATER))
    return () if is_earlier == is_later else (-1,) if is_earlier else (1,)


def _rows_that_moved(hit: Hit, direction: str) -> frozenset[int]:
    """For "rose to 100". Only a result of two periods leaves no doubt about what it rose from."""
    column, rows = hit.column, hit.column.result.rows
    days = [
        [cell for cell in row if isinstance(cell, str) and re.match(r"\d{4}-\d\d", cell)] for row in rows[:2]
    ]
    if (
        len(rows) != 2
        or not _is_a_level(hit)
        or None in column.cells
        or not all(len(each) == 1 for each in days)
    ):
        return hit.rows
    earlier, later = sorted(range(2), key=days.__getitem__)
    old, new = (float(str(column.cells[row])) for row in (earlier, later))
    is_contrary = (
        days[0] != days[1] and min(old, new) >= 0 and old != new and (direction == "rise") != (new > old)
    )
    return hit.rows - {later} if is_contrary else hit.rows


def _agrees(hit: Hit, direction: str) -> bool:
    if hit.column.rises_if_positive is None or not hit.value or not hit.column.is_numeric:
        return True
    return (direction == "rise") == ((hit.value > 0) == hit.column.rises_if_positive)


def _against(hit: Hit, direction: str) -> Objection:
    other = "fall" if direction == "rise" else "rise"
    return Objection(
        f"is given as a {direction}, and {hit.column.result.id} shows a {other}",
        f"{cell_in_words(hit.column, min(hit.rows))}. Mend the direction.",
    )
