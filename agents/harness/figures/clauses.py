"""Which of the names in one sentence each of its figures is said of."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Protocol

from agents.harness.figures import cues
from agents.harness.figures.cldr import UNSPACED, WORD, vocabulary
from agents.harness.figures.labels import Mention

# These stand in for each character of a figure and of a name, so that their own commas end no clause.
FIGURE, NAME = "\x02", "\x03"
#: A clause with more words than this before its figure has a subject of its own.
_LEAD_WORDS = 4
#: After a name that opens its line, and so holds for all of it.
_AFTER_A_LEAD = re.compile(r"(?: \w\.)? ?[:：(（–—-]")


class Span(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


@dataclass(frozen=True)
class Attachment:
    #: The figure is said of one of these.
    mentions: tuple[Mention, ...]
    #: They stand in an earlier clause.
    is_inherited: bool = False


def covered(text: str, spans: Iterable[Span], letter: str, offset: int = 0) -> str:
    letters = list(text)
    for span in spans:
        start, end = max(0, span.start - offset), min(len(text), span.end - offset)
        letters[start:end] = letter * (end - start)
    return "".join(letters)


def words_in(text: str) -> list[str]:
    """Two characters of a script without spaces count as one."""
    return WORD.findall(re.sub(f"([{UNSPACED}])[{UNSPACED}]", r"\1", text))


@cache
def _and() -> str:
    """CLDR's words for "and", less those that are common words in another language."""
    words = sorted(
        vocabulary().conjunctions - {"a", "in", "dan", "ve", "i", "ja", "en", "un"}, key=len, reverse=True
    )
    return rf"(?:(?<![^\W{UNSPACED}])(?:{'|'.join(map(re.escape, words))}|sowie|then)(?![^\W{UNSPACED}])|[&と、])"


@cache
def pauses() -> re.Pattern[str]:
    return re.compile(rf"[,()，（）—·•/]| [-–] |{_and()}", re.I)


@cache
def _listing() -> re.Pattern[str]:
    """Between two items of a list. The first may have a unit."""
    joint = rf"(?:,? ?(?P<last>{_and()}|vs\.?|versus|bzw\.|/)|[,，])"
    return re.compile(
        rf"(?P<unit>\s?[^\s,，、{FIGURE}{NAME}]{{1,12}})?? *{joint} *(?:the |de[rmn] |l[ae] |el )?", re.I
    )


class Sentence:
    """`text` has its figures covered, and starts at `offset` in the answer."""

    def __init__(self, text: str, offset: int, figures: Sequence[Span], mentions: Sequence[Mention]) -> None:
        self._text, self._offset = covered(text, mentions, NAME, offset), offset
        self._figures, self._mentions = figures, mentions

    def between(self, first: Span, second: Span) -> str:
        first, second = (first, second) if first.start < second.start else (second, first)
        return self._text[first.end - self._offset : second.start - self._offset]

    def attachments(
        self, are_alike: Callable[[Sequence[int]], bool], *, is_time: bool
    ) -> dict[int, Attachment]:
        """By position among the figures. `are_alike` tells whether those at some positions come from one column."""
        name_lists, figure_lists = (
            self._lists(self._mentions, may_have_units=False),
            self._lists(self._figures, may_have_units=True),
        )
        found = self._respectively(name_lists, figure_lists, are_alike)
        breaks, contrasts = self._breaks(name_lists, is_time)
        names, figures = defaultdict(list), defaultdict(list)
        for mention in self._mentions:
            names[bisect_right(breaks, mention.start - self._offset)].append(mention)
        for at, figure in enumerate(self._figures):
            figures[bisect_right(breaks, figure.start - self._offset)].append(at)
        inherited: tuple[Mention, ...] = ()
        for clause, start in enumerate([0, *breaks]):
            own, positions = tuple(names[clause]), figures[clause]
            inherited = () if start in contrasts else inherited
            if len(own) == len(positions) > 1 and self._alternate(own, positions):
                found = {at: Attachment((each,)) for at, each in zip(positions, own, strict=True)} | found
            for at in positions:
                if own or (inherited and self._continues(start, self._figures[at], inherited[-1])):
                    found.setdefault(at, Attachment(own or inherited, not own))
            inherited = own or inherited
        return found

    def _lists(self, items: Sequence[Span], *, may_have_units: bool) -> list[range]:
        """The positions of the items in each "a, b and c"."""
        found: list[range] = []
        first = 0
        for at in range(1, len(items)):
            joint = _listing().fullmatch(self.between(items[at - 1], items[at])[:60])
            if not joint or (joint["unit"] and not may_have_units):
                first = at
            elif joint["last"]:
                start = found.pop().start if found and found[-1].stop == at and first == at - 1 else first
                found.append(range(start, at + 1))
                first = at
        return found

    def _respectively(
        self, name_lists: list[range], figure_lists: list[range], are_alike: Callable[[Sequence[int]], bool]
    ) -> dict[int, Attachment]:
        if len(name_lists) != 1:
            return {}
        names, found = [self._mentions[at] for at in name_lists[0]], dict[int, Attachment]()
        for positions in (each for each in figure_lists if len(each) == len(names) and are_alike(each)):
            if NAME not in self.between(self._figures[positions[0]], names[-1]) or NAME not in self.between(
                self._figures[positions[-1]], names[0]
            ):
                found |= {at: Attachment((name,)) for at, name in zip(positions, names, strict=True)}
        return found

    def _breaks(self, name_lists: list[range], is_time: bool) -> tuple[list[int], set[int]]:
        """Where each clause starts, and those of them that turn to something else."""
        text = self._text
        for each in name_lists:
            whole = Mention(self._mentions[each[0]].start, self._mentions[each[-1]].end, frozenset())
            text = covered(text, [whole], NAME, self._offset)
        # "1,506 leads (portal)" is one clause.
        text = re.sub(rf"({FIGURE}[^,;()]{{0,14}})[(（](?={NAME}+[)）])", r"\1 ", text)
        contrasts = {each.start() for each in cues.CONTRAST.finditer(text)}
        if is_time and (cues.DIRECTION.search(text) or cues.CHANGED.search(text)):
            # In "March fell from 120 to 100", the first figure is not March's.
            first = self._figures[0].start - self._offset
            for start in (figure.start - self._offset for figure in self._figures):
                window = text, max(0, start - 30), start
                if said := cues.FROM.search(*window) or (start > first and cues.TO.search(*window)):
                    contrasts.add(said.start())
        return sorted(contrasts | {each.start() for each in pauses().finditer(text)}), contrasts

    def _alternate(self, names: Sequence[Mention], positions: list[int]) -> bool:
        order = sorted(
            [(each.start, NAME) for each in names] + [(self._figures[at].start, FIGURE) for at in positions]
        )
        return len(list(groupby(kind for _, kind in order))) == len(order)

    def _continues(self, clause_start: int, figure: Span, name: Mention) -> bool:
        """Whether a clause without a name is still about the last one. A capital suggests a name that we don't know."""
        if not WORD.search(self._text, 0, name.start - self._offset) and _AFTER_A_LEAD.match(
            self._text, name.end - self._offset
        ):
            return True
        lead = words_in(self._text[clause_start : figure.start - self._offset][:200])
        return len(lead) <= _LEAD_WORDS and not any(word[0].isupper() for word in lead)
