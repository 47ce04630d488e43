import io
import zipfile
from datetime import date

import openpyxl
import pytest

from workspace.artifacts.tables.common import Options
from workspace.artifacts.tables.reading import read_table
from workspace.common.errors import Problem

CLEAN = "Name,Move in,Rent,Zip\nJosé,2025-01-14,1250.50,01234\nAnn,2025-02-03,-980,90210\n"
COLUMNS = ["name", "move_in", "rent", "zip"]
ROWS = [["José", "2025-01-14", "1250.5", "01234"], ["Ann", "2025-02-03", -980, "90210"]]


def read(text, **options):
    return read_table(text if isinstance(text, bytes) else text.encode(), "csv", Options(**options))


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("Name,Move in", "NAME , move IN").replace("é", "e\u0301") + ",,,\n",
        "Rent roll\nExported:,2025-03-01\n\n" + CLEAN,
        CLEAN.replace("Zip\n", "Zip\n-,-,-,-\n"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("Zip\n", "Zip\n,,EUR,\n") + "Page 1 of 2\n",
        CLEAN.replace("Ann", "Name,Move in,Rent,Zip\nAnn"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "Name;Move in;Rent;Zip\nJosé;14.01.2025;1.250,50 €;01234\nAnn;03.02.2025;980-;90210\n",
        'Name,Move in,Rent,Zip\nJosé,1/14/25,"$1,250.50",01234\nAnn,"Feb 3, 2025",(980),90210\n',
    ],
)
def test_spellings_of_one_table(text):
    table = read(text)
    assert (table.columns, table.rows) == (COLUMNS, ROWS)


def test_a_name_like_a_total_stays():
    assert read("Client,Fee\nAsh,5\nElm,7\nTotal Gym,9\n").rows[-1] == ["Total Gym", 9]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("CHF 1'234.50", "1234.5"),
        ("1 200,- Kč", 1200),
        ("Rs.1,20,000", 120000),
        ("-US$ 5", -5),
        ("(35,00 €)", -35),
        ("1200円", 1200),
        ("-   €", 0),
        ("+3.5%", "0.035"),
        ("3. März 2025", "2025-03-03"),
        ("3 de enero de 2025", "2025-01-03"),
        ("3 января 2025 г.", "2025-01-03"),
        ("2025年1月3日", "2025-01-03"),
        *(
            (text, text)
            for text in ("R12", "CAD101", "Q1", "12 kg", "Flat 3", "12 F", "A-12", "08:30", "5 Mill 2020")
        ),
    ],
)
def test_a_cell_is_read_as_its_writer_meant_it(cell, value):
    assert read(f"a\tb\nx\t{cell}\n").rows == [["x", value]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param(saved(openpyxl.Workbook()), "damaged, or is not text", id="a workbook"),
        ("a,day\nx,01/02/2025\n", '"01/02/2025" in row 2 can be read in two ways. Add dates=dmy'),
        ("a;n\nx;1.234\n", "decimal=point or decimal=comma"),
        ("a,day\nx,13/02/2025\ny,02/13/2025\n", "mixes two spellings"),
        (CLEAN.replace("Ann", "Lee, Ann"), "Row 3 has"),
        (CLEAN.replace("Ann", '"Ann'), "Row 3 is not valid CSV"),
        (CLEAN.partition("\n")[2], "looks like data"),
        (CLEAN.replace("Zip\n", "Zip\nWho,When,EUR,\n"), "Row 2 looks like units"),
        ("a,b\n", "no rows below"),
        pytest.param("a,b\n" + "x,y\n" * 50_001, "50,000 rows", id="too long"),
    ],
)
def test_doubt_is_refused_with_its_cause(text, words):
    with pytest.raises(Problem, match=words):
        read(text)


def test_an_oversized_workbook_is_refused_before_it_is_opened():
    def workbook(rows):
        row = '<row><c t="inlineStr"><is><t>x</t></is></c><c><v>1</v></c><c><v></v></c></row>'
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("xl/worksheets/sheet1.xml", row * rows + "<row><c/></row>" * 60_000)
        return packed.getvalue()

    with pytest.raises(Problem, match="50,000 rows"):
        read_table(workbook(51_000), "xlsx", Options())
    with pytest.raises(Problem, match="damaged"):
        read_table(workbook(50_000), "xlsx", Options())


def test_options_settle_doubt():
    assert read("day;n\n01/02/2025;1.234\n", dates="dmy", decimal="comma").rows == [["2025-02-01", 1234]]
    assert read("a,10\nx,1\n", header_row=1).columns == ["a", "10"]


def test_codes_survive_and_odd_cells_are_noted():
    table = read(
        "id,phone,n,m\n12345678901234567890123456789012,+4477009,1,2\n7,+4477008,n/a,about 3\n8,,2,4\n"
    )
    assert table.rows[:2] == [
        ["12345678901234567890123456789012", "+4477009", 1, "2"],
        [7, "+4477008", None, "about 3"],
    ]
    assert all(f'"{cell}" in row 3' in " ".join(table.notes) for cell in ("n/a", "about 3"))


def test_a_workbook_reads_like_its_csv():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Rents")
    sheet.append([None, "Name", "Move in", "Rent", "Zip"])
    sheet.append([None, "José", date(2025, 1, 14), 1250.5, 1234])
    sheet.append([None, "Ann", "3 Feb 2025", "-980", 90210])
    sheet["E2"].number_format = "00000"
    table = read_table(saved(book), "xlsx", Options())
    assert (table.columns, table.rows) == (COLUMNS, ROWS)
    assert 'Only sheet "Rents"' in table.notes[0]
    sheet["D3"] = "=VLOOKUP(B3,Other!A:B,2)"
    with pytest.raises(Problem, match="row 3 has a formula but no value"):
        read_table(saved(book), "xlsx", Options(sheet="rents"))
    with pytest.raises(Problem, match="not an XLSX"):
        read_table(CLEAN.encode(), "xlsx", Options())


def test_a_merged_label_stands_for_each_of_its_rows():
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Region", "Flat", "Fee"], ["North", "A", 5], [None, "B"], [None, "C", 7]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet.merge_cells("C2:C3")
    rows = read_table(saved(book), "xlsx", Options()).rows
    assert rows == [["North", "A", 5], ["North", "B", None], [None, "C", 7]]
