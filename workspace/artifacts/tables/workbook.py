"""The rows of one sheet of an XLSX workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from workspace.artifacts.tables.common import MAX_CELLS, Cell, Row, Unreadable, quoted, tidy, too_large
from workspace.common.errors import Problem
from workspace.common.text import shorten

UNPACKED_BYTES = 64 * 2**20
MAX_SHEETS = 100
_SAMPLED_ROWS = 30
#: Formatting can stretch a sheet far beyond its values.
_VISITED_CELLS = 10 * MAX_CELLS

# They are about styles and extensions, which we don't read.
warnings.filterwarnings("ignore", module="openpyxl")


def read(data: bytes, wanted: str, notes: list[str]) -> Iterator[Row]:
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > UNPACKED_BYTES:
            raise too_large()
        sheet = _choose(_sheets(data, values=True), wanted, notes)
        empty: set[tuple[int, int]] = set()
        merged, labels = _merged_downwards(sheet), dict[int, tuple[int, Cell]]()
        for number, cells in _cells(sheet):
            # A cell that is written out with no value is styled, or a formula.
            empty.update((number, at) for at, cell in enumerate(cells) if _may_be_a_formula(cell))
            row = [_value(cell) for cell in cells]
            for at, value in enumerate(row if merged else ()):
                # A label stands for each of its rows. A number doesn't, or sums would repeat it.
                if (last := merged.get((number, at))) and isinstance(value, str):
                    labels[at] = last, value
                elif at in labels and number <= labels[at][0]:
                    row[at] = labels[at][1]
            while row and row[-1] == "":
                row.pop()
            yield Row(number, row)
        if empty:
            _refuse_uncalculated(_sheets(data, values=False)[sheet.title], empty)
    except Problem:
        raise
    except Exception:  # openpyxl raises whatever its parsers do.
        raise Unreadable(
            "This is not an XLSX workbook, or it is damaged or has a password. Save it again."
        ) from None


def _sheets(data: bytes, *, values: bool) -> dict[str, Any]:
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values, keep_links=False)
    return {sheet.title: sheet for sheet in book.worksheets[:MAX_SHEETS]}


def _cells(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # Some programs declare a smaller sheet than they write.
    visited = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if (visited := visited + len(cells) + 1) > _VISITED_CELLS:
            raise too_large()
        yield number, cells


def _merged_downwards(sheet: Any) -> dict[tuple[int, int], int]:
    """The last row of each such range, by its first cell. openpyxl's streaming reader skips them."""
    with sheet._get_source() as xml:
        ranges = map(CellRange, re.findall(r'mergeCell ref="([A-Z\d:]+)"', xml.read().decode()))
    return {(each.min_row, each.min_col - 1): each.max_row for each in ranges if each.max_row > each.min_row}


def _choose(sheets: dict[str, Any], wanted: str, notes: list[str]) -> Any:
    if wanted:
        if sheet := {name.casefold(): sheet for name, sheet in sheets.items()}.get(wanted.casefold()):
            return sheet
        raise Unreadable(f"There is no sheet {quoted(wanted)}. Sheets: {shorten(', '.join(sheets), 300)}.")
    filled = {
        name: sum(
            cell.value is not None for _, cells in islice(_cells(sheet), _SAMPLED_ROWS) for cell in cells
        )
        for name, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    chosen = max(filled, key=filled.__getitem__)
    if others := [quoted(name) for name, count in filled.items() if count and name != chosen]:
        notes.append(
            f"Only sheet {quoted(chosen)} was read. For {shorten(', '.join(others), 300)}, add sheet=NAME."
        )
    return sheets[chosen]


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
        case datetime.datetime():
            return value.isoformat()
        case _:
            return tidy(str(value))


def _may_be_a_formula(cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")


def _refuse_uncalculated(sheet: Any, empty: set[tuple[int, int]]) -> None:
    for number, cells in _cells(sheet):
        for at, cell in enumerate(cells):
            if cell.data_type == "f" and (number, at) in empty:
                raise Unreadable(
                    f"Cell {cell.coordinate} has a formula but no value. Open the file in a spreadsheet, and save it."
                )
