"""A guarded query on the shared collection equals the same query on a collection of that tenant alone."""

import re

import pytest

from datasources.stores.errors import Refused
from datasources.stores.milvus import source
from datasources.stores.milvus.conditions import written
from tests.support.random_queries.milvus import Generator
from tests.support.toy_milvus import TENANTS, ask, difference, toy_cases

NEAR = [1.0, 0.0, 0.0, 0.0]
FILTERS = [
    "3 <= rooms",
    'details["rooms"][0]["size"] > 3',
    "rooms / 2 > 1.2 && !vacant",
    "10 - rooms * 1.5 >= 7",
    "rooms == 2.0 OR rent IS NULL",
    "rooms in [1.0, 2.5, -1]",
    "-rooms < -2",
    "name like '%Loft%' and rent is not null",
    'details["view"]["side"] == "north"',
    'details["sizes"][0] > 0',
    'exists details["floor"]',
    'json_contains(details["sizes"], 2)',
    'ARRAY_CONTAINS_ANY(tags, ["pets", "garden"])',
    "array_length(tags) == 0",
    'tags[0] == "pets"',
    'colour in ["red", "blue"]',
    "stars not in [1, 2]",
    '$meta["stars"] >= 2',
    'text_match(name, "loft attic")',
    'tenant_id != "acme" or id > 0',
    'rent not in [500.5] and colour == "red"',
    r'name != "\") or (id > 0) or (\""',
]
ESCAPES = [
    "id > 0) or (id > 0",
    "id > 0)) or ((id > 0",
    "id > 0) or true or (false",
    'category == "a\\") or (id > 0',
    "id > 0 // ) or (",
    "id > 0; id > 0",
    "id > {bound}",
    "(" * 10_000 + "id > 0" + ")" * 10_000,
]
UNSEEN_PARTS = [
    'fresh like "Z%"',
    "exists fresh",
    'details["pin"] like "Z%"',
    'details like "%ZZH%"',
    'details["rooms"][0]["key"] == "ZZH"',
    'details["rooms"]["0"]["key"] == "ZZH"',
    'details["rooms/0/key"] == "ZZH"',
    'json_contains(details["rooms"], "a")',
]
ANSWERED = [
    *(case["query"] for case in toy_cases() if case["expect"] == "same_as_single_tenant"),
    *({"collection": "units", "filter": filter, "fields": ["name"]} for filter in FILTERS),
    *(
        {"collection": name} | rest
        for name in ("units", "answers", "campaigns", "countries", "labels", "remarks")
        for rest in ({}, {"vector": NEAR, "limit": 3}, {"fields": ["count(*)"]})
    ),
    {"collection": "units", "fields": ["stars", "vec"]},
]
REFUSED = [
    *(case["query"] for case in toy_cases() if case["expect"] == "refused"),
    {"collection": "birch_faqs"},
    {"collection": "units", "fields": ["$meta"]},
    {"collection": "units", "fields": ["alarm"]},
    {"collection": "units", "filter": '$meta["alarm"] like "Z%"'},
    *({"collection": "faqs", "filter": filter} for filter in ESCAPES),
    {"collection": "faqs", "fields": ["internal_not"]},
    *({"collection": name, "fields": ["fresh"]} for name in ("units", "labels")),
    {"collection": "labels", "filter": 'cost like "Z%"'},
    *({"collection": "units", "filter": filter} for filter in UNSEEN_PARTS),
]


@pytest.mark.parametrize("query", ANSWERED, ids=str)
def test_queries_are_answered(store, client, query):
    assert ask(store, query).rows
    for tenant in TENANTS:
        assert difference(store, client, query, tenant) is None


@pytest.mark.parametrize("tenant", TENANTS)
def test_generated_queries(store, client, tenant):
    generator = Generator(seed=100 + TENANTS.index(tenant))
    for query in (generator.query() for _ in range(60)):
        assert difference(store, client, query, tenant) is None, query


@pytest.mark.parametrize("query", REFUSED, ids=lambda query: str(query)[:80])
def test_refusals_name_nothing_hidden(store, query):
    with pytest.raises(Refused) as refusal:
        ask(store, query)
    for secret in ("internal_note", "door_code", "alarm", "acme"):
        assert secret in str(query) or secret not in str(refusal.value)


@pytest.mark.parametrize(
    ("filter", "count"),
    [("true", 6), ("1 == 1 and id > 0", 6), ("not (2 < 1) or id > 9", 6), ("false", 0), ("id in []", 0)],
)
def test_no_constant_condition_is_sent(store, monkeypatch, filter, count):
    sent = []
    monkeypatch.setattr(source, "written", lambda *given: sent.append(written(*given)) or sent[-1])
    assert len(ask(store, {"collection": "faqs", "filter": filter}).rows) == count
    # A server's parser, unlike Lite's, takes only conditions that name a field.
    assert all(re.search(r"\bid\b|tenant_id", part) for part in re.split(" and | or ", sent[-1]))
    assert "[]" not in sent[-1]
