"""What the parts of the reader share."""

import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from workspace.common.errors import Problem
from workspace.common.text import shorten, storable

MAX_ROWS = 50_000
MAX_COLUMNS = 200
MAX_CELLS = 500_000
MAX_CHARS = 8 * 2**20
AS_A_FILE = "To attach it as a plain file, add table=false."

#: Text, or what a workbook has typed. Dates are ISO 8601 text, and an empty cell is "".
Cell = str | Decimal | bool


class Row(NamedTuple):
    #: As the user's own program shows it.
    number: int
    cells: list[Cell]


@dataclass(frozen=True)
class Options:
    sheet: str = ""
    header_row: int = 0
    dates: Literal["", "dmy", "mdy"] = ""
    decimal: Literal["", "point", "comma"] = ""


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


def decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            f'Line {line} is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None
