"""A member's query equals the same query on a copy that holds only their rows and columns, on every store."""

import secrets
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from datasources.stores import groups, policy, visibility
from tests.support import toy_milvus, toy_mongo, toy_postgres
from tests.support.databases import scratch_database
from tests.support.group_benches.milvus import MilvusBench
from tests.support.group_benches.mongo import MongoBench
from tests.support.group_benches.sql import PostgresBench
from tests.support.random_queries.groups import differences
from tests.support.toy_sql import ZONES


@pytest.fixture(scope="module")
def bench_for(request):
    """Each is made once. Without a tenant, the source has an `owner`."""

    def postgres(tenant):
        server = request.getfixturevalue("postgres_url")
        if "postgres" not in made:
            made["postgres"] = stack.enter_context(scratch_database(server))
            toy_postgres.load_toy(made["postgres"])
        toy_postgres.load_toy(copy := stack.enter_context(scratch_database(server)), tenant)
        oracle = stack.enter_context(toy_postgres.oracle_at(copy, ZONES[1]))
        return PostgresBench(made["postgres"], oracle, tenant)

    def mongo(tenant):
        server = request.getfixturevalue("mongo_url")
        client = stack.enter_context(toy_mongo.connect(server))
        if "mongo" not in made:
            made["mongo"] = client[name]
            toy_mongo.load_toy(client[name], with_all_rules=True)
        return MongoBench(toy_mongo.url_of(server, name), client[name], client[f"{name}_{tenant}"], tenant)

    def milvus(tenant):
        server = request.getfixturevalue("milvus_url")
        with closing(toy_milvus.connect(server)) as client:
            client.create_database(name)
        client = stack.enter_context(closing(toy_milvus.connect(f"{server}/{name}")))
        toy_milvus.load_shared(client)
        return MilvusBench(f"{server}/{name}", client, toy_milvus.TENANTS[tenant - 1])

    def bench(kind, tenant=1):
        if (kind, tenant) not in made:
            made[kind, tenant] = {"postgres": postgres, "mongo": mongo, "milvus": milvus}[kind](tenant)
            stack.callback(made[kind, tenant].store.close)
        return made[kind, tenant]

    made, name = {}, f"groups_{secrets.token_hex(4)}"
    with ExitStack() as stack:
        yield bench


@pytest.mark.parametrize(
    ("kind", "tenant", "queries"),
    [("postgres", 1, 80), ("postgres", None, 30), ("mongo", 1, 60), ("milvus", 1, 30)],
)
def test_generated_groups_and_queries(bench_for, kind, tenant, queries):
    counts = Counter()
    assert not list(differences(bench_for(kind, tenant), seed=1, queries=queries, each=10, counts=counts))
    assert counts["with rows"] > queries / 4


def with_parents_as_the_tenant_sees_them(patch):
    way = visibility._way
    patch.setattr(
        visibility, "_way", lambda policy, *given, **more: way(policy.narrowed_to(None), *given, **more)
    )


SWITCHES = {
    "match": lambda patch: patch.setattr(visibility, "_matching", lambda match: []),
    "passing down": with_parents_as_the_tenant_sees_them,
    "columns": lambda patch: patch.setattr(policy.GroupRule, "applied_to", lambda self, rule: rule),
    "leaving out": lambda patch: patch.setattr(groups._Judge, "doubt_about", lambda self, name: ""),
}


@pytest.mark.parametrize(
    ("kind", "switch"),
    [*(("postgres", switch) for switch in SWITCHES), ("mongo", "passing down"), ("milvus", "match")],
)
def test_the_oracle_notices_a_part_that_is_switched_off(bench_for, monkeypatch, kind, switch):
    bench = bench_for(kind)
    SWITCHES[switch](monkeypatch)
    assert next(differences(bench, seed=1, queries=20, each=1, counts=Counter()), None)
