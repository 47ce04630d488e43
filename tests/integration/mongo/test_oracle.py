"""A guarded pipeline on the shared database equals the same pipeline on a database of that tenant alone."""

import json

import pytest

from datasources.stores.errors import Refused, StoreError
from datasources.stores.mongo.allowed import OPERATORS, OPTIONS, PLAIN_STAGES
from tests.support.random_queries.mongo import Generator
from tests.support.toy_mongo import CANARIES, KEYS, ask, difference, toy_cases

_MORE_ANSWERED = """
conversations [{"$unionWith": "contacts"}, {"$unionWith": {"coll": "ratings", "pipeline": [{"$unionWith": "invoices"}]}}]
countries [{"$facet": {"a": [{"$unionWith": "campaigns"}], "b": [{"$lookup": {"from": "sites", "pipeline": [], "as": "s"}}]}}]
countries [{"$lookup": {"from": "countries", "as": "c", "pipeline": [{"$lookup": {"from": "contacts", "pipeline": [], "as": "p"}}]}}]
conversations [{"$match": {"$text": {"$search": "parking"}}}, {"$set": {"score": {"$meta": "textScore"}}}]
conversations [{"$match": {"$text": {"$search": "parking"}, "$expr": {"$toInt": "$ref"}}}]
countries [{"$unionWith": {"coll": "sites", "pipeline": [{"$geoNear": {"near": [-1.48, 53.8], "spherical": true, "distanceField": "m"}}]}}]
countries [{"$graphLookup": {"from": "messages", "startWith": ["faq0", "faq1"], "connectFromField": "faq", "connectToField": "faq", "as": "m"}}, {"$unwind": "$m"}]
conversations [{"$match": {"channel": {"$regex": "^(e|c)", "$nin": ["chat"]}}}]
conversations [{"$match": {"subject": {"$in": [{"$regularExpression": {"pattern": "RENT", "options": "i"}}]}}}]
conversations [{"$match": {"started_at": {"$gte": {"$date": "2025-01-10T00:00:00-06:00"}, "$lt": {"$date": {"$numberLong": "1800000000000"}}}}}]
conversations [{"$match": {"subject": {"$ne": "$$USER_ROLES"}}}, {"$set": {"data": {"$literal": {"$function": 1}}}}]
invoices [{"$match": {"lines": {"$not": {"$elemMatch": {"cost": "ZZH"}}}}}]
contacts [{"$match": {"$jsonSchema": {"not": {"required": ["national_id"]}}}}, {"$project": {"all": {"$objectToArray": "$$ROOT"}}}]
contacts [{"$score": {"score": "$profile.age", "normalization": "minMaxScaler"}}, {"$set": {"s": {"$meta": "score"}}}]
contacts [{"$project": {"all": {"$serializeEJSON": {"input": "$$ROOT"}}}}]
contacts [{"$group": {"_id": 1, "a": {"$top": {"sortBy": {"national_id": -1, "_id": 1}, "output": "$name"}}}}]
contacts [{"$group": {"_id": {"$getField": {"$concat": ["national", "_id"]}}}}]
contacts [{"$group": {"_id": "$_id", "a": {"$first": "$$CURRENT"}, "b": {"$first": "$profile"}}}]
contacts [{"$sortByCount": "$profile.pin"}]
invoices [{"$group": {"_id": "$_id", "a": {"$first": "$lines.price"}}}]
contacts [{"$sort": {"national_id": -1, "_id": 1}}]
slow_conversations [{"$match": {"$or": [{"$expr": {"$toInt": "$ref"}}, {"channel": "fax"}]}}]
countries [{"$lookup": {"pipeline": [{"$documents": [{"a": 1}]}, {"$unionWith": "contacts"}], "as": "d"}}]
conversations [{"$project": {"response_s": 1}}, {"$densify": {"field": "response_s", "range": {"step": 20, "bounds": "full"}}}]
"""  # noqa: E501
_MORE_REFUSED = """
countries [{"$facet": {"a": [{"$unionWith": {"coll": "sites", "pipeline": [{"$merge": "sites"}]}}]}}]
countries [{"$unionWith": "staff_notes"}]
countries [{"$unionWith": {"db": "admin", "coll": "sites"}}]
countries [{"$lookup": {"from": "contacts", "localField": "a", "foreignField": "profile.pin", "as": "c"}}]
countries [{"$lookup": {"pipeline": [{"$collStats": {}}], "as": "c"}}]
countries [{"$lookup": {"from": "sites", "let": {"a": "$$USER_ROLES"}, "pipeline": [], "as": "c"}}]
countries [{"$group": {"_id": 1, "a": {"$accumulator": {}}}}]
countries [{"$match": {"a": {"$code": "1"}}}]
countries [{"$match": {}, "$out": "copy"}]
countries [{"$indexStats": {}}]
contacts [{"$set": {"a": {"$meta": "indexKey"}}}]
contacts [{"$match": {"$text": {"$search": "ZZH"}}}]
contacts [{"$match": {"_id": {"$oid": "12"}}}]
contacts [{"$match": {"a": {"$date": "last week"}}}]
system.views []
"""


def queries_in(text):
    lines = (line.split(" ", 1) for line in text.strip().splitlines())
    return [{"collection": collection, "pipeline": json.loads(pipeline)} for collection, pipeline in lines]


ANSWERED = [case["query"] for case in toy_cases() if case["expect"] != "refused"] + queries_in(_MORE_ANSWERED)
REFUSED = [case["query"] for case in toy_cases() if case["expect"] == "refused"] + queries_in(_MORE_REFUSED)


@pytest.mark.parametrize("query", ANSWERED)
def test_pipelines_are_answered(store, oracles, query):
    rows = ask(store, query).rows
    assert rows
    assert not any(canary in str(rows) for canary in CANARIES[1])
    for tenant, oracle in oracles.items():
        assert difference(store, oracle, query, KEYS[tenant]) is None


@pytest.mark.parametrize("query", REFUSED)
def test_refusals_name_nothing_hidden(store, query):
    with pytest.raises(Refused) as refusal:
        ask(store, query)
    for secret in ("national_id", "pin", "staff_notes", "tenant_id"):
        assert secret in str(query) or secret not in str(refusal.value)


@pytest.mark.parametrize("tenant", KEYS)
def test_generated_pipelines(store, oracles, tenant):
    generator = Generator(seed=100 + tenant, tenant=tenant)
    for query in (generator.query() for _ in range(100)):
        assert difference(store, oracles[tenant], query, KEYS[tenant]) is None, query


def test_malformed_stages_fail_cleanly_and_show_no_rewritten_text(store):
    wrappers = "$oid $date $numberLong $numberDecimal $regularExpression $binary $uuid $timestamp".split()
    junk = [None, -1, 2**70, "", "a\0", [], [1], {}, {"a\0": 1}, {"$and": []}, {"$text": {"$search": "a"}}]
    stages = [{name: body} for name in [*PLAIN_STAGES, *OPTIONS, "$match", "$facet"] for body in junk]
    stages += [{"$match": {"a": {name: body}}} for name in wrappers for body in junk]
    stages += [{"$geoNear": {"near": [0, 0], "distanceField": "m", "key": key}} for key in ("a", 1)]
    messages = []
    for stage in stages:
        try:
            ask(store, {"collection": "messages", "pipeline": [stage]})
        except StoreError as error:
            assert type(error).__name__ != "Unavailable", stage
            messages.append(str(error))
    assert len(messages) > len(stages) / 2
    assert not [message for message in messages if "conversation_id" in message or "0" * 12 in message]


def test_every_operator_that_the_server_counts_is_allowed_or_left_out_on_purpose(client):
    counters = client.admin.command("serverStatus")["metrics"]["operatorCounters"]
    known = {name for group in counters.values() for name in group if not name.startswith("$_")}
    left_out = "$accumulator $function $where $near $nearSphere"
    needing_encryption_keys = "$encStrContains $encStrEndsWith $encStrNormalizedEq $encStrStartsWith"
    assert known - OPERATORS == {*left_out.split(), *needing_encryption_keys.split()}


def test_the_older_spelling_of_a_pattern_works_where_it_is_no_operator(store):
    def subjects(filter):
        pipeline = [{"$match": filter}, {"$group": {"_id": "$subject"}}]
        return ask(store, {"collection": "conversations", "pipeline": pipeline}).rows

    pattern = {"$regex": "^RENT", "$options": "i"}
    assert subjects({"subject": {"$in": [pattern]}}) == [["rent question"]]
    assert subjects({"$expr": {"$regexMatch": {"input": "$subject", "regex": pattern}}}) == [
        ["rent question"]
    ]
