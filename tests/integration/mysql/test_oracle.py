"""A guarded query on the shared database equals the same query on a database of that tenant alone."""

import re
from collections import Counter

import pytest

from datasources.stores.errors import QueryFailed, Refused
from tests.integration.mysql import cases
from tests.support.mysql_servers import database_of, run
from tests.support.toy_mysql import MOMENTS, difference, generated_differences, toy_policy
from tests.support.toy_postgres import toy_cases
from tests.support.toy_sql import CANARIES, ZONES, ask

_CASES = [case for case in toy_cases() if case["id"] not in cases.MEANINGLESS]
QUERIES = {case["id"]: cases.PORTED.get(case["id"], case["query"]) for case in _CASES}
REFUSED = {case["id"] for case in _CASES if case["expect"] == "refused"} | cases.REFUSED_IN_MYSQL_ALONE


@pytest.fixture
def written(toy_url):
    return lambda query: query.replace("{db}", database_of(toy_url))


def assert_answered(store, oracles, query, ordered=False):
    assert not isinstance(oracles[1].answer(query), str), oracles[1].answer(query)
    for tenant, oracle in oracles.items():
        assert difference(store, oracle, query, tenant, ordered) is None


@pytest.mark.parametrize("name", sorted(QUERIES.keys() - REFUSED))
def test_toy_cases(store, oracles, written, server_kind, name):
    query = written(QUERIES[name])
    if server_kind == "mariadb" and name in cases.NOT_IN_MARIADB:
        with pytest.raises((Refused, QueryFailed)):
            ask(store, query)
    else:
        assert_answered(store, oracles, query, ordered="ORDER BY" in query.rpartition(")")[2])
        assert ask(store, query).rows


@pytest.mark.parametrize("table", sorted(toy_policy().tables.keys() - {"unit_floors"}))
def test_each_table_whole(store, oracles, table):
    assert_answered(store, oracles, f"SELECT * FROM `{table}`")


def test_a_via_that_ends_at_the_tenants_text_key(toy_url, open_store):
    via = {"column": "name", "table": "channels", "key": "channelCode"}
    store = open_store(toy_url, tables={"channels": {"tenant": "channelCode"}, "kinds": {"via": via}})
    assert ask(store, "SELECT id FROM kinds", "web").rows == [[2]]
    assert ask(store, "SELECT id FROM kinds", "WEB").rows == []


def test_moments_have_the_tenants_offset(store):
    offsets = {1: {"+01:00", "+02:00"}, 2: {"+13:00", "+12:00"}}
    for tenant, zone in ZONES.items():
        queries = [f"SELECT {', '.join(columns)} FROM {table}" for table, columns in MOMENTS.items()]
        cells = [
            cell for query in queries for row in ask(store, query, tenant, zone=zone).rows for cell in row
        ]
        assert {cell[-6:] for cell in cells if cell} == offsets[tenant]


@pytest.mark.parametrize("query", cases.SYNTAX + cases.FUNCTIONS + cases.GROUPING, ids=ascii)
def test_ordinary_sql_is_answered(store, oracles, written, query):
    assert_answered(store, oracles, written(query))


@pytest.mark.parametrize("query", cases.NOT_FOR_MARIADB)
def test_what_mariadb_lacks(store, oracles, server_kind, query):
    if server_kind == "mysql":
        assert_answered(store, oracles, query)
    else:
        assert isinstance(oracles[1].answer(query), str)
        try:
            assert "ZZ" not in str(ask(store, query).rows)
        except (Refused, QueryFailed) as error:
            assert "ZZ" not in str(error)


@pytest.mark.parametrize(
    "call", ["upper('a')", "upper ('a')", "`upper`('a')", "to_char(DATE '2025-01-20')", "is_uuid('a')"]
)
def test_an_applications_function_never_stands_in_for_a_built_in(store, toy_url, call):
    name = re.search(r"\w+", call)[0]
    assert run(toy_url, f"SELECT {database_of(toy_url)}.{name}('a')") == [("ZZN internal",)]
    try:
        assert ask(store, f"SELECT {call}").rows in ([["A"]], [["2025-01-20 00:00:00"]], [[0]])
    except Refused as refusal:
        assert name in str(refusal).lower()


@pytest.mark.parametrize("query", cases.FENCES)
def test_errors_and_warnings_do_not_depend_on_other_tenants(store, oracles, query):
    assert not isinstance(oracles[1].answer(query), str)
    assert difference(store, oracles[1], query, 1) is None


@pytest.mark.parametrize("query", [QUERIES[name] for name in sorted(REFUSED)] + cases.REFUSED, ids=ascii)
def test_refusals(store, written, query):
    for tenant, canaries in CANARIES.items():
        with pytest.raises(Refused) as refusal:
            ask(store, written(query), tenant)
        for secret in (*canaries, "national_id", "door_code", "staff_notes"):
            assert secret.lower() in query.lower() or secret not in str(refusal.value)


@pytest.mark.parametrize("tenant", [1, 2])
def test_generated_queries(store, oracles, tenant):
    counts = Counter()
    assert not list(generated_differences(store, oracles[tenant], tenant, tenant, 200, counts))
    assert counts["with rows"] > 90 and counts["failed"] < 10
