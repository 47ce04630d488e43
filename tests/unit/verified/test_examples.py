from datetime import date

import pytest

from agents.verified.entries import Entry
from agents.verified.filling import filled_query
from agents.verified.library import examples
from agents.verified.matching import Pattern
from agents.verified.periods import Period


@pytest.mark.parametrize("start", ["{period.start}", {"$date": "{period.start}"}])
def test_a_mongo_example_shows_the_end_of_a_period_as_a_date(start):
    query = {"collection": "chats", "pipeline": [{"$match": {"at": {"$gte": start}}}]}
    entry = Entry(
        question="How many chats {period}?",
        parameters={"period": {"type": "period"}},
        queries={"chats": {"source": "crm", "query": query}},
        answer="{chats}",
    )
    [shown] = examples([Pattern("chats", entry)], {"crm": "mongo"}, "How many chats last week?").values()
    assert '"$gte": {"$date": "{period.start}"}}' in shown
    filled = filled_query(
        "mongo", query, {"period": Period(date(2026, 1, 5), date(2026, 1, 12), "last week")}, "UTC"
    )
    assert filled["pipeline"][0]["$match"]["at"]["$gte"] == {"$date": "2026-01-05T00:00:00+00:00"}
