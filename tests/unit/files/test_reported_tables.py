"""Reports as people keep them, each saved in every ordinary way."""

import csv
import io
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from workspace.artifacts.tables.common import Options
from workspace.artifacts.tables.reading import read_table

FILES = Path(__file__).parents[2] / "data" / "uploads"
#: The count of rows, a column, and its sum.
RIGHT = {
    "subtotal_merged.xlsx": (4, "rent", "470"),
    "subtotal_second_col.xlsx": (4, "rent", "470"),
    "pivot_compact.xlsx": (4, "sum_of_rent", "470"),
    "total_unlabelled.xlsx": (3, "rent", "400"),
    "total_zh.csv": (3, "销售额", "400"),
    "total_de.csv": (3, "umsatz", "400"),
    "total_ru.csv": (3, "выручка", "400"),
    "average.xlsx": (4, "rent", "5330.75"),
    "autosum3.xlsx": (4, "rent", "5330.75"),
    "twosheets.xlsx": (4, "rent", "5330.75"),
    "month_header.xlsx": (2, "2026_03_01", "60"),
    "footer.csv": (3, "rent", "600"),
    "sidenote.xlsx": (4, "rent", "5330.75"),
    "merged_header.xlsx": (2, "q2_actual", "62"),
    "filtered.xlsx": (4, "amount", "1750"),
    "brl.csv": (3, "valor", "1534.4"),
    "sek.csv": (2, "belopp", "1334.4"),
    "accounting.csv": (4, "rent", "1399.5"),
    "cp1252.csv": (2, "rent", "2150"),
    "utf16.csv": (2, "rent", "2150"),
    "targets.csv": (2, "target", "270"),
}


def read(name, **options):
    return read_table((FILES / name).read_bytes(), name.rpartition(".")[2], Options(**options))


def grid_of(name):
    if name.endswith(".xlsx"):
        return [list(row) for row in openpyxl.load_workbook(FILES / name, data_only=True).active.values]
    text = (FILES / name).read_text({"cp1252.csv": "cp1252", "utf16.csv": "utf-16"}.get(name, "utf-8"))
    return list(csv.reader(text.splitlines(), delimiter=max(",;\t", key=text.splitlines()[0].count)))


def as_csv(grid, separator=",", encoding="utf-8", ending="\n"):
    def text(cell):
        if isinstance(cell, timedelta):
            return f"{cell // timedelta(hours=1)}:{cell.seconds // 60 % 60:02}"
        if isinstance(cell, float) and separator == ";":
            return str(cell).replace(".", ",")
        return cell.date() if isinstance(cell, datetime) else cell

    writer = csv.writer(file := io.StringIO(), delimiter=separator, lineterminator=ending)
    writer.writerows(map(text, row) for row in grid)
    return file.getvalue().encode(encoding)


def as_xlsx(grid):
    sheet = (book := openpyxl.Workbook()).active
    for row in grid:
        sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def savings(grid):
    blank = [None] * len(grid[0])
    layouts = {
        "plain": grid,
        "title": [["Bericht für März, vorläufig", *blank[1:]], blank, *grid],
        "close title": [["Report"], *grid],
        "dated title": [["Report", "2026-03-01"], [], *grid],
        "empty rows": [blank, *grid[:2], blank, *grid[2:-1], [], grid[-1], blank, blank],
        "footer": [*grid, blank, ["Source: our own books", *blank[1:]], ["Printed:", "2026-03-01"]],
        "margin": [[None, *row] for row in grid],
    }
    for layout, rows in layouts.items():
        yield layout, "csv", as_csv(rows)
        yield f"{layout}, BOM", "csv", as_csv(rows, ";", "utf-8-sig", "\r\n")
        yield f"{layout}, Unicode text", "tsv", as_csv(rows, "\t", "utf-16", "\r\n")
    yield "old Mac", "csv", as_csv(grid, "|", ending="\r")
    yield "values only", "xlsx", as_xlsx(layouts["title"])


def gist(table, column):
    return len(table.rows), column, sum(Decimal(row[table.columns.index(column)]) for row in table.rows)


@pytest.mark.parametrize("name", RIGHT)
def test_a_report_sums_to_its_details_however_it_is_saved(name):
    count, column, total = RIGHT[name]
    assert gist(read(name), column) == (count, column, Decimal(total))
    for way, ending, data in savings(grid_of(name)):
        assert gist(read_table(data, ending, Options()), column) == (count, column, Decimal(total)), way


def test_the_notes_name_what_was_set_aside():
    assert read("subtotal_second_col.xlsx").notes == [
        'Set aside as totals or other summaries: rows 4 ("North Subtotal"), 7 ("South Subtotal") and 8 ("Grand Total").'
    ]
    assert read("autosum3.xlsx").notes == ["Set aside as totals or other summaries: row 6."]
    assert read("footer.csv").notes[0] == 'Left out as remarks: row 6 ("Prices exclude VAT").'
    assert read("sidenote.xlsx").rows[1][-1] == "paid late"


def test_the_active_sheet_is_read_unless_another_is_chosen():
    assert read("twosheets.xlsx").notes == ['Only sheet "This year" was read, not "Last year".']
    assert gist(read("twosheets.xlsx", sheet="last year"), "rent") == (5, "rent", 2500)


@pytest.mark.parametrize("header_row", [0, 1, 2])
def test_a_merged_heading_is_part_of_each_name_under_it(header_row):
    names = ["branch", "q1_plan", "q1_actual", "q2_plan", "q2_actual"]
    assert read("merged_header.xlsx", header_row=header_row).columns == names


def test_hidden_rows_are_noted_and_can_be_left_out():
    assert 'hides or filters out: rows 3 ("B void") and 5 ("D void")' in read("filtered.xlsx").notes[1]
    assert gist(read("filtered.xlsx", hidden="skip"), "amount") == (2, "amount", 150)


def test_hours_are_durations():
    right = [["A", "P1DT13H30M"], ["B", "PT8H"]]
    assert read("hours.xlsx").rows == right
    for way, ending, data in savings(grid_of("hours.xlsx")):
        assert read_table(data, ending, Options()).rows == right, way


def test_text_that_is_not_utf_8_keeps_its_letters():
    assert read("cp1252.csv").rows[0] == read("utf16.csv").rows[0] == ["Café Row", 1200]
    for name, encoding, given in [
        ("total_de.csv", "cp1252", ""),
        ("total_ru.csv", "cp1251", ""),
        ("total_de.csv", "utf-16-le", ""),
        ("total_zh.csv", "gb18030", "gb18030"),
        ("total_de.csv", "mac-roman", "mac-roman"),
    ]:
        table = read_table(as_csv(grid_of(name), ";", encoding), "csv", Options(encoding=given))
        assert (table.columns, table.rows) == (read(name).columns, read(name).rows), encoding


def test_a_member_overrules_the_reader_row_by_row():
    table = read("total_de.csv", keep=frozenset({5}), skip=frozenset({2}))
    assert [row[0] for row in table.rows] == ["Süd", "West", "Gesamtergebnis"]
    assert table.notes == ['Left out by choice: row 2 ("Nord").']
    assert [row[0] for row in read("total_de.csv", skip=frozenset({2})).rows] == ["Süd", "West"]
