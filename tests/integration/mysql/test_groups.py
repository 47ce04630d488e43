"""A member's query equals the same query on a copy that holds only their rows and columns."""

from collections import Counter
from contextlib import closing

import pytest

from datasources.stores.errors import Refused
from datasources.stores.policy import GroupRule
from tests.support.group_benches.sql import MysqlBench
from tests.support.mysql_servers import database_of, run
from tests.support.random_queries.groups import differences
from tests.support.toy_mysql import difference, oracle_at, toy_policy
from tests.support.toy_sql import ZONES, WithAttributes, ask

GROUP = {
    "properties": {"match": {"city": "cities"}, "hidden": ["tags"]},
    "units": {"where": "bedrooms * 2 > 2"},
    "leases": {"columns": ["id", "unit_id", "ref"]},
    "leads": {"via": {"column": "property_id", "table": "properties", "key": "id"}, "hidden": ["meta.utm"]},
    "visits": {"via": {"column": "lead_id", "table": "leads", "key": "id", "match": {"source": "source"}}},
    "remarks": {},
    "kinds": {"match": {"name": "kinds"}},
    "steps": {},
}
#: Only exact values match: Dublin and the kind `call` are not the member's.
ATTRIBUTES = {"cities": ["Leeds", "dublin", "Dublin "], "source": "web", "kinds": ["tour", "web", "CALL"]}
#: On a copy of the first tenant's.
ONLY_THE_MEMBERS = """
DELETE FROM visits WHERE lead_id NOT IN (SELECT id FROM leads WHERE source = 'web');
DELETE FROM properties WHERE id NOT IN (1, 2);
DELETE FROM leads WHERE property_id NOT IN (1, 2);
DELETE FROM units WHERE property_id NOT IN (1, 2) OR bedrooms = 1;
DELETE FROM leases WHERE unit_id NOT IN (SELECT id FROM units);
DELETE FROM remarks WHERE about_type = 'Visit' AND about_id NOT IN (SELECT id FROM visits);
DELETE FROM remarks WHERE about_type = 'Unit' AND about_id NOT IN (SELECT id FROM units);
DELETE FROM kinds WHERE id = 4;
UPDATE leads SET meta = json_remove(meta, '$.utm');
ALTER TABLE properties DROP tags;
ALTER TABLE leases DROP starts, DROP ends, DROP monthly
"""


def test_a_group_with_each_kind_of_rule(store, toy_url, copies, url):
    for table in GROUP:
        run(url, f"CREATE TABLE {table} AS SELECT * FROM {database_of(copies[1])}.{table}")
    run(url, ONLY_THE_MEMBERS)
    rules = {table: GroupRule(**rule) for table, rule in GROUP.items()}
    member = WithAttributes(store.narrowed(toy_policy().narrowed_to(rules)), ATTRIBUTES)
    with oracle_at(url, toy_url, ZONES[1]) as oracle:
        for query in (f"SELECT * FROM {table}" for table in GROUP):
            assert oracle.answer(query).rows.rows
            assert difference(member, oracle, query, 1) is None, query
        # It would overflow on a unit of the tenant's that isn't the member's.
        assert (
            difference(member, oracle, "SELECT id FROM units WHERE exp(1000 * (2 - bedrooms)) > 0", 1) is None
        )
    for query in (
        "SELECT * FROM events",
        "SELECT tags FROM properties",
        "SELECT id FROM leases WHERE monthly > 0",
    ):
        with pytest.raises(Refused):
            ask(member, query)


@pytest.mark.parametrize(("tenant", "queries"), [(1, 80), (2, 40)])
def test_generated_groups_and_queries(toy_url, copies, url, tenant, queries):
    counts = Counter()
    with oracle_at(url, toy_url, ZONES[tenant]) as oracle:
        bench = MysqlBench(toy_url, copies[tenant], oracle, tenant)
        with closing(bench.store):
            assert not list(differences(bench, seed=tenant, queries=queries, each=10, counts=counts))
    assert counts["with rows"] > queries / 5
