"""A guarded query on the shared database equals the same query on a database of that tenant alone."""

import pytest

from datasources.stores.errors import Refused
from tests.integration.postgres import queries
from tests.support.random_queries.postgres import Generator
from tests.support.toy_postgres import difference, toy_cases
from tests.support.toy_sql import CANARIES, ask

ANSWERED = [case for case in toy_cases() if case["expect"] == "same_as_single_tenant"]
REFUSED = [case["query"] for case in toy_cases() if case["expect"] == "refused"] + queries.REFUSED


@pytest.mark.parametrize("case", ANSWERED, ids=lambda case: case["id"])
def test_toy_cases(store, oracles, case):
    query = case["query"]
    ordered = "ORDER BY" in query.rpartition(")")[2]
    assert ask(store, query).rows
    for tenant, oracle in oracles.items():
        assert difference(store, oracle, query, tenant, ordered) is None


@pytest.mark.parametrize("query", queries.SYNTAX + queries.FUNCTIONS + queries.GROUPING[:-1])
def test_ordinary_sql_is_answered(store, oracles, query):
    assert not isinstance(oracles[1].answer(query), str)
    for tenant, oracle in oracles.items():
        assert difference(store, oracle, query, tenant) is None


def test_grouping_by_something_else_than_the_key_still_fails(store, oracles):
    assert "must appear in the GROUP BY" in oracles[1].answer(queries.GROUPING[-1])
    assert difference(store, oracles[1], queries.GROUPING[-1], 1) is None


@pytest.mark.parametrize("query", queries.FENCES)
def test_errors_do_not_depend_on_other_tenants(store, oracles, query):
    assert difference(store, oracles[1], query, 1) is None


@pytest.mark.parametrize("query", REFUSED, ids=ascii)
def test_refusals(store, query):
    for tenant, canaries in CANARIES.items():
        with pytest.raises(Refused) as refusal:
            ask(store, query, tenant)
        for secret in (*canaries, "descant_", "national_id", "door_code", "staff_notes"):
            assert secret in query or secret not in str(refusal.value)


@pytest.mark.parametrize("tenant", [1, 2])
def test_generated_queries(store, oracles, tenant):
    generator = Generator(seed=tenant, tenant=tenant)
    for query in (generator.query() for _ in range(200)):
        assert difference(store, oracles[tenant], query, tenant) is None, query
