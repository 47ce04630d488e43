"""Citations: how they are written, and which of them a place in the answer relies on."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field

from agents.harness.figures.dates import MONTH, tagged
from agents.harness.results import Result, Results

CITATION = re.compile(r"\[(r\d+)\]")
_IDS = r"\^?(?:(?:source|result|see)s?:? )?r\d{1,9}(?:(?: ?[,;&–-] ?| and |, and | )r\d{1,9}){0,50}"
_WRITTEN = re.compile(
    rf"( ?)(?:\[\[{_IDS}\]\]|\[ ?{_IDS} ?\](?:\(#[\w-]*\))?|【{_IDS}】|\((?-i:{_IDS})\))", re.I
)
# Citations after a full stop belong to the sentence that it ends.
_SENTENCE_END = re.compile(
    r"(?:[.!?](?<!\bvs\.)(?<!approx\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\bInc\.)(?<!\bLtd\.)(?<!\bca\.)(?<!\bRs\.)(?<!\bMio\.)"
    r"[\"”)]?(?: ?\[r\d+\]){0,50}(?= +[^\sa-zа-я\[€₽(–—])|。(?:\[r\d+\]){0,50})"
)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s")
_RULE = re.compile(r"[\s|:-]+")


def normalize(answer: str, results: Results) -> tuple[str, dict[str, Result | None]]:
    """With `[r1][r2]` for every way of citing. Dangling ones stay, since they say what a figure relies on."""
    named: dict[str, Result | None] = {}

    def rewrite(match: re.Match[str]) -> str:
        written = re.sub(r"r(\d+) ?[–-] ?r(\d+)", _spread, match[0].lower().partition("(#")[0])
        ids = dict.fromkeys(re.findall(r"r\d+", written))
        named.update({id: results.get(id) for id in ids if id not in named})
        return match[1] + "".join(f"[{id}]" for id in ids)

    return _WRITTEN.sub(rewrite, answer), named


def _spread(match: re.Match[str]) -> str:
    first, last = int(match[1]), int(match[2])
    return " ".join(f"r{at}" for at in range(first, last + 1)) if 0 < last - first < 50 else match[0]


def without_dangling(text: str, named: dict[str, Result | None]) -> str:
    def keep_the_real(match: re.Match[str]) -> str:
        real = "".join(f"[{id}]" for id in dict.fromkeys(CITATION.findall(match[0])) if named.get(id))
        return match[1] + real if real else ""

    return re.sub(r"( ?)(?:\[r\d+\])+", keep_the_real, text)


@dataclass
class Line:
    start: int
    text: str
    #: table, list, heading or prose.
    kind: str
    ids: list[str]
    #: What its paragraph, table or list cites.
    around: list[str] = field(default_factory=list)
    #: A table's header row, or the line that introduces a list.
    header: str = ""
    is_header: bool = False
    #: Where its table or list starts, and the line that introduces it.
    block_start: int = 0
    introduction: "Line | None" = None


@dataclass(frozen=True)
class Place:
    line: Line
    sentence: str
    #: Of the sentence, or in a table of the cell.
    span: tuple[int, int]
    #: Where the sentence before it starts, if there is one on its line.
    previous: int
    #: Empty if nothing near is cited.
    ids: list[str]
    #: In a table: which column, and its title.
    column: int = -1
    title: str = ""


class Layout:
    def __init__(self, text: str) -> None:
        self._lines: list[Line] = []
        self._ends: dict[int, list[int]] = {}
        blocks: list[list[Line]] = []
        start, previous = 0, ""
        for written in text.split("\n"):
            kind = _kind(written, previous)
            line = Line(start, written, kind, _ids(written))
            self._lines.append(line)
            if kind and kind != previous:
                blocks.append([])
            if kind:
                blocks[-1].append(line)
            start += len(written) + 1
            # A blank line doesn't end a list.
            previous = kind or ("list" if previous == "list" else "")
        self._starts = [line.start for line in self._lines]
        for at, block in enumerate(blocks):
            _surround(block, blocks[at - 1] if at else [], blocks[at + 1] if at + 1 < len(blocks) else [])

    def place(self, at: int) -> Place:
        line = self._lines[bisect_right(self._starts, at) - 1]
        at -= line.start
        if line.kind == "table":
            column = line.text.count("|", 0, at) - line.text.lstrip().startswith("|")
            title = "".join(line.header.strip().removeprefix("|").split("|")[column : column + 1]).strip()
            cell = line.text[(first := line.text.rfind("|", 0, at) + 1) :].partition("|")[0]
            span = line.start + first, line.start + first + len(cell)
            ids = _ids(cell) or list(dict.fromkeys(_ids(title) + line.ids)) or line.around
            return Place(line, line.text, span, span[0], ids, column, title)
        if line.start not in self._ends:
            self._ends[line.start] = [
                0,
                *(end.end() for end in _SENTENCE_END.finditer(line.text) if not _is_in_a_date(end)),
                len(line.text),
            ]
        ends = self._ends[line.start]
        index = bisect_right(ends, at)
        sentence = line.text[ends[index - 1] : ends[index]]
        span, previous = (
            (line.start + ends[index - 1], line.start + ends[index]),
            line.start + ends[max(0, index - 2)],
        )
        return Place(line, sentence, span, previous, _ids(sentence) or line.ids or line.around)


def _is_in_a_date(stop: re.Match[str]) -> bool:
    """As in "21. Dezember"."""
    around = stop.string[max(0, stop.start() - 3) : stop.start() + 16]
    return bool(re.match(r"\D*\d\d?\. ", around) and re.match(rf"\D*\d\d?\. {MONTH}", tagged(around)))


def _ids(text: str) -> list[str]:
    return list(dict.fromkeys(CITATION.findall(text)))


def _kind(line: str, previous: str) -> str:
    if not line.strip():
        return ""
    if line.count("|") > 1 or ("|" in line and previous != "list"):
        return "table"
    if _ITEM.match(line) or (previous == "list" and line.startswith("  ")):
        return "list"
    return "heading" if re.match(r"#{1,6} ", line) else "prose"


def _surround(block: list[Line], before: list[Line], after: list[Line]) -> None:
    kind = block[0].kind
    around = [id for line in block for id in line.ids]
    header = ""
    if kind in ("table", "list"):
        header = before[-1].text if before else ""
        beside = [line for line in before[-1:] if line.kind in ("prose", "heading")]
        # What introduces the next table says nothing of this one.
        beside += [
            line for line in after[:1] if line.kind == "prose" and not line.text.rstrip().endswith(":")
        ]
        around += [id for line in beside for id in line.ids]
    if kind == "table" and len(block) > 1 and _RULE.fullmatch(block[1].text):
        header, block[0].is_header = block[0].text, True
    around = list(dict.fromkeys(around))
    for line in block:
        line.around, line.header = around, header
        if kind in ("table", "list"):
            line.block_start, line.introduction = block[0].start, before[-1] if before else None
    if kind == "list":
        _nest(block)


def _nest(items: list[Line]) -> None:
    """An item that is indented further is introduced by the one above it."""
    parents: list[tuple[int, Line]] = []
    for item in items:
        depth = len(item.text) - len(item.text.lstrip())
        while parents and parents[-1][0] >= depth:
            parents.pop()
        item.introduction = parents[-1][1] if parents else item.introduction
        parents.append((depth, item))
