"""CSV and XLSX in which text stays text."""

import csv
import io
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any
from zoneinfo import ZoneInfo

from agents.tools.exporting.cells import NUMBER, Kind, kind_of
from agents.tools.exporting.spool import Spool
from workspace.common.durations import DAY, seconds_in
from workspace.common.errors import Problem
from workspace.common.text import text_or_json

XLSX_CELLS = 6_000_000
#: A little under what one core was measured to write.
XLSX_CELLS_A_SECOND = 50_000
XLSX_ROWS = 1_048_575
XLSX_CELL_CHARS = 32_767
_MAY_RUN = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_FORMATS = {
    "date": "yyyy-mm-dd",
    "time": "yyyy-mm-dd hh:mm:ss",
    "duration": "[h]:mm:ss",
    "text": "@",
    "flag": "General",
}


def write_csv(spool: Spool, file: IO[bytes], zone: str) -> None:
    # Without the byte-order mark, Excel misreads accents. Quotes keep a `;` in a text from starting a cell.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, spool.columns))
    clock = ZoneInfo(zone)
    writer.writerows((_inert(_in_zone(cell, clock)) for cell in row) for row in spool)
    text.detach()


def _in_zone(cell: Any, zone: ZoneInfo) -> Any:
    if isinstance(cell, str) and cell[10:11] == "T" and kind_of(cell) == "time":
        moment = datetime.fromisoformat(cell)
        return moment.astimezone(zone).isoformat() if moment.tzinfo else cell
    return cell


def _inert(cell: Any) -> Any:
    if cell is None or type(cell) in (int, float):
        return cell
    text = text_or_json(cell)
    return f"'{text}" if _MAY_RUN.match(text) and not NUMBER.fullmatch(text) else text


@dataclass
class _Column:
    """One kind for the whole column, so that 90210 stays text beside 01234."""

    width: int
    kind: Kind | None = None
    #: The count of decimals, if all its numbers have the same.
    decimals: int | None = None

    def see(self, cell: Any) -> None:
        text = text_or_json(cell) if isinstance(cell, dict | list) else str(cell)
        self.width = max(self.width, len(text))
        if self.kind == "text":
            return
        kind, decimals = kind_of(cell), len(text.partition(".")[2])
        self.decimals = decimals if self.kind is None or decimals == self.decimals else None
        self.kind = kind if self.kind in (None, kind) else "text"

    @property
    def format(self) -> str:
        if self.kind != "number":
            return _FORMATS[self.kind or "text"]
        if self.decimals == 0:
            return "0"  # General would show a long one as 1.2E+11.
        return "#,##0." + "0" * self.decimals if self.decimals and self.decimals <= 6 else "General"


def write_xlsx(spool: Spool, file: IO[bytes], zone: str) -> None:
    import xlsxwriter  # Most workers never need it.

    columns = _survey(spool)
    with tempfile.TemporaryDirectory(prefix="descant-export-") as folder:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder})
        sheet = book.add_worksheet("Data")
        heading = book.add_format({"bold": True, "bottom": 1, "num_format": "@"})
        styles = [book.add_format({"num_format": column.format}) for column in columns]
        for at, (name, column) in enumerate(zip(spool.columns, columns, strict=True)):
            sheet.set_column(at, at, min(column.width, 50 if column.kind == "text" else 22) + 3)
            _write_text(sheet, 0, at, name, heading)
        if columns:
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, spool.count, len(columns) - 1)
        for number, row in enumerate(spool, 1):
            for at, cell in enumerate(row):
                if cell is not None:
                    _write(sheet, number, at, cell, columns[at].kind, styles[at], zone)
        book.close()


def _survey(spool: Spool) -> list[_Column]:
    if spool.count > XLSX_ROWS or spool.count * len(spool.columns) > XLSX_CELLS:
        raise Problem(f"An XLSX export can have {XLSX_ROWS:,} rows and {XLSX_CELLS:,} cells. Use CSV.")
    if spool.count * len(spool.columns) > XLSX_CELLS_A_SECOND * spool.stop.remaining:
        raise Problem(f"There is not enough time to write {spool.count:,} rows as XLSX. Use CSV.")
    columns = [_Column(len(name)) for name in spool.columns]
    for row in spool:
        for column, cell in zip(columns, row, strict=True):
            if cell is not None:
                column.see(cell)
    if any(column.width > XLSX_CELL_CHARS for column in columns):
        raise Problem(f"An XLSX cell holds {XLSX_CELL_CHARS:,} characters, and a value has more. Use CSV.")
    return columns


def _write(sheet: Any, row: int, at: int, cell: Any, kind: Kind | None, style: Any, zone: str) -> None:
    if kind == "number":
        sheet.write_number(row, at, float(cell), style)
    elif kind == "duration":
        sheet.write_number(row, at, float(seconds_in(cell) or 0) / DAY, style)
    elif kind == "flag":
        sheet.write_boolean(row, at, cell, style)
    elif kind == "text":
        _write_text(sheet, row, at, text_or_json(cell), style)
    else:
        moment = datetime.fromisoformat(cell)
        local = moment.astimezone(ZoneInfo(zone)) if moment.tzinfo else moment
        sheet.write_datetime(row, at, local.replace(tzinfo=None), style)


def _write_text(sheet: Any, row: int, at: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take it for its own markup and copy it into the sheet, formulas and all.
        sheet.write_rich_string(row, at, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, at, text, style)


WRITERS: dict[str, Callable[[Spool, IO[bytes], str], None]] = {"csv": write_csv, "xlsx": write_xlsx}
