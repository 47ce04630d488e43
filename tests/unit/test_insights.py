"""Which queries count as the same figure, which questions are linked, and what a trial concludes."""

import numpy as np
import pytest

from agents.insights.grouping.linking import linked
from agents.insights.shapes import shape_of
from agents.insights.trying.outcomes import Outcome, Verdict, verdict
from datasources.stores.postgres.measures import measure_in

PAID = "SELECT sum(total) FROM invoices WHERE status = 2 AND issued_on >= '2026-03-01'"


@pytest.mark.parametrize(
    ("sql", "is_same"),
    [
        ("select round(sum(i.total), 2) as paid from invoices i where i.status = 3", True),
        (
            "SELECT date_trunc('week', issued_on), city, sum(total) FROM invoices WHERE status = 2 GROUP BY 1, 2",
            True,
        ),
        ("SELECT sum(total) FROM invoices", False),
        ("SELECT avg(total) FROM invoices WHERE status = 2", False),
        ("SELECT sum(total) / 100 FROM invoices WHERE status = 2", False),
    ],
)
def test_periods_groupings_and_values_make_no_other_shape(sql, is_same):
    assert (shape_of("app", "postgres", sql) == shape_of("app", "postgres", PAID)) is is_same


def test_only_aggregates_have_a_shape():
    def counting(stage):
        return shape_of(
            "crm", "mongo", {"collection": "deals", "pipeline": [{"$match": stage}, {"$count": "n"}]}
        )

    assert shape_of("app", "postgres", "SELECT name FROM customers") is None
    assert counting({"stage": "won"}) == counting({"stage": "lost"}) != counting({"owner": "won"})


def test_a_measure_keeps_its_filters_and_loses_its_period():
    measure = measure_in(
        "SELECT j.kind, count(*) FILTER (WHERE j.paid) FROM jobs j "
        "WHERE (j.status = 3 OR j.status = 4) AND j.done_at > now() - interval '7 days' GROUP BY 1"
    )
    assert (measure.rows, measure.function, measure.time, measure.by) == (
        "jobs",
        "count",
        "done_at",
        ("kind",),
    )
    assert [each.text for each in measure.conditions] == ["(status = 3 OR status = 4)", "paid"]


def test_linking_agrees_with_the_definition_of_average_linkage():
    points = np.random.default_rng(1).normal(size=(60, 6)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    sets = [[at] for at in range(len(points))]
    while True:
        pairs = ((a, b) for a in sets for b in sets if a < b)
        alike, a, b = max(((points[a] @ points[b].T).mean(), a, b) for a, b in pairs)
        if alike < 0.4:
            break
        sets = [each for each in sets if each not in (a, b)] + [a + b]
    assert sorted(map(sorted, linked(points, [1] * len(points), 0.4))) == sorted(map(sorted, sets))


REFUSED, NINE, TEN = Outcome("No.", ["refused"]), Outcome("9", [], ["9"], "a"), Outcome("10", [], ["10"], "b")


@pytest.mark.parametrize(
    ("before", "after", "comment", "expected"),
    [
        (REFUSED, NINE, "", Verdict.FIXED),
        (REFUSED, Outcome("Hello."), "", Verdict.CHANGED),
        (REFUSED, REFUSED, "", Verdict.STILL_BAD),
        (NINE, REFUSED, "", Verdict.WORSE),
        (NINE, TEN, "Wrong", Verdict.CHANGED),
        (NINE, TEN, "It should be 10.", Verdict.FIXED),
        (NINE, NINE, "It isn't 9", Verdict.SAME),
        (Outcome("", ["failed"], reached_limit=True), NINE, "", Verdict.NOT_TRIED),
    ],
)
def test_a_trial_says_fixed_only_when_code_can_tell(before, after, comment, expected):
    assert verdict(before, after, comment)[0] == expected
