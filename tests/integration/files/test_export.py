import csv
import io
import json
from datetime import datetime, timedelta

import openpyxl
import pymongo
import pytest

from agents.harness.results import Result
from agents.harness.tools import Toolbox, ToolCall
from agents.tools.export import Export
from tests.integration.files.conftest import shelf_for, stored_in
from workspace.artifacts.reading import open_file
from workspace.common.provenance import Provenance
from workspace.runtime.stop import Stop
from workspace.tenants.actions import get_tenant

SMUGGLED = '<r></r></is></c><c r="Z2"><f>1+1</f></c><c><is><r></r>'
COLUMNS = ["=note", "zip", "id", "amount", "at", "tags", "id"]
ROWS = [
    ["=1+1", "01234", 1234567890123456, "-1250.50", "2025-01-01T23:30:00+00:00", ["a"], True],
    [SMUGGLED, "90210", "12345678901234567890", "3.00", None, None, False],
    [" @é;=2", None, 1, None, None, None, None],
]


def export(shelf, format="csv", others=(), seconds=600, **fields):
    result = Result(**{"id": "r1", "source": "pms", "query": "", "columns": COLUMNS, "rows": ROWS} | fields)
    tools = Toolbox([Export({each.id: each for each in (result, *others)}, shelf, Stop(seconds))])
    return tools(ToolCall("call", "export", {"result": "r1", "format": format, "name": "leads.csv"}))


def content(shelf):
    with open_file(shelf.find("f1")) as file:
        return file.read()


def lines(shelf):
    return list(csv.reader(io.StringIO(content(shelf).decode("utf-8-sig"), newline="")))


def test_csv_keeps_text_as_text_and_a_retry_makes_no_second_file(shelf, folder):
    assert export(shelf) == export(shelf)
    assert len(stored_in(folder)) == 1
    header, first, second, third = lines(shelf)
    assert header == ["'=note", *COLUMNS[1:]]
    assert first == [
        "'=1+1",
        "01234",
        "1234567890123456",
        "-1250.50",
        "2025-01-02T08:30:00+09:00",
        '["a"]',
        "true",
    ]
    assert (second[2], third[0]) == ("12345678901234567890", "' @é;=2")


def test_xlsx_has_real_types_and_no_formula(shelf):
    assert "leads.xlsx" in export(shelf, "xlsx").text
    sheet = openpyxl.load_workbook(io.BytesIO(content(shelf))).active
    header, first, second, _ = sheet.values
    assert list(header) == COLUMNS
    tokyo = datetime.fromisoformat("2025-01-02T08:30")
    assert first == ("=1+1", "01234", "1234567890123456", -1250.5, tokyo, '["a"]', True)
    assert second[:3] == (SMUGGLED, "90210", "12345678901234567890")
    assert not any(cell.data_type == "f" for row in sheet for cell in row)


def test_what_xlsx_would_cut_is_refused(shelf):
    reply = export(shelf, "xlsx", columns=["text"], rows=[["x" * 40_000]])
    assert reply.is_error
    assert "Use CSV" in reply.text


def test_an_xlsx_that_would_outlast_the_step_is_refused(shelf):
    reply = export(
        shelf, "xlsx", seconds=60, columns=[f"c{n}" for n in range(1000)], rows=[[None] * 1000] * 3001
    )
    assert "not enough time" in reply.text


def test_a_cut_combine_is_worked_out_again(shelf):
    numbers = Result(id="r2", source="pms", query="", columns=["n"], rows=[[1], [2], [3]])
    cut = {
        "source": "combine",
        "query": "SELECT n FROM r2",
        "columns": ["n"],
        "rows": [[1]],
        "truncated": True,
    }
    assert export(shelf, others=[numbers], **cut).rows == [[3]]
    assert lines(shelf) == [["n"], ["1"], ["2"], ["3"]]


def test_a_file_from_cut_rows_says_so(shelf):
    assert "(INCOMPLETE leads.csv)" in export(shelf, provenance=Provenance(partial_count=True)).text


@pytest.mark.parametrize("limit", [1000, 150])
def test_documents_stream_with_fields_that_come_late(applying, mongo_url, settings, limit):
    url = mongo_url.replace("/?", "?").partition("?")[0].rstrip("/") + "/exported?authSource=admin"
    with pymongo.MongoClient(mongo_url) as mongo:
        mongo.drop_database("exported")
        mongo.exported.notes.insert_many(
            {"_id": n, "org": n % 2} | ({"late": "x"} if n == 299 else {}) for n in range(400)
        )
    source = {"kind": "mongo", "url": url, "tables": {"notes": {"tenant": "org"}}}
    applying(
        json.dumps({"sources": {"crm": source}, "tenants": {"oak": {"name": "Oak", "sources": {"crm": 1}}}})
    )
    settings.DESCANT_EXPORT_ROWS, settings.DESCANT_QUERY_BYTES = limit, 1000
    query = {"collection": "notes", "pipeline": [{"$sort": {"_id": 1}}]}
    shelf = shelf_for(get_tenant("oak"))
    found = export(shelf, source="crm", query=query, columns=["_id", "org"], rows=[[1, 1]], truncated=True)
    header, *rows = lines(shelf)
    assert (header, rows[0], rows[149]) == (["_id", "org", "late"], ["1", "1", ""], ["299", "1", "x"])
    assert (len(rows), "INCOMPLETE" in found.shown) == (min(limit, 200), limit < 200)


def test_xlsx_holds_intervals_as_durations_and_money_as_numbers(shelf):
    export(shelf, "xlsx", columns=["wait", "fee"], rows=[["P1DT1H30M", "1234.56"]])
    _, row = openpyxl.load_workbook(io.BytesIO(content(shelf))).active.values
    assert row == (timedelta(hours=25.5), 1234.56)
