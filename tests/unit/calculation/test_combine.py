import threading

import pytest

from agents.harness.figures import check
from agents.harness.tools import Toolbox, ToolCall
from agents.tools.calculation import database
from agents.tools.combine import Combine
from tests.unit.figures.support import result, stored
from workspace.common.provenance import Provenance
from workspace.runtime.stop import Stop, Stopped

ODD = [
    "9007199254740993",
    "12345678901234567.89",
    "007",
    "2026-01-31T10:00:00+00:00",
    {"a": [1]},
    True,
    "NaN",
]
RESULTS = {
    "r1": result(["id", "amount"], [[1, "10.10"], [2, "20.20"]]),
    "r2": result(["id", "name", "ID"], [["1", "Ada", 7], ["2", "Bo", 8]], "r2"),
    "r3": result(["n"], [[5], [7]], "r3", truncated=True),
    "r4": result(["n"], [[900]], "r4", provenance=Provenance(unbacked_columns=(0,))),
    "r5": result(list("abcdefg"), [ODD, [None] * 7], "r5"),
    "r6": result(["n"], [], "r6"),
}
ENDLESS = "SELECT sum(hash(range + id)) FROM r1, range(100000000000)"


def combine(sql, stop=None):
    return Toolbox([Combine(RESULTS, stop or Stop(), 50, "UTC")])(ToolCall("1", "combine", {"sql": sql}))


def test_joins_across_sources():
    found = combine("SELECT name, id_2, amount * 2 FROM r1 JOIN r2 USING (id) ORDER BY 1")
    assert found.rows == [["Ada", 7, "20.20"], ["Bo", 8, "40.40"]]
    assert found.provenance == Provenance()


def test_cells_come_back_as_they_went_in():
    assert combine("FROM r5").rows == RESULTS["r5"].rows
    assert combine("SELECT count(*), sum(n) FROM r6").rows == [[0, None]]


@pytest.mark.parametrize(
    ("sql", "figure", "verified"),
    [
        ("SELECT sum(amount) FROM r1", "30.30", True),
        ("SELECT * EXCLUDE (id) FROM r1", "20.20", True),
        ("SELECT round(100.0 * id / 8, 1) FROM r1 GROUP BY ALL", "12.5%", True),
        ("SELECT id FROM r1 UNION ALL BY NAME SELECT n FROM r3", "7", True),
        ("SELECT n FROM r3", "7", True),
        ("SELECT 450 * 2 FROM r1", "900", False),
        ("SELECT * REPLACE (900 AS id) FROM r1", "900", False),
        ("WITH a AS (SELECT id FROM r1 UNION ALL SELECT 900) FROM a", "900", False),
        ("SELECT count(*) * 0 + 900 FROM r1", "900", False),
        ("SELECT k FROM r1, (VALUES (900)) v(k)", "900", False),
        ("SELECT n + 1 FROM r4", "901", False),
        ("SELECT sum(n) FROM r3", "12", False),
        ("SELECT median(n) FROM (FROM r3)", "6", False),
        ("SELECT count(*) * 3 FROM r1 WHERE id NOT IN (SELECT n FROM r3)", "6", False),
        ("SELECT n FROM r3", "2", False),
    ],
)
def test_provenance_carries_through(sql, figure, verified):
    checked = check(f"It is {figure} [r9].", {"r9": stored(combine(sql))}, [])
    assert checked.figures[0].verified == verified


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM r1, read_csv('{dir}/own.csv')",
        "SELECT * FROM r1, '{dir}/own.csv'",
        "SELECT * FROM r1, glob('{dir}/*')",
        "SELECT * FROM r1, (WITH \"{dir}/own.csv\" AS (SELECT 1) SELECT 1), '{dir}/own.csv'",
        "COPY r1 TO '{dir}/out.csv'",
        "ATTACH '{dir}/out.db'",
        "LOAD '{dir}/own.csv'",
        "SET enable_external_access = true",
        "SELECT * FROM r1; DROP TABLE r1",
        "SELECT current_setting('home_directory') FROM r1",
        "SELECT repeat('x', 100) FROM r1",
        "SELECT range(100) FROM r1",
        "SELECT 900",
    ],
)
def test_only_stored_results_can_be_reached(sql, tmp_path):
    (tmp_path / "own.csv").write_text("word\nprivate\n")
    reply = combine(sql.format(dir=tmp_path))
    assert reply.is_error and "private" not in reply.text
    assert [path.name for path in tmp_path.iterdir()] == ["own.csv"]


def test_a_wrong_column_lists_the_right_ones():
    assert "r1(id, amount)" in combine("SELECT nope FROM r1").text


def test_rows_are_capped():
    found = combine("SELECT id FROM r1, range(1000000)")
    assert len(found.rows) == 50 and found.truncated


def test_time_is_capped(monkeypatch):
    monkeypatch.setattr(database, "SECONDS", 0.1)
    assert "seconds" in combine(ENDLESS).text


def test_stop_interrupts():
    stop = Stop()
    threading.Timer(0.1, stop.set, ["cancelled"]).start()
    with pytest.raises(Stopped):
        combine(ENDLESS, stop)


def test_intervals_are_durations_and_money_is_a_number():
    waits = {"r1": result(["wait", "fee"], [["PT1H30M", "1234.56"], ["P1DT-0.5S", "-0.06"], [None, None]])}
    sql = "SELECT sum(wait), -min(wait), epoch(min(wait)), sum(fee) FROM r1 WHERE wait > INTERVAL 1 HOUR"
    found = Toolbox([Combine(waits, Stop(), 50, "UTC")])(ToolCall("1", "combine", {"sql": sql}))
    assert found.rows == [["P1DT1H29M59.5S", "PT-1H-30M", 5400, "1234.50"]]
