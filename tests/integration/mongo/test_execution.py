"""Values, caps, cancelling, and whose fault a failure is."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from bson import Decimal128, ObjectId

from datasources.stores.errors import QueryFailed, Refused, Unavailable
from datasources.stores.mongo import results
from datasources.stores.protocol import Limits, Viewer
from tests.support.toy_mongo import ask
from tests.support.waiting import eventually
from workspace.runtime.stop import Stop, Stopped

SHARED = {"things": {"shared": True}}


def things(*pipeline):
    return {"collection": "things", "pipeline": list(pipeline)}


def multiplied(times, name="n"):
    return [{"$set": {name: {"$range": [0, times]}}}, {"$unwind": f"${name}"}]


ENDLESS = things(*multiplied(10_000, "a"), *multiplied(10_000, "b"), *multiplied(10_000), {"$count": "n"})


@pytest.fixture
def holding(database, open_store):
    def hold(*documents):
        database.things.insert_many(documents)
        return open_store(tables=SHARED)

    return hold


def running(database):
    ours = {"ns": f"{database.name}.things", "command.comment": {"$regex": "^descant"}}
    return list(database.client.admin.aggregate([{"$currentOp": {}}, {"$match": ours}]))


def test_numbers_keep_every_digit(holding):
    numbers = [2**53 + 1, Decimal128("12345678901234567.89"), Decimal128("NaN"), float("nan"), float("-inf")]
    store = holding({"_id": 2**53 + 1, "all": numbers, "small": 7}, {"_id": 2**53})
    for exact in (2**53 + 1, {"$numberLong": "9007199254740993"}):
        rows = ask(store, things({"$match": {"_id": exact}})).rows
        texts = ["9007199254740993", "12345678901234567.89", "NaN", "NaN", "-Infinity"]
        assert json.loads(json.dumps(rows, allow_nan=False)) == [[texts[0], texts, 7]]


def test_a_nested_object_id_can_be_shown_and_then_searched_for(holding):
    id = ObjectId()
    store = holding({"_id": 1, "links": [{"to": id, "at": datetime(2025, 1, 6, tzinfo=UTC)}]}, {"_id": 2})
    [[_, [link]], _] = ask(store, things()).rows
    assert link == {"to": str(id), "at": "2025-01-06T00:00:00+00:00"}
    assert ask(store, things({"$match": {"links.to": {"$oid": link["to"]}}})).rows == [[1, [link]]]


def test_a_nul_can_be_searched_for_and_is_replaced_in_results(holding):
    store = holding({"_id": "a\0b"}, {"_id": "a"})
    assert ask(store, things({"$match": {"_id": "a\0b"}})).rows == [["a\ufffdb"]]
    with pytest.raises(Refused, match="surrogate"):
        ask(store, things({"$match": {"_id": "\ud800"}}))


@pytest.mark.parametrize(("cap", "count", "truncated"), [(500, 500, True), (1234, 1234, False)])
def test_the_row_cap_marks_what_it_cuts(holding, cap, count, truncated):
    result = ask(holding({"_id": 1}), things(*multiplied(1234)), limits=Limits(rows=cap))
    assert (len(result.rows), result.truncated) == (count, truncated)


def test_the_byte_cap_cuts_rows_and_fails_on_a_first_that_is_too_large(holding):
    store = holding(*({"_id": n, "text": "x" * size} for n, size in enumerate([400, 400, 400, 5000])))
    result = ask(store, things(), limits=Limits(bytes=1000))
    assert (len(result.rows), result.truncated) == (2, True)
    with pytest.raises(QueryFailed, match="first row alone"):
        ask(store, things({"$skip": 3}), limits=Limits(bytes=1000))


def test_many_small_objects_are_capped_though_they_are_few_bytes(holding, monkeypatch):
    monkeypatch.setattr(results, "MAX_CONTAINERS", 100)
    store = holding(*({"_id": n, "all": [{}] * size} for n, size in enumerate([40, 40, 40, 500])))
    result = ask(store, things())
    assert (len(result.rows), result.truncated) == (2, True)
    with pytest.raises(QueryFailed, match="first row alone"):
        ask(store, things({"$skip": 3}))


def test_the_latest_documents_come_from_an_index_despite_hidden_fields(database, open_store):
    database.things.insert_many({"org": 1, "at": n, "pin": n} for n in range(100))
    database.things.create_index(["org", "at"])
    store = open_store(tables={"things": {"tenant": "org", "hidden": ["pin"]}})
    database.command("profile", 2)
    ask(store, things({"$sort": {"at": -1}}, {"$limit": 3}), 1)
    assert database.system.profile.find_one({"command.aggregate": "things"})["docsExamined"] < 10


def test_the_time_cap_ends_the_query_on_the_server(holding, database):
    with pytest.raises(QueryFailed, match="ran out of time"):
        ask(holding({"_id": 1}), ENDLESS, limits=Limits(seconds=0.3))
    eventually(lambda: not running(database))


def test_cancelling_ends_the_query_on_the_server(holding, database):
    store, stop = holding({"_id": 1}), Stop()
    with ThreadPoolExecutor(1) as worker:
        answer = worker.submit(store.execute, store.guard(ENDLESS, Viewer(1)), Limits(seconds=90), stop)
        eventually(lambda: running(database))
        stop.set("cancelled")
        eventually(lambda: not running(database))
        with pytest.raises(Stopped, match="cancelled"):
            answer.result()
    assert ask(store, things()).rows == [[1]]


def test_a_steps_deadline_is_not_blamed_on_the_query(holding):
    store = holding({"_id": 1})
    with pytest.raises(Stopped):
        store.execute(store.guard(ENDLESS, Viewer(1)), Limits(), Stop(0.2))


def test_an_unreachable_server_is_unavailable_and_no_password_shows(open_store, closed_port):
    store = open_store(f"mongodb://reader:hunter2@127.0.0.1:{closed_port}/crm", tables=SHARED)
    with pytest.raises(Unavailable, match="unreachable") as failure:
        ask(store, things())
    assert "hunter2" not in str(failure.value)


def test_a_wrong_password_is_unavailable_and_does_not_show(open_store, mongo_url):
    address = urlsplit(mongo_url).netloc.rpartition("@")[2]
    with pytest.raises(Unavailable, match="rejected") as failure:
        ask(open_store(f"mongodb://reader:hunter2@{address}/crm", tables=SHARED), things())
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    "stage",
    [
        {"$set": {"a": {"$divide": [1, 0]}}},
        {"$set": {"a": {"$toInt": "$subject"}}},
        {"$set": {"a": "$$undefined"}},
        {"$set": {"a": {"$range": [0, 2_000_000_000]}}},
        {"$set": {"a": {"$dateToString": {"date": "$started_at", "timezone": "Mars/Olympus"}}}},
        {"$match": {"subject": {"$regex": "("}}},
        {"$match": {"a": 2**64}},
        {"$group": {"n": {"$sum": 1}}},
        {"$geoNear": {"near": [0, 0], "distanceField": "m"}},
        {"$documents": [{"a": 1}]},
    ],
    ids=str,
)
def test_a_mistake_is_the_querys_own_fault(store, stage):
    with pytest.raises(QueryFailed) as failure:
        ask(store, {"collection": "conversations", "pipeline": [stage]})
    assert "tenant_id" not in str(failure.value)
