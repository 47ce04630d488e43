"""A result: rows kept under a short id, which answers cite."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from workspace.provenance import Provenance
from workspace.text import counted, shorten

PREVIEW_ROWS = 20
PREVIEW_CHARS = 4000
CELL_CHARS = 300


@dataclass(frozen=True, kw_only=True)
class Found:
    """What a tool returns to have rows stored as a result."""

    #: A source's name, or what else made the rows: `compute`, `combine`, `wiki`.
    source: str
    query: Any
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = False
    queried_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    provenance: Provenance = field(default_factory=Provenance)
    #: What the model reads under the heading, in place of the first rows.
    shown: str | None = None
    #: Equal for reads that must give the same rows; empty if there is no telling.
    fingerprint: str = ""
    #: These two are as in `ToolReply`.
    data: dict[str, Any] = field(default_factory=dict)
    holds: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Result(Found):
    id: str


class Results(Protocol):
    """The results of one conversation."""

    def get(self, result_id: str) -> Result | None: ...


def preview(result: Result) -> str:
    """What a model sees of a result. Rows are JSON, so that no cell can pass for anything but data."""
    if result.shown is not None:
        return f"Result {result.id} from {result.source}:\n{result.shown}"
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
