import pytest

from agents.harness.results import Result
from agents.tools.calculation.database import select
from workspace.runtime.stop import Stop

RESULTS = {"r1": Result(id="r1", source="pms", query="", columns=["Town (UK)", "n"], rows=[["Ely", 1]])}
SECRET = """sum(n) FILTER ("Town (UK)" <> 'Hull')"""


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        (f"SELECT {SECRET}, max(n) * 2 FROM r1", ["sum", "value"]),
        (f"SELECT * FROM (SELECT {SECRET} FROM r1)", ["sum"]),
        ('SELECT *, n AS "Fee (net)" FROM r1', ["Town (UK)", "n", "Fee (net)"]),
        ('WITH t("a b") AS (SELECT n FROM r1) SELECT * FROM t, (SELECT 1) u("c d")', ["a b", "c d"]),
        ('SELECT n AS "a b" FROM r1 UNION ALL SELECT n + 1 FROM r1', ["a b"]),
        ('SELECT * RENAME (n AS "a b") FROM r1', ["Town (UK)", "a b"]),
    ],
)
def test_a_column_without_a_name_does_not_quote_the_query(sql, columns):
    assert select(sql, RESULTS, Stop(), "UTC", 9).columns == columns
