"""The rows of one sheet of an XLSX workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice, repeat
from typing import Any

import openpyxl
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet.cell_range import CellRange

from workspace.artifacts.tables import header
from workspace.artifacts.tables.calculating import calculate
from workspace.artifacts.tables.common import (
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    Account,
    Cell,
    Row,
    Uncalculated,
    Unreadable,
    quoted,
    tidy,
    too_large,
)
from workspace.artifacts.tables.formulas import summarised
from workspace.common.durations import DAY, as_iso
from workspace.common.errors import Problem
from workspace.common.text import shorten

UNPACKED_BYTES = 64 * 2**20
MAX_SHEETS = 100
_SAMPLED_ROWS = 60
#: Formatting can stretch a sheet far beyond its values.
_VISITED_CELLS = 10 * MAX_CELLS
_END_OF_VALUE = re.compile(rb"</(?<=[^>\s]</)(?:\w+:)?(?:v|t></(?:\w+:)?is)>")

# They are about styles and extensions, which we don't read.
warnings.filterwarnings("ignore", module="openpyxl")


def read(data: bytes, wanted: str, account: Account) -> Iterator[Row]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(entry.file_size for entry in archive.infolist()) > UNPACKED_BYTES:
            raise too_large()
        # Opening a large workbook takes seconds, which are wasted if no sheet of it could be read.
        parts = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
        if parts and all(_is_too_large(archive.read(name)) for name in parts):
            raise too_large()
        sheet = _choose(_open(data, values=True), wanted, account)
        # openpyxl's streaming reader skips merged cells and hidden rows, and its other one takes far more memory.
        with sheet._get_source() as source:
            xml = source.read()
        if len(parts) > 1 and _is_too_large(xml):
            raise too_large()
        # It gives either values or formulas, so a sheet that has formulas is read twice.
        written = _open(data, values=False)[sheet.title] if re.search(rb"<(?:\w+:)?f[ >]", xml) else None
        rows = _rows(sheet, written, _merged(xml), _hidden(xml), has_placeholders=_has_placeholders(archive))
        yield from _calculated(rows) if written else rows
    except Problem:
        raise
    except Exception:  # openpyxl raises whatever its parsers do.
        raise Unreadable(
            "This is not an XLSX workbook, or it is damaged or has a password. Save it again."
        ) from None


def _is_too_large(xml: bytes) -> bool:
    """Counts the cells that have a value, many times faster than parsing them. It may count too few."""
    filled = [len(_END_OF_VALUE.findall(row)) for row in re.split(rb"</(?:\w+:)?row>", xml)]
    return sum(map(bool, filled)) > MAX_ROWS + header.ABOVE or sum(filled) > MAX_CELLS + MAX_COLUMNS


def _has_placeholders(archive: zipfile.ZipFile) -> bool:
    """Programs that can't calculate save a zero for a formula, and ask whatever opens the file to work it out."""
    parts = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
    return any(re.search(rb'fullCalcOnLoad="(?:1|true)"', part) for part in parts)


def _calculated(found: Iterator[Row]) -> Iterable[Row]:
    rows, count = {}, 0
    for row in found:
        if row.cells:
            rows[row.number], count = row, count + len(row.filled)
        if len(rows) > 2 * MAX_ROWS or count > 2 * MAX_CELLS:  # The exact limits are the table's.
            raise too_large()
    calculate(rows)
    return rows.values()


def _open(data: bytes, *, values: bool) -> Any:
    return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values, keep_links=False)


def _choose(book: Any, wanted: str, account: Account) -> Any:
    sheets = book.worksheets[:MAX_SHEETS]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    account.sheets = [sheet.title for sheet in visible]
    if wanted:
        if not (chosen := {sheet.title.casefold(): sheet for sheet in sheets}.get(wanted.casefold())):
            names = shorten(", ".join(sheet.title for sheet in sheets), 300)
            raise Unreadable(f"There is no sheet {quoted(wanted)}. Sheets: {names}.")
    else:
        # The one that was open when the file was saved, unless it is empty or a cover page.
        shapes = {sheet: _shape(sheet) for sheet in visible}
        chosen = max(visible, key=lambda sheet: (shapes[sheet], sheet is book.active))
        visible = [sheet for sheet in visible if shapes[sheet]]
    account.sheet = chosen.title
    if others := [quoted(sheet.title) for sheet in visible if sheet is not chosen]:
        account.notes.append(
            f"Only sheet {quoted(chosen.title)} was read, not {shorten(', '.join(others), 300)}."
        )
    return chosen


def _shape(sheet: Any) -> int:
    """0 if it is empty, 2 if it has rows of several cells, and 1 otherwise."""
    widths = [sum(cell.value is not None for cell in cells) for cells in islice(_cells(sheet), _SAMPLED_ROWS)]
    return any(widths) + (sum(width > 1 for width in widths) > 1)


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs declare a smaller sheet than they write.
    visited = 0
    for cells in sheet.iter_rows():
        if (visited := visited + len(cells) + 1) > _VISITED_CELLS:
            raise too_large()
        yield cells


def _merged(xml: bytes) -> dict[int, list[CellRange]]:
    """By first row."""
    found = defaultdict(list)
    for reference in re.findall(rb'mergeCell ref="([A-Z\d:]+)"', xml):
        cells = CellRange(reference.decode())
        found[cells.min_row].append(cells)
    return found


def _hidden(xml: bytes) -> set[int]:
    tags = re.findall(rb'<(?:\w+:)?row( [^<>]*?hidden="(?:1|true)"[^<>]*)>', xml)
    return {int(number[1]) for tag in tags if (number := re.search(rb' r="(\d+)"', tag))}


def _rows(
    sheet: Any, written: Any, merged: dict[int, list[CellRange]], hidden: set[int], *, has_placeholders: bool
) -> Iterator[Row]:
    labels: dict[int, tuple[int, Cell]] = {}
    both = zip(_cells(sheet), _cells(written) if written else repeat(()), strict=False)
    for number, (cells, formulas) in enumerate(both, 1):
        row, summarises, summary_at = [_value(cell) for cell in cells], None, 0
        for at, cell in enumerate(formulas):
            if cell.data_type == "f":
                formula = str(getattr(cell.value, "text", cell.value))  # An array formula is an object.
                if _is_unsaved(cells[at], has_placeholders):
                    row[at] = Uncalculated(formula)
                if summarises is None:
                    summarises, summary_at = summarised(formula, cell.column_letter, number), at
        spans = {}
        for each in merged.get(number, ()):
            at = each.min_col - 1
            if each.max_col > each.min_col:
                spans[at] = each.max_col - 1
            # A label stands for each of its rows. A number doesn't, or sums would repeat it.
            if at < len(row) and isinstance(row[at], str):
                labels[at] = each.max_row, row[at]
        for at, (last, label) in labels.items():
            if number <= last and at < len(row):
                row[at] = label
        while row and row[-1] == "":
            row.pop()
        yield Row(number, row, number in hidden, spans, summarises, summary_at)


def _is_unsaved(cell: Any, has_placeholders: bool) -> bool:
    if cell.value is None:
        return bool(cell.data_type == "n")  # Otherwise its value is empty text.
    # Under a date's or a duration's format, a zero arrives as one of those.
    return (
        has_placeholders
        and cell.data_type != "b"
        and cell.value in (0, datetime.time(), datetime.timedelta())
    )


def _value(cell: Any) -> Cell:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return value
        case int() if re.fullmatch("00+", cell.number_format or ""):  # A postcode, shown with its zeros.
            return str(value).zfill(len(cell.number_format))
        case int():
            return Decimal(value)
        case float():
            return Decimal(f"{value:.15g}")  # What the spreadsheet shows, without the binary noise.
        case datetime.datetime() if value.year <= 1900 and not re.search("[dy]", cell.number_format, re.I):
            return as_iso(datetime.timedelta(seconds=round(to_excel(value) * DAY)))  # Over 24 hours, as h:mm.
        case datetime.datetime():
            return value.isoformat()
        case datetime.timedelta():
            return as_iso(value)
        case _:
            return tidy(str(value))
