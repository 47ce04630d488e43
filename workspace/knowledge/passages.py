"""Cuts Markdown into passages, and text into the words that search indexes."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from workspace.common.text import shorten, words_of

PASSAGE_CHARS = 900
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
#: Scripts that are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")


@dataclass(frozen=True)
class Passage:
    #: What it is about. Its words count for more.
    title: str
    text: str
    #: Its content in plain words.
    gist: str

    @classmethod
    def naming(cls, words: str) -> "Passage":
        """A table's name. It is searched, and never shown."""
        return cls("", "", words)


def searchable(text: str) -> str:
    def pairs(run: re.Match[str]) -> str:
        return " " + " ".join(run[0][at : at + 2] for at in range(len(run[0]) - 1)) + " "

    return " ".join(words_of(_UNSPACED.sub(pairs, text)))


def passages_of(title: str, markdown: str) -> list[Passage]:
    """Each lies within one section, and is titled with the headings above it."""
    passages = []
    for headings, lines in _sections(markdown):
        trail = shorten(": ".join(dict.fromkeys(filter(None, [title, *headings]))), 200)
        for position, text in enumerate(packed(lines)):
            heading = f"({shorten(headings[-1], 100)}, continued)\n" if position and headings else ""
            passages.append(Passage(trail, heading + text, f"{trail}. {' '.join(text.split())}"))
    return passages


def packed(lines: list[str], limit: int = PASSAGE_CHARS) -> Iterator[str]:
    text = ""
    for line in lines:
        for piece in textwrap.wrap(line, limit) if len(line) > limit else [line]:
            if text.strip() and len(text) + len(piece) > limit:
                yield text.strip("\n")
                text = ""
            text += piece + "\n"
    if text.strip():
        yield text.strip("\n")


def _sections(markdown: str) -> Iterator[tuple[list[str], list[str]]]:
    headings: dict[int, str] = {}
    lines: list[str] = []
    in_code = has_body = False
    for line in markdown.split("\n"):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if heading := not in_code and _HEADING.match(line):
            if has_body:
                yield list(headings.values()), lines
                lines, has_body = [], False
            level = len(heading[1])
            headings = {above: text for above, text in headings.items() if above < level} | {
                level: heading[2].strip()
            }
        else:
            has_body |= bool(line.strip())
        lines.append(line)
    yield list(headings.values()), lines
