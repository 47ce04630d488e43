"""Keys, owners, samples and the doctor's findings."""

import uuid
from urllib.parse import urlsplit

import pytest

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


@pytest.mark.parametrize("rule", [{"tenant": "$org"}, {"tenant": "a..b"}, BY_ORG | {"hidden": ["cards.0"]}])
def test_rules_that_would_not_hold_are_rejected(open_store, rule):
    with pytest.raises(PolicyError):
        open_store(tables={"people": rule})
