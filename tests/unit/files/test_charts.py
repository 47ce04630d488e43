from xml.etree import ElementTree

import pytest

from agents.harness.results import Result
from agents.tools.charting.drawing import draw
from agents.tools.charting.points import points_of
from workspace.common.errors import Problem

ODD = "a.b['c'] <script>"
MONTHS = [["2025-01-01T00:00:00+09:00", "1200.50"], ["2025-02-01T00:00:00+09:00", 300]]


def points(kind, rows, columns=("month", ODD), series="", **fields):
    result = Result(id="r1", source="pms", query="", columns=list(columns), rows=rows, **fields)
    return points_of(result, kind, columns[0], [columns[1]], series, "Asia/Tokyo")


@pytest.mark.parametrize(
    ("kind", "rows", "wanted"),
    [
        ("bar", MONTHS, {"Jan", "Feb", "2025"}),
        ("bar", [["<b>&\x01", -2], [None, None], ["x" * 90, 7]], {"<b>&", "(none)", "−2"}),
        ("line", MONTHS, {"Jan 2025", "Feb 2025"}),
        ("line", [[2024, 1], [2025, 3]], {"2024", "2025"}),
        ("area", [["2025-01-01T15:30:00Z", 1], ["2025-01-01T17:00:00Z", 3]], {"00:30", "02:00"}),
        ("scatter", [[10, 1], [10, 2], [None, 2], [30, 5]], {"20", "Month"}),
        ("pie", [[f"part {n}", 10] for n in range(10)], {"4 others: 40", "40%"}),
    ],
)
def test_each_kind_shows_its_data_as_text(kind, rows, wanted):
    files = draw(points(kind, rows), "Rent & <rates>")
    texts = {"".join(node.itertext()) for node in ElementTree.fromstring(files["svg"]).findall(".//{*}text")}
    assert wanted | {"Rent & <rates>", "A" + ODD[1:]} <= texts
    assert files["png"].startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kind", "rows", "fields", "words"),
    [
        ("bar", MONTHS, {"truncated": True}, "CUT"),
        ("bar", [["a", 1], ["a", 2]], {}, "2 rows have a"),
        ("bar", [["a", "many"]], {}, "holds many"),
        ("bar", [[f"c{n}", 1] for n in range(61)], {}, "61 categories"),
        ("pie", [["a", 1], ["b", -1]], {}, "above zero"),
        ("line", [], {}, "no values"),
    ],
)
def test_a_chart_that_would_mislead_is_refused(kind, rows, fields, words):
    with pytest.raises(Problem, match=words):
        points(kind, rows, **fields)


def test_durations_are_drawn_in_a_unit_that_the_axis_names():
    drawn = points("bar", [["a", "PT1H30M"], ["b", "P1DT6H"], ["c", None]], columns=("team", "wait"))
    assert (drawn.y_title, [point.y for point in drawn.all]) == ("Wait (hours)", [1.5, 30, None])
