"""Data inside Markdown stays text."""

import json
import re
from collections.abc import Sequence
from typing import Any

from workspace.common.text import shorten


def text(value: Any, limit: int) -> str:
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return re.sub(r"[\\`*\[\]<>|]", r"\\\g<0>", shorten(" ".join(written.split()), limit))


def table(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Columns of numbers are set to the right."""
    lines = [[text(cell, 60) for cell in line] for line in (headings, *rows)]
    rule = ["---:" if re.fullmatch(r"-?[\d,.]+%?", cell) else "---" for cell in lines[-1]]
    return "\n".join(f"| {' | '.join(line)} |" for line in (lines[0], rule, *lines[1:]))
