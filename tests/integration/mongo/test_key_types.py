"""An id that is stored in another type matches, or the query is refused. It is never a silent zero."""

import uuid

import pytest
from bson import Binary, DBRef, ObjectId, UuidRepresentation

from datasources.stores.errors import Refused
from tests.support.toy_mongo import ask, url_of

OID, OTHER_OID = ObjectId("a" * 24), ObjectId("b" * 24)
UUID, OTHER_UUID = uuid.UUID("0b7e8d3c-5c0e-4a53-9d55-6f1d0c1f2a10"), uuid.UUID(int=5)
TABLES = {
    "people": {"tenant": "org"},
    "fairs": {"tenant_list": "orgs"},
    "notes": {"via": {"column": "person", "table": "people", "key": "code"}},
}


def ids(store, collection, key):
    return [
        id
        for [id] in ask(store, {"collection": collection, "pipeline": [{"$project": {"_id": 1}}]}, key).rows
    ]


def problems(store):
    return [finding.text for finding in store.diagnose() if finding.level == "problem"]


@pytest.mark.parametrize(
    ("key", "typed", "mine", "theirs"),
    [
        ({"$oid": str(OID)}, OID, str(OID), str(OTHER_OID)),
        (str(OID), str(OID), OID, OTHER_OID),
        ({"$uuid": str(UUID)}, UUID, Binary(UUID.bytes, 3), Binary(OTHER_UUID.bytes, 3)),
        ({"$uuid": str(UUID)}, UUID, str(UUID).upper(), str(OTHER_UUID)),
        (str(UUID), str(UUID), UUID, OTHER_UUID),
        (7, 7, "7", "07"),
        ("7", "7", 7, 70),
    ],
    ids=lambda value: type(value).__name__,
)
def test_another_type_of_the_same_id_matches(database, open_store, key, typed, mine, theirs):
    database.people.insert_many([{"_id": 1, "org": mine, "code": typed}, {"_id": 2, "org": theirs}])
    database.fairs.insert_many([{"_id": 1, "orgs": [theirs, mine]}, {"_id": 2, "orgs": [theirs]}])
    database.notes.insert_many([{"_id": 1, "person": mine}, {"_id": 2, "person": theirs}])
    store = open_store(tables=TABLES)
    assert [ids(store, name, key) for name in TABLES] == [[1]] * 3
    assert not problems(store)


def test_a_dbref_can_name_the_tenant(database, open_store):
    database.people.insert_many({"_id": n, "org": DBRef("orgs", id)} for n, id in enumerate([OID, OTHER_OID]))
    store = open_store(tables={"people": {"tenant": "org.$id"}})
    assert (ids(store, "people", {"$oid": str(OID)}), problems(store)) == ([0], [])


def test_a_tenant_with_no_documents_has_none(database, open_store):
    database.people.insert_one({"org": str(OTHER_OID)})
    assert [ids(open_store(tables=TABLES), name, {"$oid": str(OID)}) for name in TABLES] == [[]] * 3


def test_types_that_cannot_match_are_both_named(database, open_store):
    database.people.insert_one({"org": OID, "code": 7})
    database.notes.insert_one({"person": OID})
    database.fairs.insert_one({"orgs": [3]})
    store = open_store(tables=TABLES)
    for collection, key in (("people", 7), ("notes", str(OID)), ("fairs", {"$oid": str(OID)})):
        with pytest.raises(Refused, match=r"number.* ObjectId|ObjectId.* number"):
            ids(store, collection, key)
    assert [("number" in text, "ObjectId" in text) for text in problems(store)] == [(True, True)] * 2


def test_a_field_with_both_types_is_not_guessed_at(database, open_store):
    database.people.insert_many([{"_id": 1, "org": "7"}, {"_id": 2, "org": 8}])
    store = open_store(tables={"people": TABLES["people"]})
    with pytest.raises(Refused, match="both number and string"):
        ids(store, "people", 7)
    assert "string in 1 documents and number in 1" in problems(store)[0]


def test_a_parent_cannot_take_the_children_of_another_whose_key_has_the_same_digits(database, open_store):
    database.people.insert_many([{"org": 1, "code": 7}, {"org": 2, "code": "7"}])
    database.notes.insert_one({"_id": 1, "person": "7"})
    store = open_store(tables=TABLES)
    assert ids(store, "notes", 2) == [1]
    with pytest.raises(Refused, match="both number and string"):
        ids(store, "notes", 1)


def test_another_byte_order_must_be_declared(mongo_url, database, open_store):
    database.people.insert_one({"_id": 1, "org": Binary.from_uuid(UUID, UuidRepresentation.JAVA_LEGACY)})
    with pytest.raises(Refused, match="uuidRepresentation=javaLegacy"):
        ids(open_store(tables=TABLES), "people", {"$uuid": str(UUID)})
    url = url_of(mongo_url, database.name) + "&uuidRepresentation=javaLegacy"
    assert ids(open_store(url, tables=TABLES), "people", {"$uuid": str(UUID)}) == [1]
