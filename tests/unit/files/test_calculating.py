"""Workbooks from programs that save formulas without working them out."""

import io
import zipfile
from datetime import timedelta

import pytest

from tests.support.spreadsheets import as_xlsx, by_openpyxl, with_zeros
from workspace.artifacts.tables.common import Options, Unreadable
from workspace.artifacts.tables.reading import read_table

WAYS = pytest.mark.parametrize("saved", [by_openpyxl, lambda grid: as_xlsx(with_zeros(grid))])


def read(data):
    return read_table(data, "xlsx", Options())


@WAYS
def test_arithmetic_is_worked_out_and_anything_else_is_empty_with_a_note(saved):
    grid = [
        ["Name", "Count", "Price", "Amount", "Share", "Size"],
        ["A", 2, 1.0, ("=B2*C2",), ("=D2/D$4",), ('=IF(B2>2,"L","S")',)],
        ["B", 3, 5, ("=ROUND(B3*C3*(1+20%),2)",), ("=D3/D$4",), ('=IF(B3>2,"L","S")',)],
        ["T", None, None, ("=sum(D2:D3)",)],
    ]
    table = read(saved(grid))
    assert [row[3:] for row in table.rows] == [[2, "0.1", None], [18, "0.9", None]]
    assert "`size` is empty" in table.notes[-1]


@WAYS
def test_a_sum_of_durations_is_not_taken_for_zero(saved):
    hours = timedelta(hours=8)
    grid = [
        ["Who", "Mon", "Tue", "Week"],
        ["A", hours, hours, ("=SUM(B2:C2)",)],
        ["B", hours, hours, ("=B3+C3",)],
    ]
    assert [row[-1] for row in read(saved(grid)).rows] == [None, None]


@WAYS
@pytest.mark.parametrize("formula", ["=Other!B2", "=B3+1", "=1/0", "=SUM(A1:ZZ999999)"])
def test_a_column_that_is_only_partly_known_is_refused(saved, formula):
    with pytest.raises(Unreadable, match="row 3 has a formula but no value"):
        read(saved([["Name", "Fee"], ["A", 5], ["B", (formula,)], ["C", 9]]))


def test_a_zero_that_a_spreadsheet_worked_out_stands():
    written = zipfile.ZipFile(io.BytesIO(as_xlsx([["Name", "Fee"], ["A", 5], ["B", ("=Other!B2", 0)]])))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in written.namelist():
            archive.writestr(name, written.read(name).replace(b' fullCalcOnLoad="1"', b""))
    assert read(file.getvalue()).rows == [["A", 5], ["B", 0]]
