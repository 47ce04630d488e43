"""What the drafter and the proof are told of a database."""

import uuid
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from bson import Binary, DBRef, ObjectId

from datasources.stores.mongo.survey import MongoSurvey
from datasources.stores.policy import Policy
from datasources.stores.protocol import ForeignKey
from datasources.stores.survey.protocol import Origin
from tests.support.toy_mongo import url_of

ORG = ObjectId("a" * 24)


@pytest.fixture
def open_survey(mongo_url, database):
    def opened(url=None, **policy):
        survey = MongoSurvey(
            url or url_of(mongo_url, database.name), Policy(**policy or {"owner": "operator"})
        )
        return stack.enter_context(closing(survey))

    with ExitStack() as stack:
        yield opened


def test_tables_have_paths_keys_and_each_map_once(database, open_survey):
    links = {"org": DBRef("orgs", ORG), "orgIds": [ORG], "members": [{"userId": 1, "$odd": 1}]}
    database.posts.insert_many(links | {"slug": str(n), "votes": {str(ObjectId()): 1}} for n in range(700))
    database.posts.create_index(["org.$id", "slug"], unique=True)
    database.posts.create_index("gone", unique=True, partialFilterExpression={"gone": True})
    [posts] = open_survey().tables()
    assert {column.name: column.type for column in posts.columns} == {
        "_id": "objectId",
        "org": "object",
        "org.$ref": "string",
        "org.$id": "objectId",
        "orgIds": "objectId[]",
        "members": "object[]",
        "members.userId": "int",
        "slug": "string",
        "votes": "map",
    }
    assert (posts.rows, posts.unique) == (700, (("_id",), ("org.$id", "slug")))
    assert posts.foreign_keys == (ForeignKey(("org.$id",), "orgs", ("_id",)),)


def test_one_id_reads_the_same_in_every_type(database, open_survey):
    known = uuid.uuid4()
    ids = [ORG, str(ORG), known, Binary(known.bytes, 3), str(known).upper(), 7, 7.0, "7", "07", True, None]
    database.things.insert_many({"_id": n, "org": DBRef("orgs", id)} for n, id in enumerate(ids))
    survey = open_survey()
    texts = [text for (text,) in survey.read("things", ["org.$id"], 100).rows]
    assert texts == [*[str(ORG)] * 2, *[str(known)] * 3, *["7"] * 3, "07", "true", None]
    for text in set(texts) - {None}:
        assert survey.read("things", ["org.$id"], 100, among=[text]).rows == [(text,)] * texts.count(text)


def test_a_reading_follows_lists_and_conditions_and_says_when_it_is_a_sample(database, open_survey):
    database.orgs.insert_many(
        {"_id": n, "members": [{"id": n}, {"id": -1}], "gone": n % 2 == 1} for n in range(400)
    )
    survey = open_survey()
    alive = [survey.is_unset("gone", flag=True)]
    found = survey.read("orgs", ["members.id", "_id"], 5, alive, among=["2", "3"])
    assert (found.rows, found.complete) == ([(("2", "-1"), "2")], True)
    sample = survey.read("orgs", ["_id"], 50, alive)
    assert not sample.complete
    assert max(int(id) for (id,) in sample.rows) > 200


def test_rare_fields_are_found(database, open_survey):
    database.things.insert_many({"_id": n} | ({"rare": {"pin": 1}} if n == 1500 else {}) for n in range(3000))
    survey = open_survey()
    assert survey.columns_to_admit("things") == ["_id", "rare"]
    assert [survey.has_field("things", path) for path in ("rare.pin", "rare.pni")] == [True, False]
    assert survey.has_field("empty", "a") is None
    assert {0, 2999} <= {each["_id"] for each in survey.documents("things", 20)}


def test_a_view_is_traced_to_its_collections(database, open_survey):
    database.people.insert_one({"org": 1, "pin": "x", "pay": 3, "profile": {"age": 1, "key": "k"}})
    pipelines = {
        "plain": [{"$match": {"pay": 3}}, {"$project": {"org": 1, "code": {"$toUpper": "$pin"}}}],
        "trimmed": [{"$unset": ["pin", "profile.key"]}],
        "ranked": [{"$setWindowFields": {"output": {"all": {"$sum": "$pay"}}}}],
        "totals": [{"$group": {"_id": "$org", "pay": {"$sum": "$pay"}}}],
        "joined": [{"$lookup": {"from": "plain", "localField": "pay", "foreignField": "a", "as": "peers"}}],
    }
    for name, pipeline in pipelines.items():
        database.create_collection(name, viewOn="people", pipeline=pipeline)
    views = {table.name: table.view for table in open_survey().tables() if table.view}
    assert {name for name, view in views.items() if view.doubt} == {"ranked", "totals", "joined"}
    assert {name for name, view in views.items() if view.mixes} == {"ranked"}
    assert views["plain"].origins["org"] == {Origin("people", "org", is_copy=True)}
    assert views["plain"].origins["code"] == {Origin("people", "pin")}
    assert views["plain"].reads == {"people": {"_id", "org", "pin", "pay"}}
    assert views["trimmed"].origins["profile"] == {Origin("people", "profile", key="age")}
    assert "pin" not in views["trimmed"].origins
    assert views["totals"].grouped_by == {"_id"}
    assert Origin("people", "pin") in views["joined"].origins["peers"]


def test_what_only_the_server_can_find_wrong_is_objected_to(database, open_survey):
    database.things.insert_one({"org": 1})
    rule = {"tenant": "ogr", "unowned": "shared", "where": {"org": {"$in": 1}}}
    paths = [each.path for each in open_survey(tables={"things": rule}).objections()]
    assert paths == [("tables", "things", "where"), ("tables", "things", "unowned")]


def test_a_role_that_names_its_collections_is_enough(mongo_url, database, open_survey):
    database.people.insert_one({"_id": 1})
    database.secrets.insert_one({"_id": 1})
    right = {"resource": {"db": database.name, "collection": "people"}, "actions": ["find"]}
    database.command("createRole", "narrow", privileges=[right], roles=[])
    database.command("createUser", "reader", pwd="secret", roles=["narrow"])
    url = f"mongodb://reader:secret@{urlsplit(mongo_url).netloc.rpartition('@')[2]}/{database.name}"
    assert [(table.name, table.rows) for table in open_survey(url).tables()] == [("people", 1)]
