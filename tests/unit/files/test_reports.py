"""Reports as people keep them, each saved in every ordinary way."""

from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

import pytest

from tests.support.spreadsheets import as_csv, as_xlsx, savings
from workspace.artifacts.tables.common import Options
from workspace.artifacts.tables.reading import read_table


class Report(NamedTuple):
    grid: list
    #: What must be read: this many rows, whose column of this name comes to this sum.
    count: int
    column: str
    total: str
    layout: dict = {}


JOBS = [
    ["Job", "Done", "Fee"],
    ["Boiler swap", date(2026, 5, 6), 2140.75],
    ["Gutters", date(2026, 6, 2), 310],
    ["Façade", date(2026, 7, 9), 865.5],
]
SUM = ("=SUM(C2:C4)", 3316.25)
CREWS = [
    ["Depot", "Crew", "Fee"],
    ["Leeds", "Red", 180],
    ["Leeds", "Blue", 45],
    ["Leeds", "Together", ("=SUM(C2:C3)", 225)],
    ["York", "Green", 90],
    ["York", "Gold", 620],
    ["York", "Together", ("=SUM(C5:C6)", 710)],
]
INVOICES = [
    ["No", "State", "Fee"],
    ["K", "due", 35],
    ["L", "lost", 410],
    ["M", "due", 80],
    ["N", "lost", 260],
]


def one_column(name, labels, cells):
    return [[labels[0], name], *map(list, zip(labels[1:], cells, strict=True))]


REPORTS = {
    "subtotals under merged labels": Report(
        [[None if at in (2, 3, 5, 6) else row[0], *row[1:]] for at, row in enumerate(CREWS)],
        4,
        "fee",
        "935",
        {"merged": ["A2:A4", "A5:A7"]},
    ),
    "subtotals and a total": Report([*CREWS, ["Everyone", None, ("=C4+C7", 935)]], 4, "fee", "935"),
    "pivot": Report(
        one_column(
            "Fee",
            ["Rows", "Leeds", "Red", "Blue", "York", "Green", "Gold", "All"],
            [225, 180, 45, 710, 90, 620, 935],
        ),
        4,
        "fee",
        "935",
    ),
    "unlabelled total": Report([*JOBS, [None, None, SUM]], 3, "fee", "3316.25"),
    "total on top": Report(
        [JOBS[0], ["So far", None, ("=SUM(C3:C5)", SUM[1])], *JOBS[1:]], 3, "fee", "3316.25"
    ),
    "total and average": Report(
        [*JOBS, ["In all", None, SUM], ["Usual", None, ("=AVERAGE(C2:C4)", 1105.42)]], 3, "fee", "3316.25"
    ),
    "Japanese": Report(
        one_column("売上", ["店舗", "東京", "大阪", "京都", "総計"], [70, 20, 190, 280]), 3, "売上", "280"
    ),
    "Ukrainian": Report(
        one_column("Сума", ["Місто", "Київ", "Львів", "Одеса", "Разом"], [70, 20, 190, 280]), 3, "сума", "280"
    ),
    "footer": Report([*JOBS, [None] * 3, ["Fees include materials", None, None]], 3, "fee", "3316.25"),
    "side note": Report([*JOBS[:2], [*JOBS[2], "chase this"], JOBS[3]], 3, "fee", "3316.25"),
    "months as names": Report(
        [["Depot", date(2026, 5, 1), date(2026, 6, 1)], ["Leeds", 4, 9], ["York", 17, 6]], 2, "", "15"
    ),
    "two rows of names": Report(
        [
            ["Depot", "May", None, "June", None],
            [None, "Goal", "Got", "Goal", "Got"],
            ["Leeds", 5, 4, 8, 9],
            ["York", 15, 17, 7, 6],
        ],
        2,
        "june_got",
        "15",
        {"merged": ["A1:A2", "B1:C1", "D1:E1"]},
    ),
    "filtered": Report(
        [*INVOICES, ["Shown", None, ("=SUBTOTAL(9,C2:C5)", 115)]], 4, "fee", "785", {"hidden": [3, 5]}
    ),
    "reais": Report(one_column("Fee", ["Job", "X", "Y"], ["R$ 7.020,10", "R$ 15,40"]), 2, "fee", "7035.5"),
    "kronor": Report(one_column("Fee", ["Job", "X", "Y"], ["7 020,10 kr", "15,40 kr"]), 2, "fee", "7035.5"),
    "whole pounds": Report(one_column("Fee", ["Job", "X", "Y"], ["£7,025", "£15"]), 2, "fee", "7040"),
    "accounting": Report(
        one_column("Fee", ["Job", "X", "Y", "Z"], [" $7,020.10 ", " $-   ", " $(15.40)"]), 3, "fee", "7004.7"
    ),
}


def read(name, **options):
    report = REPORTS[name]
    return read_table(as_xlsx(report.grid, **report.layout), "xlsx", Options(**options))


def gist(table, column):
    at = table.columns.index(column) if column else -1
    return len(table.rows), sum(Decimal(row[at]) for row in table.rows)


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_sums_to_its_details_however_it_is_saved(name):
    grid, count, column, total, layout = REPORTS[name]
    for way, ending, data in savings(grid, **layout):
        assert gist(read_table(data, ending, Options()), column) == (count, Decimal(total)), way


def test_the_notes_name_what_was_set_aside():
    assert read("subtotals and a total").notes == [
        'Set aside as totals or other summaries: rows 4 ("Leeds Together"), 7 ("York Together") and 8 ("Everyone").'
    ]
    assert read("footer").notes == ['Left out as remarks: row 6 ("Fees include materials").']
    assert read("side note").rows[1][-1] == "chase this"


def test_the_active_sheet_is_read_unless_another_is_chosen():
    data = as_xlsx(JOBS, before=INVOICES)
    assert read_table(data, "xlsx", Options()).notes == ['Only sheet "New" was read, not "Old".']
    assert gist(read_table(data, "xlsx", Options(sheet="old")), "fee") == (4, 785)


@pytest.mark.parametrize("header_row", [0, 1, 2])
def test_a_merged_heading_is_part_of_each_name_under_it(header_row):
    names = ["depot", "may_goal", "may_got", "june_goal", "june_got"]
    assert read("two rows of names", header_row=header_row).columns == names


def test_hidden_rows_are_noted_and_can_be_left_out():
    assert 'hides or filters out: rows 3 ("L lost") and 5 ("N lost")' in read("filtered").notes[1]
    assert gist(read("filtered", hidden="skip"), "fee") == (2, 115)


def test_hours_are_durations():
    grid = one_column("Hours", ["Who", "X", "Y"], [timedelta(hours=41, minutes=15), timedelta(hours=6)])
    for way, ending, data in savings(grid):
        assert read_table(data, ending, Options()).rows == [["X", "P1DT17H15M"], ["Y", "PT6H"]], way


@pytest.mark.parametrize(
    ("name", "encoding", "given"),
    [
        ("unlabelled total", "cp1252", ""),
        ("whole pounds", "cp1252", ""),
        ("unlabelled total", "utf-16-le", ""),
        ("Ukrainian", "cp1251", ""),
        ("Japanese", "cp932", ""),
        ("unlabelled total", "mac-roman", "mac-roman"),
    ],
)
def test_text_that_is_not_utf_8_keeps_its_letters(name, encoding, given):
    table = read_table(as_csv(REPORTS[name].grid, ";", encoding), "csv", Options(encoding=given))
    assert (table.columns, table.rows) == (read(name).columns, read(name).rows)


def test_a_member_overrules_the_reader_row_by_row():
    table = read("total on top", keep=frozenset({2}), skip=frozenset({4}))
    assert [row[0] for row in table.rows] == ["So far", "Boiler swap", "Façade"]
    assert table.notes == ['Left out by choice: row 4 ("Gutters").']
