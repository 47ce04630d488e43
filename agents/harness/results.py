"""A result: rows kept under a short id, which answers cite."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from workspace.text import counted, shorten

PREVIEW_ROWS = 20
PREVIEW_CHARS = 4000
CELL_CHARS = 300


@dataclass(frozen=True)
class Result:
    id: str
    source: str
    query: Any
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool
    queried_at: datetime


class Results(Protocol):
    """The results of one conversation."""

    def save(
        self, source: str, query: Any, columns: list[str], rows: list[list[Any]], truncated: bool
    ) -> Result: ...

    def get(self, result_id: str) -> Result | None: ...


def preview(result: Result) -> str:
    """What a model sees of a result. Rows are JSON, so that no cell can pass for anything but data."""
    lines = [shorten(_line(result.columns), PREVIEW_CHARS // 2)]
    room = PREVIEW_CHARS - len(lines[0])
    for row in result.rows[:PREVIEW_ROWS]:
        line = _line(row)
        if len(line) > room and len(lines) > 1:
            break
        lines.append(shorten(line, room))
        room -= len(line)
    count, shown = len(result.rows), len(lines) - 1
    heading = f"Result {result.id} from {result.source}: {counted(count, 'row')}"
    if result.truncated:
        heading += (
            f", CUT at the limit. More rows match, so {count} is not the total and sums over these rows "
            "are wrong: count or aggregate in the query"
        )
    if shown < count:
        heading += f". The first {shown} are shown"
    return "\n".join([heading + ".", *lines])


def _line(cells: list[Any]) -> str:
    return "[" + ", ".join(map(_cell, cells)) + "]"


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(shorten(value, CELL_CHARS), ensure_ascii=False)
    return shorten(json.dumps(value, ensure_ascii=False), 3 * CELL_CHARS)
