"""Finding and paging through lines of text. RE2 takes linear time, whatever the pattern."""

from collections.abc import Iterable

import re2

from workspace.common.errors import Problem
from workspace.common.text import shorten, storable

MAX_PATTERN_CHARS = 300
MAX_LINES = 40
LINE_CHARS = 200


def grep(pattern: str, texts: Iterable[tuple[str, str]]) -> tuple[list[tuple[str, int, str]], bool]:
    """Given paths with their text: (path, line number, line) for each match, and whether there were more."""
    if not 0 < len(pattern) <= MAX_PATTERN_CHARS:
        raise Problem(f"A pattern has 1 to {MAX_PATTERN_CHARS} characters.")
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.max_mem = False, False, 2**20
    try:
        compiled = re2.compile(f"(?m){storable(pattern)}", options)
    except re2.error as error:
        cause = shorten(error.args[0].decode(errors="replace"), 100)
        raise Problem(
            f"The pattern is not valid ({cause}). Escape punctuation with a backslash; "
            "look-arounds and back-references are not supported."
        ) from None
    found: list[tuple[str, int, str]] = []
    for path, text in texts:
        for number, line in enumerate(text.split("\n") if compiled.search(text) else (), 1):
            if match := compiled.search(line):
                if len(found) == MAX_LINES:
                    return found, True
                start = max(0, match.start() - LINE_CHARS // 2) if len(line) > LINE_CHARS else 0
                found.append((path, number, shorten(line[start:], LINE_CHARS)))
    return found, False


def as_text(found: list[tuple[str, int, str]], more: bool) -> str:
    lines = [f"{path}:{number}: {line}" for path, number, line in found]
    return (
        "\n".join([*lines, *(["More lines match. Narrow the pattern."] if more else [])])
        or "No line matches."
    )


def lines_from(text: str, first: int, room: int) -> tuple[str, str]:
    """As many lines as fit, and a note on where to go on if there are more."""
    lines, shown = text.split("\n"), list[str]()
    if first > len(lines):
        raise Problem(f"It has only {len(lines):,} lines.")
    for line in lines[first - 1 :]:
        if shown and len(line) > room:
            return "\n".join(shown), f"\n(It goes on at line {first + len(shown)}, of {len(lines)}.)"
        shown.append(shorten(line, room))
        room -= len(line) + 1
    return "\n".join(shown), ""
