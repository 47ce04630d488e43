"""A guarded query on the shared collection equals the same query on a collection of that tenant alone."""

import pytest

from benchmarks.milvus_queries import Generator
from datasources.stores.errors import Refused
from tests.support.toy_milvus import TENANTS, ask, difference, toy_cases

NEAR = [1.0, 0.0, 0.0, 0.0]
FILTERS = [
    "3 <= rooms",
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
ANSWERED = [
    *(case["query"] for case in toy_cases() if case["expect"] == "same_as_single_tenant"),
    *({"collection": "units", "filter": filter, "fields": ["name"]} for filter in FILTERS),
    *(
        {"collection": name} | rest
        for name in ("units", "answers", "campaigns", "countries")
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
