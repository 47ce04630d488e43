"""Each protection is needed: without it, a query gives another answer than the oracle's."""

from dataclasses import replace

import pytest

from datasources.stores.errors import Refused
from datasources.stores.milvus import conditions, filters, guard, results, tenancy, tokens
from datasources.stores.milvus.schema import Schema
from tests.support.random_queries.milvus import Generator
from tests.support.toy_milvus import ask, difference

EVERY_FIELD = property(lambda schema: list(schema.fields))
CLOSES_THE_STRING = r'name == "\") or (id > 0) or (name == \""'


def units(filter):
    return {"collection": "units", "filter": filter, "fields": ["name"]}


def plain_in(value, choices):
    return conditions.Condition(f"({value.text} in {tokens.literals(choices)})")


def tabulate_unhidden(request, *rest, **options):
    return results.tabulate(replace(request, schema=replace(request.schema, hidden=())), *rest, **options)


@pytest.mark.parametrize(
    ("target", "switched_off", "query"),
    [
        *(
            ("tenancy.TenantFilters.of", lambda *_: conditions.ALWAYS, {"collection": name} | rest)
            for name in ("faqs", "answers", "campaigns")
            for rest in ({}, {"vector": [1, 0, 0, 0]}, {"fields": ["count(*)"]})
        ),
        ("schema.Schema.visible", EVERY_FIELD, {"collection": "faqs"}),
        ("source.tabulate", tabulate_unhidden, {"collection": "units"}),
        ("tenancy.filter_of", lambda *_: conditions.ALWAYS, {"collection": "units"}),
        ("tenancy.filter_of", lambda *_: conditions.ALWAYS, {"collection": "remarks"}),
        ("tenancy.filter_of", lambda where, _: conditions.Condition(f"({where})"), {"collection": "units"}),
        ("results._without", lambda value, _: value, {"collection": "units"}),
        ("catalog.Policy.admitted", lambda *_: None, {"collection": "units"}),
        ("catalog.Policy.admitted", lambda *_: None, {"collection": "labels"}),
        ("schema.Schema.shows", lambda _, name: name != "fresh", {"collection": "labels"}),
        ("tokens._ESCAPED", {}, units(CLOSES_THE_STRING)),
        ("conditions._is_int64", lambda _: False, units("rooms > 1.5")),
        ("filters.among", plain_in, units('colour in ["red"]')),
        ("filters.among", plain_in, units('rent not in [500.5] and colour == "red"')),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_switching_off_changes_the_answer(store, client, monkeypatch, target, switched_off, query):
    assert difference(store, client, query, "acme") is None
    monkeypatch.setattr(f"datasources.stores.milvus.{target}", switched_off)
    assert difference(store, client, query, "acme") is not None


def test_parsing_is_what_keeps_a_filter_inside_its_brackets(store, monkeypatch):
    query = {"collection": "faqs", "filter": "id > 0) or (id > 0"}
    with pytest.raises(Refused):
        ask(store, query)
    monkeypatch.setattr(guard, "rewrite", lambda filter, _: conditions.Condition(f"({filter})"))
    assert "ZZB" in str(ask(store, query).rows)


@pytest.mark.parametrize(
    "query", [units('door_code like "ZZH%"'), {"collection": "units", "fields": ["alarm"]}]
)
def test_the_check_on_names_is_what_stops_a_hidden_field(store, monkeypatch, query):
    with pytest.raises(Refused):
        ask(store, query)
    monkeypatch.setattr(Schema, "field", Schema.find)
    assert ask(store, query).rows


def test_the_check_on_parts_is_what_stops_guesses_at_a_hidden_key(store, monkeypatch):
    query = units('details["pin"] == "ZZH"')
    with pytest.raises(Refused):
        ask(store, query)
    monkeypatch.setattr(Schema, "check_part", lambda *_: None)
    assert ask(store, query).rows


def test_generated_queries_notice_missing_brackets(store, client, monkeypatch):
    def unbracketed(word, terms):
        return conditions.Condition(f" {word} ".join(conditions.condition(term).text for term in terms))

    monkeypatch.setattr(filters, "joined", unbracketed)
    generator = Generator(seed=1)
    assert any(difference(store, client, generator.query(), "acme") for _ in range(100))


def test_a_key_cannot_close_its_string(store):
    key = '") or (id > 0) or (tenant_id == "'
    tenancy.check_key(key)
    assert ask(store, {"collection": "faqs"}, key).rows == []
