"""Holds "rose", "fell", "more", "fewer" and "from … to" to the cells."""

import re
from collections.abc import Sequence
from itertools import pairwise

from agents.harness.figures import cues
from agents.harness.figures.clauses import FIGURE, pauses, words_in
from agents.harness.figures.evidence import Hit
from agents.harness.figures.findings import Finding, Objection, cell_in_words
from agents.harness.figures.timeline import Timeline

#: These follow the earlier value, and need no word before it.
_ONWARDS = re.compile("から|에서|→|->")
_RANGES = re.compile(r"\b(?:rang|var[iy]|reich|oscil|allant|schwank)", re.I)
#: The most words between a direction and its figure, and the most characters between the ends of a change.
_REACH, _WINDOW = 4, 70


class Changes:
    """`text` has its figures and its rows' names covered."""

    def __init__(self, text: str, timeline: Timeline) -> None:
        self._text, self._timeline = text, timeline

    def check(self, findings: Sequence[Finding]) -> None:
        """`findings` are those of one sentence or table cell."""
        if findings[0].is_settled:
            return
        self._check_comparatives(findings)
        span = findings[0].claim.place.span
        if not any(each.search(self._text, *span) for each in (cues.DIRECTION, cues.CHANGED, _ONWARDS)):
            return
        levels, paired = [each for each in findings if each.hits and all(map(_is_a_level, each.hits))], set()
        for first, second in pairwise(levels):
            if bool(first.claim.number.percent) == bool(second.claim.number.percent) and (
                change := self._as_a_change(first, second)
            ):
                paired |= {first, second}
                if fault := self._fault_in(*change):
                    first.reject(fault)
                    second.reject(fault)
        for finding in (each for each in findings if each not in paired):
            self._check_alone(finding)

    def _check_comparatives(self, findings: Sequence[Finding]) -> None:
        """As in "1,104, which is 146 more than 958"."""
        for at, finding in enumerate(findings):
            if not (finding.hits and (word := cues.MORE_OR_FEWER.match(self._text, finding.end))):
                continue
            direction, sides = (
                str(word.lastgroup),
                [each for each in findings[max(0, at - 1) : at + 2] if each.hits],
            )
            if len(sides) < 3:
                self._hold_to(finding, direction, by_formula=False)
                continue
            gap = sides[0].hits[0].value - sides[2].hits[0].value
            is_plain = re.match(
                rf".{{0,12}}\bthan\b[^{FIGURE},;]*{FIGURE}", self._text[word.end() : sides[2].end]
            )
            if (
                is_plain
                and gap
                and abs(gap) == abs(finding.hits[0].value)
                and (gap > 0) != (direction == "rise")
            ):
                truth = f"{sides[0].text} is {'more' if gap > 0 else 'less'} than {sides[2].text}"
                finding.reject(Objection(f"is given the wrong way round: {truth}", "Mend the direction."))

    def _as_a_change(self, first: Finding, second: Finding) -> tuple[Finding, Finding, str] | None:
        """The earlier value, the later one, and any direction that the text gives."""
        between, lead = self._text[first.end : second.start], self._before(first)
        if len(between) > _WINDOW or cues.CONTRAST.search(between) or not (first.hits and second.hits):
            return None
        said_from, onwards = cues.FROM.search(lead), _ONWARDS.search(between)
        if FIGURE not in between and (onwards or (said_from and cues.TO.search(between))):
            direction = _direction(between) or self._direction_before(
                first, said_from.start() if said_from else None
            )
            direction = direction or _direction(self._after(second), last=False)
            return (
                (first, second, direction)
                if direction or not _RANGES.search(first.claim.place.sentence[:400])
                else None
            )
        if (said_from := cues.FROM.search(between)) and said_from[0].lower().startswith("from"):
            said = pauses().split(between[: said_from.start()])[-1]
            direction = _direction(said) or _direction(lead if cues.TO.search(lead) else "")
            return (second, first, direction) if direction else None
        return None

    def _fault_in(self, before: Finding, after: Finding, direction: str) -> Objection | None:
        """None if any reading of the two agrees with the text."""
        fault = ""
        for old, new in ((old, new) for old in before.hits[:10] for new in after.hits[:10]):
            if direction and _is_contrary(old, new, direction):
                fault = f"the text has a {direction} from {before.text} to {after.text}"
            elif self._timeline.is_backwards(old, new) and not (
                before.named_rows and after.named_rows and not direction
            ):
                fault = f"{before.text} is the later of the two values, and {after.text} the earlier"
            else:
                return None
        cells = "; ".join(
            cell_in_words(each.hits[0].column, min(each.hits[0].rows)) for each in (before, after)
        )
        return Objection(
            f"is in a change that runs the other way: {fault}",
            f"{cells}. Give the earlier value first, and the right direction.",
        )

    def _check_alone(self, finding: Finding) -> None:
        lead = self._before(finding)
        if finding.claim.number.sign or re.search(r"\bfrom ?$", lead):
            return
        if not (said_to := cues.TO.search(lead)):
            direction = self._direction_before(finding, None) or _direction(
                self._after(finding)[:14], last=False
            )
            self._hold_to(finding, direction, by_formula=True)
        elif direction := self._direction_before(finding, said_to.start()):
            finding.narrow(
                lambda hit: self._timeline.rows_that_moved(hit, direction) if _is_a_level(hit) else hit.rows,
                lambda hit: _against(hit, direction),
            )

    def _hold_to(self, finding: Finding, direction: str, *, by_formula: bool) -> None:
        """For a figure that is the size of a change."""

        def agrees(hit: Hit) -> bool:
            rises = self._timeline.rises_if_positive(hit.column, by_formula=by_formula)
            return rises is None or not hit.value or (direction == "rise") == ((hit.value > 0) == rises)

        if direction:
            finding.narrow(lambda hit: hit.rows if agrees(hit) else (), lambda hit: _against(hit, direction))

    def _direction_before(self, finding: Finding, end: int | None) -> str:
        lead = self._before(finding)
        found = [each for each in cues.DIRECTION.finditer(f"{lead}{FIGURE}") if each.end() <= len(lead[:end])]
        return (
            str(found[-1].lastgroup) if found and len(words_in(lead[found[-1].end() : end])) <= _REACH else ""
        )

    def _before(self, finding: Finding) -> str:
        """Back to the start of its clause, or to the figure before it."""
        lead = self._text[max(finding.claim.place.span[0], finding.start - _WINDOW) : finding.start]
        # In "fell 17% from 120 to 100" and "fell 17% (120 → 100)", the direction is that of all three.
        joint = (
            r"(?=(?:from|to|von|auf|z|с) )|\($"
            if _ONWARDS.search(self._after(finding))
            else r"(?=(?:from|to|von|auf|z|с) )"
        )
        lead = re.sub(f"{FIGURE}+ *,? *(?:{joint})", "", lead).rpartition(FIGURE)[2]
        return cues.CONTRAST.split(pauses().split(lead)[-1])[-1]

    def _after(self, finding: Finding) -> str:
        rest = self._text[finding.end : min(finding.claim.place.span[1], finding.end + 30)].partition(FIGURE)[
            0
        ]
        return cues.CONTRAST.split(pauses().split(re.sub(" +", " ", rest))[0])[0]


def _direction(text: str, *, last: bool = True) -> str:
    """ "Up" and "down" count only before "from" or an amount, which the caller has cut off."""
    found = [str(each.lastgroup) for each in cues.DIRECTION.finditer(f"{text}from" if last else text)]
    return found[-1 if last else 0] if found else ""


def _is_a_level(hit: Hit) -> bool:
    return (
        hit.column.is_measure
        and not hit.column.is_a_change
        and not {"rank", "position"} & {*hit.column.words}
    )


def _is_contrary(old: Hit, new: Hit, direction: str) -> bool:
    """A loss "grows" from -5 to -10, and in French "de 20 à 100" can mean by 20, to 100."""
    one, other = old.column, new.column
    is_comparable = one.result is other.result or "compute" not in (one.result.source, other.result.source)
    if not is_comparable or min(old.value, new.value) < 0 or one.is_in_cents != other.is_in_cents:
        return False
    return old.value != new.value and (direction == "rise") != (new.value > old.value)


def _against(hit: Hit, direction: str) -> Objection:
    return Objection(
        f"is given as a {direction}, and {hit.column.result.id} shows a {'fall' if direction == 'rise' else 'rise'}",
        f"{cell_in_words(hit.column, min(hit.rows))}. Mend the direction.",
    )
