"""Each protection is needed: without it, a query gives another answer than the oracle's."""

import pytest

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.mongo import expressions, fields, guard, keys, rules, tenancy
from datasources.stores.policy import PolicyError
from tests.support.random_queries.mongo import Generator
from tests.support.toy_mongo import KEYS, ask, difference, toy_policy

CONVERTS = {"$match": {"$or": [{"$expr": {"$toInt": "$ref"}}, {"channel": "fax"}]}}
WALK = {
    "from": "sites",
    "startWith": [1, 2],
    "connectFromField": "_id",
    "connectToField": "parent",
    "as": "s",
}
COUNT_WALK = [{"$graphLookup": WALK}, {"$set": {"s": {"$size": "$s"}}}]
BY_HIDDEN_FIELD = [{"$sort": {"national_id": -1, "_id": 1}}, {"$limit": 1}]
WITHOUT_A_NEW_FIELD = {"$match": {"$nor": [{"$jsonSchema": {"required": ["fresh"]}}]}}
JOIN = {"$lookup": {"from": "sites", "pipeline": [], "as": "s"}}


def query_of(collection, *pipeline):
    return {"collection": collection, "pipeline": list(pipeline)}


def as_written(rewriter, body):
    return body


@pytest.mark.parametrize(
    ("owner", "name", "switched_off", "query"),
    [
        (tenancy.TenantFilters, "of", lambda *_: {}, query_of("conversations")),
        (tenancy.TenantFilters, "of", lambda *_: {}, query_of("messages")),
        (tenancy.TenantFilters, "of", lambda *_: {}, query_of("campaigns")),
        (tenancy, "_single_valued", lambda path, condition: {path: condition}, query_of("invoices")),
        (guard, "can_fail", lambda _: False, query_of("conversations", CONVERTS)),
        (guard, "FENCE", {"$match": {}}, query_of("conversations", CONVERTS)),
        (fields, "touches", lambda *_: False, query_of("contacts", {"$match": {"national_id": {"$gt": ""}}})),
        (fields, "touches", lambda *_: False, query_of("contacts", *BY_HIDDEN_FIELD)),
        (fields, "touches", lambda *_: False, query_of("contacts", {"$sortByCount": "$national_id"})),
        (tenancy, "filter_of", lambda _: {}, query_of("tasks")),
        (tenancy, "filter_of", lambda _: {}, query_of("remarks")),
        (tenancy, "filter_of", lambda _: {}, query_of("people")),
        (tenancy, "_unowned", lambda path: {path: None}, query_of("labels")),
        (tenancy, "_unowned", lambda path: tenancy._single_valued(path, {"$eq": None}), query_of("labels")),
        (keys, "in_other_types", lambda *_: [], query_of("visits")),
        (keys, "in_other_types", lambda *_: [], query_of("visit_notes")),
        (fields.Shown, "removal", lambda *_, **__: [], query_of("people")),
        (fields.Shown, "withholds", lambda *_: False, query_of("people", {"$match": {"password": "ZZH"}})),
        (fields.Shown, "awaits", lambda *_: False, query_of("sites", WITHOUT_A_NEW_FIELD)),
        (fields.Policy, "admitted", lambda *_: None, query_of("sites")),
        (
            guard._Rewriter,
            "_after_graph_lookup",
            lambda *_: [],
            query_of("countries", {"$graphLookup": WALK}),
        ),
        (guard._Rewriter, "_lookup", as_written, query_of("countries", JOIN)),
        (guard._Rewriter, "_union_with", as_written, query_of("countries", {"$unionWith": "sites"})),
        (guard._Rewriter, "_facet", as_written, query_of("countries", {"$facet": {"a": [JOIN]}})),
        (guard._Rewriter, "_graph_lookup", as_written, query_of("countries", *COUNT_WALK)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_switching_off_changes_the_answer(store, oracles, monkeypatch, owner, name, switched_off, query):
    assert difference(store, oracles[1], query, KEYS[1]) is None
    monkeypatch.setattr(owner, name, switched_off)
    assert difference(store, oracles[1], query, KEYS[1]) is not None


def test_hiding_is_what_removes_a_field(toy_url, open_store, oracles):
    tables = {name: rule.model_copy(update={"hidden": ()}) for name, rule in toy_policy().tables.items()}
    assert "national_id" in difference(
        open_store(toy_url, tables=tables), oracles[1], query_of("contacts"), KEYS[1]
    )


def test_generated_pipelines_notice_a_missing_fence(store, oracles, monkeypatch):
    monkeypatch.setattr(guard, "can_fail", lambda _: False)
    generator = Generator(seed=1, tenant=1)
    assert any(difference(store, oracles[1], generator.query(), KEYS[1]) for _ in range(500))


def test_the_check_on_a_joined_field_is_what_stops_guesses_at_a_hidden_one(store, monkeypatch):
    join = {"from": "contacts", "localField": "absent", "foreignField": "national_id", "as": "c"}
    query = query_of("countries", {"$lookup": join}, {"$unwind": "$c"})
    with pytest.raises(Refused):
        ask(store, query)
    monkeypatch.setattr(fields, "touches", lambda *_: False)
    assert not ask(store, query).rows  # Were the field absent, as it should seem, every contact would match.


def test_the_check_on_conditions_is_what_stops_one_from_quoting_another_tenant(
    toy_url, open_store, monkeypatch
):
    tables = {"conversations": {"tenant": "tenant_id", "where": CONVERTS["$match"]}}
    with pytest.raises(PolicyError, match="toInt"):
        open_store(toy_url, tables=tables)
    monkeypatch.setattr(rules, "INFALLIBLE", rules.INFALLIBLE | {"$toInt"})
    with pytest.raises(QueryFailed, match="ZZ"):
        ask(open_store(toy_url, tables=tables), query_of("conversations"))


def test_a_lookup_cannot_change_what_a_condition_reads(store):
    join = {"from": "remarks", "let": {"CURRENT": {"flags": 0, "allowed": 1}}, "pipeline": [], "as": "r"}
    with pytest.raises(Refused, match="CURRENT"):
        ask(store, query_of("countries", {"$lookup": join}))


def test_the_stage_allow_list_is_what_stops_a_write(database, open_store, monkeypatch):
    database.notes.insert_one({"_id": 1})
    store, query = open_store(owner="acme"), query_of("notes", {"$out": "copy"})
    with pytest.raises(Refused, match="writes"):
        ask(store, query, None)
    monkeypatch.setattr(guard, "PLAIN_STAGES", guard.PLAIN_STAGES | {"$out"})
    with pytest.raises(QueryFailed, match="final stage"):  # The row cap comes last, which is a second layer.
        ask(store, query, None)
    assert database.list_collection_names() == ["notes"]


@pytest.mark.parametrize(
    ("allow_list", "name", "expression"),
    [
        (
            "OPERATORS",
            "$function",
            {"$function": {"body": "function() {return 1}", "args": [], "lang": "js"}},
        ),
        ("VARIABLES", "USER_ROLES", "$$USER_ROLES"),
        ("METADATA", "recordId", {"$meta": "recordId"}),
    ],
)
def test_allow_lists_are_what_stop_an_expression(store, monkeypatch, allow_list, name, expression):
    query = query_of("sites", {"$project": {"a": expression}})
    with pytest.raises(Refused):
        ask(store, query)
    monkeypatch.setattr(expressions, allow_list, getattr(expressions, allow_list) | {name})
    assert ask(store, query).rows


def test_a_pipeline_without_its_tenant_filter_cannot_run(store, monkeypatch):
    monkeypatch.setattr(guard, "bind", lambda pipeline, _: pipeline)
    with pytest.raises(QueryFailed):
        ask(store, query_of("sites"))
