"""Takes queries, code and sums of money spent out of running text, for a reader with plain detail.

Fields that hold such things are withheld whole. This is for text in which a model may have quoted them.
"""

import re
from collections.abc import Iterable
from typing import Any

WITHHELD = "(details not shown)"
#: Anything shorter could be ordinary words.
LEAST_CHARS = 12

_LANGUAGES = r"\w*sql|duckdb|mongo\w*|py|python\d?|js|javascript|ts|typescript|sh|bash|shell|r|java"
_STAGES = "match|group|project|lookup|unwind|sort|limit|count|facet|addFields|set|bucket|sortByCount"
_REST_OF_PARAGRAPH = r"(?:(?!\n[ \t]*\n)[^;`])*"
#: In small letters it must go on as no sentence does: "select a plan from the list" stays.
_SQL_START = (
    r"\bSELECT\s++(?:[^;`]{1,500}?\sFROM\s|[\d'])|(?i:\bwith\s+(?:recursive\s+)?\w+\s+as\s*\(\s*select\b"
    r"|\bselect\s+(?:distinct\s+)?(?:\w+,\s*){0,30}"
    r"(?:\\?\*\s|\w+\(|[a-z]\w*[._][a-z]|\w+\s+from\s+\w+\s+(?:where\s+\w+\s*[=<>]|group by|order by)))"
)
_SQL = re.compile(rf"(?:{_SQL_START}){_REST_OF_PARAGRAPH};?")
_PIPELINE = re.compile(
    rf"""(?:\\?\[|\{{)[\s\\\[{{"'\w:,]{{0,200}}\$(?:{_STAGES})["']?\s*:"""
    rf"(?:{_REST_OF_PARAGRAPH}\}}(?:[\s\\]*\])?|{_REST_OF_PARAGRAPH})"
)
_CODE = re.compile(
    r"(?P<fence>```+|~~~+)(?P<tag>\w*)(?P<block>.*?)(?:(?P=fence)|\Z)|`(?P<span>[^`]+)`", re.DOTALL
)
_SQL_IN_CODE = re.compile(r"\bselect\s", re.IGNORECASE)
_LINE_OF_CODE = re.compile(r"\w\(|=|\b(?:SELECT|FROM|WHERE|JOIN|BY)\b")
_IGNORED = re.compile(r"[\s\\]+")

#: What our own code adds to an answer: a limit may be a budget, and a clone's goal or failure may quote a query.
_LIMIT = re.compile(r"(?<=This answer is partial: ).*?(?= before I could finish\.)")
_MISSING = re.compile(r"(?<=\*\*Missing from this answer:\*\*\n\n)(?:- .*(?:\n(?=- )|))+")
_SOURCE_OF_GOAL = re.compile(r" \(([\w.-]+)\): ")
_DOUBTFUL = re.compile(
    rf"`|~~~|[{{]|\bSELECT\s|(?i:\bwith\s+\w+\s+as\s*\()|{_SQL_START}|This answer is partial|\*\*Missing from"
)


class Screen:
    """`written` are the queries and code that a text could be quoting. Others are known by their look."""

    def __init__(self, written: Iterable[str] = ()) -> None:
        self._pieces: set[str] = set()
        for text in written:
            self.learn(text)

    def learn(self, written: str) -> None:
        pieces = [written, *filter(_LINE_OF_CODE.search, written.splitlines())]
        self._pieces |= {piece for piece in map(_squeezed, pieces) if len(piece) >= LEAST_CHARS}

    def text(self, text: str) -> str:
        text = _MISSING.sub(_sources_only, _LIMIT.sub("a limit was reached", text))
        return self._without_queries(_CODE.sub(self._code, text))

    def strings_in(self, value: Any) -> Any:
        """JSON with each of its strings screened."""
        if isinstance(value, dict):
            return {key: self.strings_in(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.strings_in(each) for each in value]
        return self.text(value) if isinstance(value, str) else value

    def certain_length(self, draft: str) -> int:
        """How much of an unfinished text can be shown, whatever follows it."""
        doubts = [start for start, _ in _spans_of({piece[:LEAST_CHARS] for piece in self._pieces}, draft)]
        if doubtful := _DOUBTFUL.search(draft):
            doubts.append(doubtful.start())
        return min(doubts, default=len(draft))

    def _code(self, match: re.Match[str]) -> str:
        code = match["block"] or match["span"] or ""
        is_program = re.fullmatch(_LANGUAGES, match["tag"] or "", re.IGNORECASE) or _SQL_IN_CODE.search(code)
        return WITHHELD if is_program or self._without_queries(code) != code else match[0]

    def _without_queries(self, text: str) -> str:
        kept, done = [], 0
        for start, end in _spans_of(self._pieces, text):
            if start >= done:
                kept += [text[done:start], WITHHELD]
            done = max(done, end)
        text = "".join(kept) + text[done:]
        return _PIPELINE.sub(WITHHELD, _SQL.sub(WITHHELD, text))


def _squeezed(text: str) -> str:
    """As it compares, however it was indented or escaped."""
    return _IGNORED.sub("", text)


def _spans_of(pieces: set[str], text: str) -> list[tuple[int, int]]:
    """Where the squeezed pieces start and end in the text, in order."""
    squeezed = _squeezed(text)
    if not (present := [piece for piece in pieces if piece in squeezed]):
        return []
    places = [match.start() for match in re.finditer(r"[^\s\\]", text)]
    found = (match for piece in present for match in re.finditer(re.escape(piece), squeezed))
    return sorted((places[match.start()], places[match.end() - 1] + 1) for match in found)


def _sources_only(missing: re.Match[str]) -> str:
    sources = (_SOURCE_OF_GOAL.search(line) for line in missing[0].splitlines())
    names = dict.fromkeys(found[1] if found else "your data" for found in sources)
    return "\n".join(f"- Something that had to be looked up in {name}." for name in names)
