from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest

from agents.harness.results import Result
from agents.tools.charting.drawing import draw
from agents.tools.charting.points import points_of

AUTUMN = [(datetime(2026, 10, 25, tzinfo=UTC) + timedelta(hours=n)).isoformat() for n in range(3)]


def points(kind, xs):
    result = Result(id="r1", source="pms", query="", columns=["x", "y"], rows=[[x, 5] for x in xs])
    return points_of(result, kind, "x", ["y"], "", "Europe/London")


def drawn(kind, xs):
    return ElementTree.fromstring(draw(points(kind, xs), "")["svg"])


@pytest.mark.parametrize(
    ("kind", "xs", "labels"),
    [
        ("line", [f"2026-{week:02}" for week in range(1, 12)], None),
        ("bar", ["2008-09", "2009-10"], None),
        ("line", [202510, 202511, 202512, 202601], None),
        ("line", AUTUMN, ["01:00 BST", "01:00 GMT", "02:00 GMT"]),
        ("bar", AUTUMN, ["01:00 BST", "01:00 GMT", "02:00 GMT"]),
    ],
)
def test_an_axis_keeps_labels_as_written_and_tells_repeated_hours_apart(kind, xs, labels):
    texts = {"".join(node.itertext()) for node in drawn(kind, xs).findall(".//{*}text")}
    assert set(labels or map(str, xs)) <= texts


def test_a_line_is_broken_where_days_are_missing():
    svg = drawn("line", [f"2026-03-{day:02}" for day in (1, 2, 3, 7, 8)])
    [line] = [group for group in svg.findall(".//{*}g") if "mark-line" in group.get("class", "")]
    assert line[0].get("d").count("M") == 2


@pytest.mark.parametrize(
    ("xs", "shape"),
    [
        (["2026-01-01", "2026-02-01", "2026-03-01", "2026-05-01"], "••• •"),
        (["2026-01-31", "2026-02-28", "2026-03-31"], "•••"),
        (["2026-03-28T00:00:00+00:00", "2026-03-29T00:00:00+00:00", "2026-03-30T00:00:00+01:00"], "•••"),
        (["2026-01-05", "2026-01-12", "2026-01-26"], "•• •"),
        (["2026-01-03", "2026-01-10", "2026-02-27"], "•••"),
        (["2026-02", "2025-11", "2025-12"], "•• •"),
        (["2025-W51", "2025-W52", "2026-W01"], "•••"),
        (["2025-Q3", "2025-Q4", "2026-Q2"], "•• •"),
        (["2008-09", "2009-10", "2011-12"], "•• •"),
        ([20251030, 20251031, 20251101], "•••"),
        ([2020, 2021, 2024], "•• •"),
        ([1, 2, 5, 10], "••••"),
    ],
)
def test_only_a_skipped_step_is_a_gap(xs, shape):
    assert "".join(" " if point.y is None else "•" for point in points("line", xs).all) == shape
