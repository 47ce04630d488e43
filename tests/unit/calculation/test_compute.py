import pytest

from agents.harness.figures import check
from agents.harness.tools import Toolbox, ToolCall
from agents.tools.compute import Compute
from tests.unit.figures.support import result, stored
from workspace.common.provenance import Provenance

RESULTS = {
    "r1": result(
        ["n", "unit price", "from", "big"],
        [[10, "0.10", "2026-01-31", "12345678901234567.89"], [30, 0.2, "2026-03-01T12:00:00+00:00", None]],
    ),
    "r2": result(["n"], [[5], [7]], "r2", truncated=True),
    "r3": result(["n"], [[900]], "r3", provenance=Provenance(unbacked_columns=(0,))),
}


def compute(given=(), **expressions):
    return Toolbox([Compute(RESULTS, lambda: given, "UTC")])(
        ToolCall("1", "compute", {"expressions": expressions})
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('sum(r1["unit price"])', "0.30"),
        ('sum(r1.n * r1["unit price"])', 7),
        ("r1.big[0] * 2", "24691357802469135.78"),
        ("r1.n[0] / r1.n[-1] * 100", "33.333333333333"),
        ("(r1.n[1] / r1.n[0] - 1) * 100", 200),
        ("round(r1.n[0] / 4)", 3),
        ("round(r1.n[0] / 3, 5)", "3.33333"),
        ("median(r1.n)", 20),
        ("count(r1)", 2),
        ("count(r1.big)", 1),
        ("r1.from[1] - r1.from[0]", "29.5"),
        ("add_months(r1.from[0], 1)", "2026-02-28"),
        ("date('2026-03-01') - r1.from[0]", 29),
        ("r2.n[0] + r2.n[1]", 12),
        ("sum(r2.n[:2])", 12),
    ],
)
def test_exact_values_are_evidence(text, value):
    found = compute(x=text)
    assert found.rows == [[value]]
    assert found.provenance.unbacked_columns == found.provenance.partial_columns == ()


@pytest.mark.parametrize(
    "text",
    [
        "900",
        "450 * 2",
        "1000 - 100",
        "r1.n[0] * 0 + 900",
        "r1.n[0] * 0 + 100",
        "r1.n[0] / r1.n[0] * 1000",
        "count(r1) / count(r1) * 100",
        "r1.n[0] + 890",
        "r1.n[0] * 90",
        "max(r1.n[0], 1000)",
        "r3.n[0]",
        "date('2026-01-01') - date('2023-07-16')",
        "sum(r2.n)",
        "count(r2)",
    ],
)
def test_what_is_not_evidence(text):
    found = compute(x=text, y="x * 2")
    assert found.shown.count("not evidence") == 2
    assert not check(f"It is {found.rows[0][0]} [r9].", {"r9": stored(found)}, []).figures[0].verified


def test_the_users_numbers_are_evidence():
    found = compute(["What if it grows 15%? And what is 450 times 3?"], a="r1.n[1] * 1.15", b="450 * 3")
    assert (found.rows, found.provenance.unbacked_columns) == ([["34.50", 1350]], ())


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("r1.nope[0]", "It has: n, unit price"),
        ("r7.n[0]", "no result r7"),
        ("r1.n[5]", "no row 5"),
        ("r1.n", "many values"),
        ("1 / 0", "zero"),
        ("9 ** 9 ** 9 ** 9", "out of range"),
        ("1e999999", "out of range"),
        ("open('x')", "neither"),
        ("eval(1)", "no function"),
        ("(1).real", "Use numbers"),
        ("1 +", "not an expression"),
        ("-" * 999 + "1", "Mend"),
        ("round()", "arguments"),
    ],
)
def test_mistakes_say_how_to_mend_them(text, advice):
    reply = compute(x=text)
    assert reply.is_error and advice in reply.text


def test_intervals_are_durations_and_money_is_a_number():
    rows = [["PT1H30M", "1234.56", "2026-01-31"], ["P1D", "-0.06", None], [None, None, None]]
    tools = Toolbox([Compute({"r1": result(["wait", "fee", "day"], rows)}, list, "UTC")])
    wanted = {
        "sum(r1.wait)": "P1DT1H30M",
        "hours(avg(r1.wait))": "12.75",
        "r1.wait[1] / r1.wait[0]": 16,
        "-r1.wait[0] * 2": "PT-3H",
        "r1.day[0] + r1.wait[1]": "2026-02-01",
        "sum(r1.fee)": "1234.50",
    }
    found = tools(ToolCall("1", "compute", {"expressions": {text: text for text in wanted}}))
    assert (found.rows, found.provenance.unbacked_columns) == ([list(wanted.values())], ())
    assert "hours()" in tools(ToolCall("2", "compute", {"expressions": {"x": "r1.wait[0] + 1"}})).text
