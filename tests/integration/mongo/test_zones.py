"""Days, months and hours are the tenant's, unless the query names a zone."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from datasources.stores.mongo.source import MongoStore
from datasources.stores.policy import Policy
from tests.support.toy_mongo import ask, url_of

#: In Sydney this is 01:30 on Tuesday 1 April, five days before its clocks go back an hour.
AT = datetime(2025, 3, 31, 14, 30, tzinfo=UTC)
MIDNIGHT = "2025-04-01T00:00:00+11:00"
DAY = {"$dateTrunc": {"date": "$at", "unit": "day"}}


@pytest.fixture(scope="module")
def run(mongo_url, client):
    client.zones.visits.insert_many([{"at": AT}, {"at": datetime(2025, 4, 6, 15, tzinfo=UTC)}])
    with closing(MongoStore(url_of(mongo_url, "zones"), Policy(owner="acme"))) as store:
        yield (
            lambda *pipeline: (
                ask(
                    store, {"collection": "visits", "pipeline": list(pipeline)}, None, zone="Australia/Sydney"
                ).rows
            )
        )


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("$at", "2025-04-01T01:30:00+11:00"),
        ({"$month": "$at"}, 4),
        ({"$hour": ["$at"]}, 1),
        ({"$isoDayOfWeek": {"date": "$at"}}, 2),
        ({"$dayOfMonth": {"$add": ["$at", 1]}}, 1),
        ({"$month": {"date": "$at", "timezone": "UTC"}}, 3),
        (DAY, MIDNIGHT),
        ({"$dateTrunc": DAY["$dateTrunc"] | {"timezone": "-05:00"}}, "2025-03-31T00:00:00-05:00"),
        ({"$dateToString": {"date": "$at", "format": "%Y-%m"}}, "2025-04"),
        ({"$dateToString": {"date": "$at"}}, "2025-04-01T01:30:00.000"),
        ({"$dateToString": {"date": "$at", "format": "%H:%MZ"}}, "14:30Z"),
        ({"$getField": {"field": "day", "input": {"$dateToParts": {"date": "$at"}}}}, 1),
        ({"$dateFromParts": {"year": 2025, "month": 4}}, MIDNIGHT),
        ({"$dateFromString": {"dateString": "01/04/2025", "format": "%d/%m/%Y"}}, MIDNIGHT),
        ({"$dateFromString": {"dateString": "2025-03-31T13:00:00Z"}}, MIDNIGHT),
        ({"$dateFromString": {"dateString": "junk", "onError": "bad"}}, "bad"),
        ({"$dateFromString": {"dateString": "$absent", "onNull": "none"}}, "none"),
        ({"$toDate": "2025-04-01"}, MIDNIGHT),
        ({"$toDate": "2025-03-31T13:00:00Z"}, MIDNIGHT),
        ({"$toDate": 1743426000000}, MIDNIGHT),
        ({"$convert": {"input": "2025-04-01", "to": "date"}}, MIDNIGHT),
        ({"$date": "2025-04-01"}, MIDNIGHT),
        (
            {
                "$dateDiff": {
                    "startDate": {"$date": "2025-03-31T12:00:00Z"},
                    "endDate": "$at",
                    "unit": "month",
                }
            },
            1,
        ),
        ({"$dateAdd": {"startDate": "$at", "unit": "day", "amount": 7}}, "2025-04-08T01:30:00+10:00"),
        ({"$dateSubtract": {"startDate": "$at", "unit": "month", "amount": 1}}, "2025-03-01T01:30:00+11:00"),
        ({"$literal": {"$month": "$at"}}, {"$month": "$at"}),
    ],
    ids=str,
)
def test_an_expression(run, expression, expected):
    assert run({"$limit": 1}, {"$replaceWith": {"value": expression}}) == [[expected]]


def test_filters_buckets_and_joins(run):
    assert run({"$match": {"at": {"$gte": {"$date": "2025-04-01"}}}}, {"$count": "n"}) == [[2]]
    april = [{"$date": "2025-04-01"}, {"$date": "2025-05-01"}]
    assert run({"$bucket": {"groupBy": "$at", "boundaries": april}}) == [[MIDNIGHT, 2]]
    inner = [{"$match": {"$expr": {"$eq": [{"$month": "$at"}, 4]}}}]
    assert run({"$unionWith": {"coll": "visits", "pipeline": inner}}, {"$count": "n"}) == [[4]]


def test_gaps_are_filled_with_local_days_and_months(run):
    def filled(unit, bounds):
        densify = {"field": "_id", "range": {"step": 1, "unit": unit, "bounds": bounds}}
        group = {"_id": {"$dateTrunc": {"date": "$at", "unit": unit}}, "n": {"$sum": 1}}
        return [
            (day[5:16], n) for day, n in run({"$group": group}, {"$densify": densify}, {"$sort": {"_id": 1}})
        ]

    assert filled("day", "full") == [
        (f"04-0{day}T00:00", 1 if day in (1, 7) else None) for day in range(1, 8)
    ]
    months = filled("month", [{"$date": "2025-03-01"}, {"$date": "2025-06-01"}])
    assert months == [("03-01T00:00", None), ("04-01T00:00", 2), ("05-01T00:00", None)]


def test_a_window_of_days_spans_a_change_of_clocks(run):
    week = {"$count": {}, "window": {"range": [-6, 0], "unit": "day"}}
    window = {"$setWindowFields": {"sortBy": {"_id": 1}, "output": {"n": week}}}
    assert [n for _, n in run({"$group": {"_id": DAY}}, window)] == [1, 2]
