"""A result: rows kept under a short id, which answers cite."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Context, Decimal
from typing import Any, Protocol

from workspace.common.provenance import Provenance
from workspace.common.text import counted, shorten

#: A result of up to this many rows is shown whole, if it fits. Of any other, only the first few are.
WHOLE_ROWS, PREVIEW_ROWS = 100, 20
PREVIEW_CHARS = 4000
CELL_CHARS = 300
#: Of an endless fraction: its decimals or its significant digits, whichever keeps more.
DIGITS = 6
_LONG_FRACTION = re.compile(r"-?(?:0|[1-9]\d{0,40})\.(\d{7,})")
#: Longer than anything that a column is declared to hold, such as a coordinate or a rate.
_ENDLESS = 12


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
    #: What the model reads after the rows. Like `shown`, it is not stored.
    told: str = ""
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
    rows = [
        _line(row) for row in result.rows[: WHOLE_ROWS if len(result.rows) <= WHOLE_ROWS else PREVIEW_ROWS]
    ]
    for line in rows if sum(map(len, rows)) <= room else rows[:PREVIEW_ROWS]:
        if len(line) > room and len(lines) > 1:
            break
        lines.append(shorten(line, room))
        room -= len(line)
    count, shown = len(result.rows), len(lines) - 1
    heading = f"Result {result.id} from {result.source}: {counted(count, 'row')}"
    if result.truncated:
        heading += (
            f", CUT at the limit. More rows match, so {count} is not the total and sums over these rows "
            "are wrong: count or aggregate in the query. Only `combine` reads it in full"
        )
    if shown < count:
        heading += f". The first {shown} are shown"
    units = [f"{each.name} is in {each.unit}." for each in result.provenance.metrics if each.unit]
    heading = " ".join(filter(None, [f"{heading}.", result.provenance.note, *units]))
    return "\n".join(filter(None, [heading, *lines, result.told]))


def unpadded(cell: Any) -> Any:
    """A quotient as a person would read it: a database pads an average to some twenty digits."""
    if not (isinstance(cell, str) and (match := _LONG_FRACTION.fullmatch(cell))):
        return cell
    number = Decimal(cell)
    if len(match[1].rstrip("0")) >= _ENDLESS:
        number = Context(prec=DIGITS + max(0, number.adjusted() + 1)).plus(number)
    whole, _, fraction = f"{number:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0')}".removesuffix(".")


def _line(cells: list[Any]) -> str:
    return "[" + ", ".join(map(_cell, cells)) + "]"


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(shorten(unpadded(value), CELL_CHARS), ensure_ascii=False)
    return shorten(json.dumps(value, ensure_ascii=False), 3 * CELL_CHARS)
