import json
from datetime import date

import pytest

from agents.verified.entries import Entry
from agents.verified.filling import filled_query
from agents.verified.periods import take_periods
from agents.verified.wording import plain
from tests.support.labelled_questions import LABELLED, TODAY, demo_patterns, matched, verdicts

PATTERNS = demo_patterns()
ENTRY = {
    "question": "How many leads {period}?",
    "parameters": {"period": {"type": "period"}},
    "queries": {"q": {"source": "s", "query": "SELECT {period.start}"}},
    "answer": "{q.n}",
}


def test_most_paraphrases_hit_and_nothing_is_answered_wrongly():
    judged = verdicts(LABELLED)
    assert [item for item, verdict in judged if verdict == "wrong"] == []
    hits = [verdict == "right" for item, verdict in judged if item["kind"] == "paraphrase"]
    assert sum(hits) >= 0.8 * len(hits) >= 120


@pytest.mark.parametrize(
    "text",
    [
        "How many viewings did I have last week?",
        "Show me the viewings last week",
        "How many viewings since last week?",
        "How many viewings?",
        "How many viewings over 5 last week?",
        "How many leads came from the portal and website last week?",
        "How many leads did we phone last week?",
        "Which 3 leads had the most properties last month?",
        "Which properties had 5 leads last month?",
        "How many repairs were open last week?",
        "How many repairs are not open?",
        "Can you pay the repair bill this month?",
        "What was the average rent at Cable Yard?",
        "What is the total rent at Cable Yard?",
        "What is the occupancy at _property_?",
        "How many chats in the last week of October?",
        "How many chats on 31 February?",
    ],
)
def test_a_near_miss_falls_through(text):
    assert matched(PATTERNS, text) is None


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("last week", "2026-11-02", "2026-11-09"),
        ("the week before last", "2026-10-26", "2026-11-02"),
        ("in the past week", "2026-11-05", "2026-11-12"),
        ("over the last three months", "2026-08-12", "2026-11-12"),
        ("last quarter", "2026-07-01", "2026-10-01"),
        ("month-to-date", "2026-11-01", "2026-11-12"),
        ("in December", "2025-12-01", "2026-01-01"),
        ("in May last year", "2025-05-01", "2025-06-01"),
        ("Q1 2024", "2024-01-01", "2024-04-01"),
        ("between 1 and 15 October", "2026-10-01", "2026-10-16"),
        ("on 2026-03-04", "2026-03-04", "2026-03-05"),
        ("since October 5th", "2026-10-05", "2026-11-12"),
    ],
)
def test_periods(text, start, end):
    rest, [period] = take_periods(plain(text), TODAY)
    assert (rest.strip(), period.start, period.end) == (
        "",
        date.fromisoformat(start),
        date.fromisoformat(end),
    )


def test_values_become_literals_of_each_language():
    values = {"name": 'O\'Neil "x"', "n": 3, "period": take_periods("today", TODAY)[1][0]}
    sql = "SELECT '{a}' WHERE a = {name} AND t >= {period.start} LIMIT {n}"
    assert filled_query("postgres", sql, values, "Asia/Tokyo") == (
        "SELECT '{a}' WHERE a = 'O''Neil \"x\"' AND t >= '2026-11-11T00:00:00+09:00' LIMIT 3"
    )
    search = {"filter": "a == {name}", "limit": "{n}"}
    for written in (search, json.dumps(search)):
        assert filled_query("milvus", written, values, "UTC") == {
            "filter": 'a == "O\'Neil \\"x\\""',
            "limit": 3,
        }
    match = {"a": 'O\'Neil "x"', "t": [{"$date": "2026-11-12T00:00:00+00:00"}]}
    assert filled_query("mongo", {"a": "{name}", "t": ["{period.end}"]}, values, "UTC") == match
    assert json.loads(filled_query("mongo", '{"a": {name}, "t": [{period.end}]}', values, "UTC")) == match


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"paraphrases": ["How many leads?"]}, "lacks `{period}`"),
        ({"question": "Leads {when}?"}, "not among the `parameters`"),
        ({"answer": "{other.n}"}, "neither a parameter nor a query"),
        ({"queries": {"q": {"source": "s", "query": "SELECT 1"}}}, "must use `{period.start}`"),
        ({"queries": {"q": {"source": "s", "query": "SELECT '{period.end}'"}}}, "without quotes"),
        ({"parameters": {"period": {"type": "name"}}}, "`values` or `values_from`"),
    ],
)
def test_a_mistake_names_its_cause(change, cause):
    with pytest.raises(ValueError) as error:
        Entry.model_validate(ENTRY | change)
    assert cause in str(error.value)
