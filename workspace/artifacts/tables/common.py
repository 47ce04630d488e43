"""What the parts of the reader share."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from types import MappingProxyType
from typing import Literal, NamedTuple

from workspace.common.errors import Problem
from workspace.common.text import shorten, storable

MAX_ROWS = 50_000
MAX_COLUMNS = 200
MAX_CELLS = 500_000
MAX_CHARS = 8 * 2**20
#: In one note.
NAMED_ROWS = 8
AS_A_FILE = "To attach it as a plain file, add table=false."
_MISSING = re.compile(r"n/?a|nan|null|none|[-–—]+|#(?:n/a|[a-z/0]+[!?])", re.IGNORECASE)

#: Text, or what a workbook has typed. Dates and durations are ISO 8601 text, and an empty cell is "".
Cell = str | Decimal | bool
Reason = Literal["summary", "remark", "repeat", "empty", "hidden", "chosen"]


class Uncalculated(str):
    """A formula that was saved without its value."""


class Row(NamedTuple):
    #: As the user's own program shows it.
    number: int
    cells: list[Cell]
    hidden: bool = False
    #: The last column of each cell that is merged across, by its first.
    spans: Mapping[int, int] = MappingProxyType({})
    #: If a formula makes it a summary of other rows: the ranges of those that it takes for details.
    summarises: tuple[range, ...] | None = None
    #: The first column that has such a formula.
    summary_at: int = 0

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell != ""]

    def cell(self, at: int) -> Cell:
        return self.cells[at] if at < len(self.cells) else ""


@dataclass(frozen=True)
class Options:
    sheet: str = ""
    header_row: int = 0
    dates: Literal["", "dmy", "mdy"] = ""
    decimal: Literal["", "point", "comma"] = ""
    encoding: str = ""
    hidden: Literal["", "keep", "skip"] = ""
    #: By number, rows to read whatever they look like, and rows to leave out.
    keep: frozenset[int] = frozenset()
    skip: frozenset[int] = frozenset()

    def given(self) -> dict[str, str]:
        """As the upload route takes them."""
        return {
            name: ",".join(map(str, sorted(value))) if isinstance(value, frozenset) else str(value)
            for name, value in vars(self).items()
            if value
        }


@dataclass
class Account:
    """How a file was read. It is filled in on the way, so a refusal leaves what a member needs to choose again."""

    #: What was left out or assumed, for the member and the model.
    notes: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    sheet: str = ""
    encoding: str = ""
    header_row: int = 0
    #: All that are not blank.
    rows: list[Row] = field(default_factory=list)
    left_out: dict[int, Reason] = field(default_factory=dict)
    #: Rows that were kept, and may be summaries.
    doubts: list[int] = field(default_factory=list)


class Unreadable(Problem):
    code = "unreadable"
    status = 422


def too_large() -> Problem:
    limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS} columns, {MAX_CELLS:,} cells and {MAX_CHARS:,} characters"
    return Problem(f"A table can have {limits}. {AS_A_FILE}", code="too_large", status=413)


def tidy(text: str) -> str:
    text = text.strip("\x00")  # Fixed-width exports pad with it.
    return storable(unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n")).strip()


def quoted(cell: Cell) -> str:
    return f'"{shorten(str(cell), 40)}"'


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_MISSING.fullmatch(cell))


def named(rows: Sequence[Row]) -> str:
    """As in `rows 4 ("North Total"), 7 and 9`."""
    names = []
    for row in rows[:NAMED_ROWS]:
        words = [cell for cell in row.cells if type(cell) is str and cell[:1].isalpha()]
        names.append(f"{row.number} ({quoted(' '.join(dict.fromkeys(words)))})" if words else str(row.number))
    if len(rows) > NAMED_ROWS:
        names.append(f"{len(rows) - NAMED_ROWS:,} more")
    return f"rows {', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else f"row {names[0]}"
