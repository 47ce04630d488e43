from decimal import Decimal
from random import Random

import pytest

from tests.support.reports import Report, plain_list
from tests.support.spreadsheets import as_xlsx
from workspace.artifacts.tables.common import Options
from workspace.artifacts.tables.formulas import summarised
from workspace.artifacts.tables.reading import read_table


def test_what_is_read_of_a_generated_report_is_its_details():
    for seed in range(300):
        report, ending = Report(Random(seed)), "csv" if seed % 6 else "xlsx"
        table = read_table(getattr(report, ending)(), ending, Options())
        amounts = [Decimal(row[table.columns.index("amount")]) for row in table.rows]
        assert amounts == [line.values[0] for line in report.details], seed


def test_a_list_without_summaries_loses_no_row():
    for seed in range(200):
        data, count = plain_list(Random(seed))
        assert len(read_table(data, "csv", Options()).rows) == count, seed


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("n,v|T,400|A,100|B,250|C,50", "ABC"),
        ("n,v|A,33.3|B,33.3|C,33.3|T,100.0", "ABC"),
        ("n,v|A,33|B,33|C,33|T,100", "ABC"),
        ("n,v|A,10.4|B,20.4|C,30.4|T,61", "ABC"),
        ("n,v,share|A,100,25%|B,250,63%|C,50,13%|T,400,100%", "ABC"),
        ("n,v,share|A,10,13%|B,10,13%|C,30,38%|D,30,38%|T,80,100%", "ABCD"),
        ("n,v|A,5|B,9|C,4|T,18|Mean,6", "ABC"),
        ("n,v,rate|A,100,10%|B,250,30%|C,50,20%|T,400,23.8%", "ABC"),
        ("n,v|A,100|B,250|C,50|T,400|Mean,133.33|Most,250|Count,3", "ABC"),
        ("n,v|A,1250.5|B,980|C,1100.25|Mean,1110.25", "ABC"),
        ("n,v|A,100|B,250|C,50|D,400|T,800", "ABCD"),
        ("n,v|A,100|B,200|S,300|C,400|D,500|U,900", "ABCD"),
        ("n,v|A,1|B,2|Sub x,3|C,2|D,2|Sub y,4", "ABCD"),
        ("n,v|A,10|B,20|Sub x,30|C,8|D,5|E,9|Sub z,14", "ABCDE"),
        ("n,v|A,10|B,20|Mean x,15|C,5|D,9|Mean y,7", "ABCD"),
        ("n,v|A,100|B,250|C,50|Net,400|V,80|Gross,480", "ABCV"),
        ("n,r,v|A,x,10|B,y,20|C,x,45|D,y,7|All x,,55|All y,,27|All,,82", "ABCD"),
        ("n,v|A,100|B,220|C,30|Mean,116.67", "ABC"),
        ("n,v|A,100|B,200|C,300|T,600|Count,3|Most,300", "ABC"),
        ("n;v|A;1.200|B;950|C;1.100|T;3.250", "ABC"),
        ("Company,Acme|Period,Q1||n,v|A,100|B,220", "AB"),
        ("n,Revenue,,Cost,|,2025,2026,2025,2026|A,1,2,3,4|B,5,6,7,9", "AB"),
        ("n,v|A,8:00|B,7:30|C,6:15|T,21:45", "ABC"),
        ("n,v|A,100|B,250|C,50|D,400|E,70|F,20", "ABCDEF"),
        ("n,v|A,5|B,5|C,7|D,7", "ABCD"),
        ("n,s,v|A,x,1|B,,4|C,x,1|D,y,2|E,y,1|F,y,1|G,,2|H,y,3", "ABCDEFGH"),
        ("n,v|A,100|B,250|Sub x,350|C,40|D,55|E,70|Sub y,125", "ABCDE"),
        ("n,v|A,100|B,250|C,50|T,400||R,19", "ABCR"),
        ("n,day,v|A,2026-01-01,100|B,2026-01-02,200|C,2026-01-03,300|T,2026-01-31,600", "ABC"),
        ("n,a,b|A,1,100|B,2,200|C,3,350|D,6,170|E,,", "ABCDE"),
        ("n,id,v|A,0,5|B,1,9|C,2,4|D,3,6", "ABCD"),
        ("n,v|A,100|B,200|C,300|D,200", "ABCD"),
        ("n,v|A,5|B,7|T,9|U,4", "ABTU"),
    ],
)
def test_arithmetic_tells_summaries_from_coincidences(text, kept):
    table = read_table(text.replace("|", "\n").encode(), "csv", Options())
    assert "".join(row[0] for row in table.rows) == kept


@pytest.mark.parametrize(
    "text",
    [
        "n,v|A,100|B,250|C,350",
        "n,v|A,100|B,250|,350",
        "n,day,v|A,2026-01-05,100|B,2026-01-09,250|Total,,350",
        "n,v|A,4|B,9|,20",
        "n,v|A,100|B,250|C,50|Total,380",
        "n,v|A,10|B,25|C,5|D,9|Total,40",
    ],
)
def test_a_doubtful_row_stays_with_a_note(text):
    table = read_table(text.replace("|", "\n").encode(), "csv", Options())
    assert len(table.rows) == text.count("|") and "perhaps a total" in table.notes[0]


@pytest.mark.parametrize("formula", ["=SUM(B2:B3)", "=B2+B3", "=AVERAGE($B$2:$B$3)", "=SUBTOTAL(109,[Fee])"])
def test_a_formula_is_enough_over_two_rows_and_needs_no_saved_value(formula):
    data = as_xlsx([["Name", "Fee"], ["A", 5], ["B", 7], ["C", formula]])
    assert read_table(data, "xlsx", Options()).rows == [["A", 5], ["B", 7]]


@pytest.mark.parametrize("formula", ["=B5/3", "=COUNTA(A2:A4)"])
def test_a_mean_or_a_count_under_a_formulas_total_goes_with_it(formula):
    data = as_xlsx([["Name", "Fee"], ["A", 5], ["B", 8], ["C", 11], ["T", "=SUM(B2:B4)"], ["U", formula]])
    assert [row[0] for row in read_table(data, "xlsx", Options()).rows] == ["A", "B", "C"]


def test_workings_beside_the_table_make_no_summary():
    data = as_xlsx([["Name", "Fee"], ["A", 5, None, 7], ["B", 6, None, 8], ["C", 9, None, "=D2+D3"]])
    assert len(read_table(data, "xlsx", Options()).rows) == 3


def test_rows_that_a_formula_sums_are_details():
    data = as_xlsx([["Name", "Fee"], ["A", 100], ["B", 250], ["C", 50], ["D", 400], ["T", "=SUM(B2:B5)"]])
    assert len(read_table(data, "xlsx", Options()).rows) == 4


@pytest.mark.parametrize(
    "formula",
    ["=C3+B4", "=SUM(C$2:C3)+B4", "=B4/SUM(B2:B9)", "=C3*1.05", "=MAX(C$1:C3)+1", "=SUM(Other!C2:C3)"],
)
def test_a_formula_that_works_out_its_own_row_makes_no_summary(formula):
    assert summarised(formula, "C", 4) is None
