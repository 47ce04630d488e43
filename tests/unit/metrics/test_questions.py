"""What a plain question is read as, and what goes to the model instead."""

import pytest

from agents.metrics.showing import metric_blocks
from tests.support.metric_questions import VALUES, is_right, labelled, library_of, understood

MARCH = {"start": "2026-03-01", "end": "2026-04-01"}
NOVEMBER = {"start": "2026-11-01", "end": "2026-12-01"}
OCTOBER = {"start": "2026-10-01", "end": "2026-11-01"}
THIS_WEEK, LAST_WEEK = (
    {"start": "2026-12-28", "end": "2027-01-04"},
    {"start": "2026-12-21", "end": "2026-12-28"},
)
THIS_YEAR = {"start": "2026-01-01", "end": "2026-12-29"}


@pytest.mark.parametrize(
    ("question", "metrics", "meant"),
    [
        ("revenue last month by region", "revenue", [NOVEMBER | {"by": ["region"]}]),
        ("jobs completed this week vs last", "jobs_completed", [THIS_WEEK, LAST_WEEK]),
        ("How many jobs did we complete in March?", "jobs_completed", [MARCH]),
        (
            "How many jobs did the South complete in March?",
            "jobs_completed",
            [MARCH | {"filters": {"region": ["South"]}}],
        ),
        ("Could you show me last month's sales, please?", "revenue", [NOVEMBER]),
        (
            "new commercial customers in March",
            "new_customers",
            [MARCH | {"filters": {"customer_kind": ["commercial"]}}],
        ),
        ("Monthly turnover this year", "revenue", [THIS_YEAR | {"grain": "month"}]),
        ("What is our monthly recurring revenue?", "mrr", [{}]),
        ("MRR at the end of March", "mrr", [MARCH]),
        ("Revenue per job by customer type, March", "revenue_per_job", [MARCH | {"by": ["customer_kind"]}]),
        ("revenue, MRR and churn last month", "revenue mrr churn", [NOVEMBER]),
        ("Which region had the most revenue in March?", "revenue", [MARCH | {"by": ["region"], "top": 1}]),
        ("top two plans by MRR", "mrr", [{"by": ["plan"], "top": 2}]),
        ("Compare churn last month with the month before", "churn", [NOVEMBER, OCTOBER]),
        ("revenue from October to November", "revenue", [{"start": "2026-10-01", "end": "2026-12-01"}]),
        ("revenue since January", "revenue", [THIS_YEAR]),
        (
            "North vs South revenue in March",
            "revenue",
            [MARCH | {"by": ["region"], "filters": {"region": ["North", "South"]}}],
        ),
        (
            "cancelled jobs for commercial customers due to weather in March",
            "jobs_cancelled",
            [MARCH | {"filters": {"customer_kind": ["commercial"], "reason": ["weather"]}}],
        ),
    ],
)
def test_a_plain_question(question, metrics, meant):
    assert understood(question) == [{"metrics": metrics.split(), **each} for each in meant]


@pytest.mark.parametrize(
    "question",
    """revenue last month excluding refunds; revenue per customer in March; revenue, not last month; What is our revenue?
    average revenue per month; how many sales last month; revenue from new customers in March; MRR churn last month
    revenue in the US last month; revenue in CHF in March; revenue in the North West in March; revenue next month
    revenue in March vs last year; revenue in March 2025 vs February; total revenue of North and South in March
    show me cancelled jobs last week; how much MRR did we add last month; jobs cancelled by customer in March
    which region had the lowest revenue in March; non-commercial revenue in March; revenue before March
    revenue at the end of March; annual revenue last month; my revenue last month; churn; _metric0 in March
    what did we do for new customers last month; South revenue in March vs North in April""".replace(
        "\n", ";"
    ).split(";"),
)
def test_a_near_miss_goes_to_the_model(question):
    assert understood(question) is None


def test_most_labelled_questions_are_read_and_none_wrongly():
    read = [
        (item, bodies)
        for name in ("plain", "near_misses")
        for item in labelled(name)
        if (bodies := understood(item["question"]))
    ]
    assert [item["question"] for item, bodies in read if not is_right(item, bodies)] == []
    assert len(read) >= 170


def test_a_name_or_value_with_two_meanings_and_per_with_many_values_go_to_the_model():
    rows = {"source": "app", "table": "t", "time": "at", "by": {"customer": "a", "region": "b"}}
    library = library_of(
        {
            "gross": rows | {"sum": "x", "synonyms": ["sales"]},
            "net": rows | {"sum": "y", "synonyms": ["sales"]},
        }
    )
    values = VALUES | {"customer": ["North", *(f"Firm {n}" for n in range(20))]}
    assert understood("net by customer in March", library, values) and understood(
        "net per region in March", library, values
    )
    for question in ("sales in March", "net for North in March", "net per customer in March"):
        assert understood(question, library, values) is None


def test_of_many_metrics_a_model_is_shown_those_that_fit_and_the_names_of_the_rest():
    rows = {"source": "app", "table": "t", "count": "*"}
    many = {
        f"widgets_{n}": rows | {"description": "How many widgets were made that day."} for n in range(100)
    }
    library = library_of(many | {"refunds": rows | {"description": "Money that was paid back."}})
    blocks = metric_blocks(library, "How much did we pay back in refunds?", ["app"])
    assert list(blocks) == ["metric:refunds", "metrics"] and "widgets_99" in blocks["metrics"]
    assert metric_blocks(library, "Refunds?", ["other"]) == {}
