import pytest

from agents.harness.results import Result
from agents.tools.calculation.database import select
from agents.tools.calculation.sheet import calculate
from workspace.runtime.stop import Stop

CELLS = {
    "july": "2026-06-30T23:00:00+00:00",
    "march": "2026-03-01T00:00:00+00:00",
    "before": "2026-10-25T00:30:00+01:00",
    "after": "2026-10-25T02:30:00+00:00",
}
RESULTS = {"r1": Result(id="r1", source="pms", query="", columns=list(CELLS), rows=[list(CELLS.values())])}


def test_londons_july_is_july_in_combine():
    sql = "SELECT strftime(july, '%Y-%m'), july::DATE, july = DATE '2026-07-01', july FROM r1"
    assert select(sql, RESULTS, Stop(), "Europe/London", 9).rows == [
        ["2026-07", "2026-07-01", True, "2026-07-01T00:00:00+01:00"]
    ]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("date(r1.july[0])", "2026-07-01"),
        ("r1.july[0] - date('2026-07-01')", 0),
        ("r1.july[0] - r1.march[0]", 122),
        ("(r1.after[0] - r1.before[0]) * 24", 3),
        ("add_months(r1.march[0], 4)", "2026-07-01T00:00:00+01:00"),
        ("r1.before[0] + 1", "2026-10-26T00:30:00+00:00"),
        ("r1.before[0] + 'PT3H'", "2026-10-25T02:30:00+00:00"),
    ],
)
def test_compute_keeps_the_tenants_calendar(expression, value):
    assert calculate({"x": expression}, RESULTS, [], "Europe/London").rows == [[value]]
