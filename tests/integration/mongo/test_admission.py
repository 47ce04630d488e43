"""A field that is newer than the policy doesn't exist, and a query that needs it is told so."""

import time

import pytest

from datasources.stores.errors import Refused
from datasources.stores.protocol import Sample, Viewer
from tests.support.toy_mongo import ask

JOIN = {"$lookup": {"from": "sites", "localField": "_id", "foreignField": "_id", "as": "s"}}
WALK = {"from": "sites", "startWith": 1, "connectFromField": "_id", "connectToField": "parent", "as": "s"}
SEARCH = {"$match": {"$text": {"$search": "parking"}}}
NEAR = {"near": [0, 0], "spherical": True, "distanceField": "m"}


def run(store, collection, *pipeline, **options):
    return ask(store, {"collection": collection, "pipeline": list(pipeline)}, **options)


@pytest.mark.parametrize(
    ("collection", "pipeline"),
    [
        ("sites", [{"$match": {"$or": [{"fresh.a": 1}, {"name": "a"}]}}, {"$count": "n"}]),
        ("sites", [{"$sort": {"fresh": 1}}]),
        ("sites", [{"$project": {"fresh": 1}}]),
        ("sites", [{"$unwind": "$fresh"}]),
        ("sites", [{"$group": {"_id": None, "n": {"$sum": "$$ROOT.fresh"}}}]),
        ("sites", [{"$set": {"fresh": {"$ifNull": ["$fresh", 0]}}}]),
        ("sites", [{"$set": {"a": {"$getField": "fresh"}}}]),
        ("sites", [{"$group": {"_id": 1, "d": {"$first": "$$ROOT"}}}, {"$replaceWith": "$d"}, {"$sortByCount": "$fresh"}]),
        ("sites", [{"$facet": {"a": [{"$match": {"fresh": 1}}]}}]),
        ("campaigns", [JOIN, {"$unwind": "$s"}, {"$match": {"s.fresh": 1}}]),
        ("campaigns", [JOIN, {"$match": {"s": {"$elemMatch": {"fresh": 1}}}}]),
        ("campaigns", [JOIN, {"$set": {"a": {"$map": {"input": "$s", "in": "$$this.fresh"}}}}]),
        ("campaigns", [{"$lookup": JOIN["$lookup"] | {"foreignField": "fresh"}}]),
        ("campaigns", [{"$unionWith": "sites"}, {"$match": {"fresh": 1}}]),
        ("campaigns", [{"$graphLookup": WALK | {"connectToField": "fresh"}}]),
        ("campaigns", [{"$graphLookup": WALK | {"restrictSearchWithMatch": {"$jsonSchema": {"required": ["fresh"]}}}}]),
    ],
)  # fmt: skip
def test_naming_a_new_field_is_refused(store, collection, pipeline):
    with pytest.raises(Refused, match=r"of `sites` is newer.*`descant apply`"):
        run(store, collection, *pipeline)


@pytest.mark.parametrize(
    "pipeline",
    [
        [{"$match": {"theirs": None}}],
        [{"$set": {"fresh": 1}}, {"$match": {"fresh": 1}}],
        [
            {"$set": {"fresh": 1}},
            {"$group": {"_id": 1, "d": {"$first": "$$ROOT"}}},
            {"$match": {"d.fresh": 1}},
        ],
        [{"$group": {"_id": "$name", "fresh": {"$sum": 1}}}, {"$sort": {"fresh": 1}}],
        [{"$project": {"fresh": 0}}],
        [{"$match": {"name": {"$ne": "$fresh"}, "loc.fresh": None}}],
        [{"$geoNear": NEAR | {"distanceField": "fresh"}}, {"$match": {"fresh": {"$gt": 0}}}],
        [{"$graphLookup": WALK | {"depthField": "depth"}}, {"$match": {"s.depth": 0}}],
    ],
)
def test_other_queries_run_without_it(store, pipeline):
    rows = run(store, "sites", *pipeline).rows
    assert rows
    assert "ZZH" not in str(rows)


def test_a_sample_leaves_it_out(store):
    assert {"name", "fresh"} & dict(ask(store, Sample("sites")).rows).keys() == {"name"}


def test_a_collection_that_was_empty_shows_only_ids(database, open_store):
    database.notes.insert_one({"_id": 1, "org": 1, "text": "a"})
    admitted = {"notes": []}
    store = open_store(admitted=admitted, tables={"notes": {"tenant": "org"}})
    assert run(store, "notes", key=1).rows == [[1]]
    store = open_store(admitted=admitted, tables={"notes": {"tenant": "org", "columns": ["text"]}})
    assert run(store, "notes", key=1).rows == [[]]


@pytest.mark.parametrize(
    ("index", "stage", "answered"),
    [
        ("title", SEARCH, True),
        ("extra", SEARCH, False),
        ("$**", SEARCH, False),
        ("place", {"$geoNear": NEAR}, True),
        ("spot", {"$geoNear": NEAR | {"includeLocs": "where"}}, False),
    ],
)
def test_an_index_is_searched_only_if_its_fields_are_seen(database, open_store, index, stage, answered):
    database.notes.insert_one(
        {"org": 1, "title": "parking", "place": [1, 1], "extra": "parking", "spot": [2, 2]}
    )
    database.notes.create_index([(index, "text" if stage is SEARCH else "2dsphere")])
    seen = ["org", "title", "place"]
    for rule, admitted in (
        ({}, {"notes": seen}),
        ({"columns": seen}, None),
        ({"hidden": ["extra", "spot"]}, None),
    ):
        store = open_store(admitted=admitted, tables={"notes": {"tenant": "org"} | rule})
        if answered:
            assert set(run(store, "notes", stage, key=1).columns) - {"_id", "m"} == set(seen)
        else:
            with pytest.raises(Refused, match="descant apply" if admitted else "not available"):
                run(store, "notes", stage, key=1)


def test_indexes_still_serve_filters_sorts_and_joins(database, open_store):
    database.things.insert_many({"_id": n, "org": 1, "at": n, "fresh": n} for n in range(200))
    database.things.create_index(["org", "at"])
    store = open_store(admitted={"things": ["org", "at"]}, tables={"things": {"tenant": "org"}})
    join = {"$lookup": {"from": "things", "localField": "at", "foreignField": "at", "as": "same"}}
    database.command("profile", 2)
    assert len(run(store, "things", {"$sort": {"at": -1}}, {"$limit": 3}, join, key=1).rows) == 3
    assert len(run(store, "things", {"$set": {"a": 1}}, {"$match": {"at": 7}}, key=1).rows) == 1
    assert (
        sum(each["docsExamined"] for each in database.system.profile.find({"command.aggregate": "things"}))
        < 20
    )


def test_following_names_takes_no_longer_than_the_query_is_long(store):
    doubling = [{"$set": {f"copy{n}": "$$ROOT"}} for n in range(150)]
    long_path = [{"$match": {"a." * 90_000 + "a": 1}}]
    started = time.process_time()
    for pipeline in (doubling, long_path):
        store.guard({"collection": "sites", "pipeline": pipeline}, Viewer(1))
    assert time.process_time() - started < 2
