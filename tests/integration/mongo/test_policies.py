"""Keys, owners, samples and the doctor's findings."""

import uuid
from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from bson import ObjectId

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.mongo import tenancy
from datasources.stores.policy import PolicyError
from datasources.stores.protocol import ForeignKey, Sample
from tests.support.toy_mongo import ask, toy_policy

IGNORING_CASE = {"locale": "en", "strength": 2}
BY_ORG = {"tenant": "org"}


def ids(store, collection, key, *pipeline):
    query = {"collection": collection, "pipeline": [*pipeline, {"$project": {"_id": 1}}]}
    return sorted(id for [id] in ask(store, query, key).rows)


def test_text_keys_are_exact_under_a_collation_that_ignores_case(database, open_store):
    documents = {
        "people": [{"_id": 1, "org": "acme", "code": "a"}, {"_id": 2, "org": "ACME", "code": "A"}],
        "notes": [{"_id": 1, "person": "a"}, {"_id": 2, "person": "A"}],
        "fairs": [{"_id": 1, "orgs": ["acme", "x"]}, {"_id": 2, "orgs": ["ACME"]}],
    }
    for name, found in documents.items():
        database.create_collection(name, collation=IGNORING_CASE).insert_many(found)
    database.people.create_index("org")
    assert database.people.count_documents({"org": "acme"}) == 2
    via = {"via": {"column": "person", "table": "people", "key": "code"}}
    store = open_store(tables={"people": BY_ORG, "notes": via, "fairs": {"tenant_list": "orgs"}})
    for name in documents:
        assert (ids(store, name, "acme"), ids(store, name, "ACME")) == ([1], [2])
        assert ids(store, "people", "acme", {"$unionWith": name}) == [1, 1]
    assert ids(store, "people", "acme", {"$match": {"code": "A"}}) == [1]


def test_a_key_matches_only_itself(database, open_store):
    known = uuid.uuid4()
    owners = ["a.c", "abc", "a.c\n", ["a.c"], None, 7, "7", known, str(known)]
    database.people.insert_many({"_id": n, "org": org} for n, org in enumerate(owners))
    store = open_store(tables={"people": BY_ORG})
    assert [ids(store, "people", key) for key in ("a.c", 7, {"$uuid": str(known)})] == [[0], [5], [7]]


@pytest.mark.parametrize("key", [None, True, [1], {"$ne": 1}, {"$oid": "12"}, {"$minKey": 1}])
def test_keys_that_name_no_one_tenant_are_rejected(store, key):
    with pytest.raises(ValueError, match=r"key|\$oid"):
        store.check_key(key)


def test_too_many_parents_fail_rather_than_lose_documents(store, monkeypatch):
    monkeypatch.setattr(tenancy, "MAX_PARENTS", 2)
    with pytest.raises(QueryFailed, match="tenant field"):
        ask(store, {"collection": "messages"})


def test_an_owner_sees_every_collection_but_no_hidden_field(database, open_store):
    database.people.insert_many([{"_id": 1, "pin": "ZZH"}, {"_id": 2}])
    database.create_collection("first", viewOn="people", pipeline=[{"$limit": 1}, {"$project": {"_id": 1}}])
    store = open_store(owner="acme", tables={"people": {"hidden": ["pin"]}})
    assert [table.name for table in store.tables()] == ["first", "people"]
    assert ask(store, {"collection": "people"}, None).rows == [[1], [2]]
    assert ids(store, "people", None, {"$match": {"$expr": {"$toInt": "$pin"}}}) == []
    assert ids(store, "first", None, {"$unionWith": "people"}) == [1, 1, 2]
    for query in ({"collection": "system.views"}, {"collection": "people", "pipeline": [{"$out": "a"}]}):
        with pytest.raises(Refused):
            ask(store, query, None)


def test_a_sample_has_neither_hidden_fields_nor_those_of_other_tenants(database, open_store):
    database.people.insert_many(
        [
            {"_id": 1, "org": 1, "pin": "x", "cards": [{"kind": "visa", "number": 4}]},
            {"_id": 2, "org": 2, "merger_with": "x"},
        ]
    )
    store = open_store(tables={"people": BY_ORG | {"hidden": ["pin", "cards.number"]}})
    fields = dict(ask(store, Sample("people"), 1).rows)
    assert fields == {"_id": "int", "org": "int", "cards": "object[]", "cards.kind": "string"}
    with pytest.raises(Refused):
        ask(store, Sample("unlisted"), 1)


def test_tables_are_those_of_the_policy(store):
    tables = {table.name: table for table in store.tables()}
    assert tables.keys() == toy_policy().tables.keys()
    assert tables["messages"].foreign_keys == (ForeignKey(("conversation_id",), "conversations", ("_id",)),)


def test_the_doctor_names_each_mismatch(database, open_store):
    database.people.insert_one({"orgs": [1]})
    database.notes.insert_one({"text": "a"})
    tables = {"people": {"tenant_list": "orgs", "where": {"delted": None}}, "notes": BY_ORG, "gone": BY_ORG}
    findings = open_store(tables=tables).diagnose()
    expected = {"gone": "problem", "`org`": "problem", "delted": "warning", "can write": "warning"}
    for finding, (word, level) in zip(findings, expected.items(), strict=True):
        assert word in finding.text
        assert finding.level == level


def test_a_read_only_user_is_enough_and_pleases_the_doctor(mongo_url, database, open_store):
    database.people.insert_one({"_id": 1, "org": 1})
    database.command("createUser", "reader", pwd="secret", roles=["read"])
    url = f"mongodb://reader:secret@{urlsplit(mongo_url).netloc.rpartition('@')[2]}/{database.name}"
    store = open_store(url, tables={"people": BY_ORG})
    assert ids(store, "people", 1) == [1]
    assert [finding.level for finding in store.diagnose()] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        *(({"tenant": path}, ()) for path in ("$org", "a..b", "org.$oid")),
        ({"hidden": ["cards.0"]}, ("hidden",)),
        ({"hidden": ["tokens.<key>.secret"]}, ("hidden",)),
        ({"columns": ["$name"]}, ("columns",)),
        ({"timestamps": {"at": "UTC"}}, ("timestamps",)),
        ({"where": "deleted_at IS NULL"}, ("where",)),
        ({"where": {"$where": "true"}}, ("where",)),
        ({"where": {"$expr": {"$eq": ["$a", "$$mine"]}}}, ("where",)),
        ({"where": {"at": {"$gt": date(2025, 1, 6)}}}, ("where",)),
        ({"tenant": None, "any": [BY_ORG | {"where": "[1]"}]}, ("any", "0", "where")),
    ],
)
def test_rules_that_would_not_hold_are_rejected_at_their_key(open_store, keys, path):
    with pytest.raises(PolicyError) as mistake:
        open_store(tables={"people": BY_ORG | keys})
    assert mistake.value.path == ("tables", "people", *path)


def test_an_owner_is_narrowed_too(database, open_store):
    now = datetime.now(UTC)
    database.people.insert_many([{"at": now, "age": "7"}, {"at": now - timedelta(days=2), "age": "ZZN"}])
    yesterday = {"$dateSubtract": {"startDate": "$$NOW", "unit": "day", "amount": 1}}
    rule = {"where": {"$expr": {"$gt": ["$at", yesterday]}}, "columns": ["age"]}
    converts = {"$match": {"$or": [{"$expr": {"$toInt": "$age"}}, {"age": "8"}]}}
    store = open_store(owner="acme", tables={"people": rule})
    assert ask(store, {"collection": "people", "pipeline": [converts]}, None).rows == [["7"]]


def test_a_list_of_tenants_is_hidden_unasked(database, open_store):
    database.fairs.insert_one({"_id": 1, "orgs": [1, 2]})
    store = open_store(tables={"fairs": {"tenant_list": "orgs"}})
    assert ask(store, {"collection": "fairs"}, 1).rows == [[1]]
    assert ids(store, "fairs", 1, {"$match": {"orgs": 2}}) == []


def test_a_sample_shows_a_map_once_and_rare_fields(database, open_store):
    database.posts.insert_many(
        {"_id": n, "org": 1, "votes": {str(ObjectId()): 1 for _ in range(3)}, "seen": {f"user{n}": {"at": 1}}}
        | {3: {"pinned": True}, 990: {"locked": True}}.get(n, {})
        for n in range(1000)
    )
    assert dict(ask(open_store(tables={"posts": BY_ORG}), Sample("posts"), 1).rows) == {
        "_id": "int",
        "org": "int",
        "pinned": "bool",
        "locked": "bool",
        "votes": "map",
        "votes.<key>": "int",
        "seen": "map",
        "seen.<key>": "object",
        "seen.<key>.at": "int",
    }
