"""Confining a query keeps its indexes in use."""

import psycopg
import pytest

from datasources.stores.postgres.fetching import bounded
from datasources.stores.protocol import Limits, Viewer
from tests.support.databases import scratch_database
from tests.support.toy_postgres import execute

SCHEMA = """
CREATE TABLE leads AS SELECT i AS id, i % 2 AS tenant_id, i::text AS ref, 'User' || i AS email,
  timestamptz '2025-01-01' + i * interval '1 hour' AS created_at FROM generate_series(1, 20000) i;
CREATE TABLE tours AS SELECT i AS id, i AS lead_id, i AS minutes FROM generate_series(1, 20000) i;
CREATE TABLE jobs AS SELECT id, tenant_id, ref, created_at::timestamp AS at, created_at::timestamp AS local_at,
  NULL::timestamp AS deleted_at FROM leads;
CREATE INDEX ON jobs (at) WHERE deleted_at IS NULL; CREATE INDEX ON jobs (local_at);
CREATE VIEW recent AS SELECT id, tenant_id, ref::int AS number FROM leads;
CREATE UNIQUE INDEX ON leads (id); CREATE INDEX ON leads (created_at); CREATE INDEX ON leads (lower(email));
CREATE INDEX ON tours (lead_id); ANALYZE;
"""
TABLES = {
    "leads": {"tenant": "tenant_id"},
    "jobs": {
        "tenant": "tenant_id",
        "where": "deleted_at IS NULL",
        "timestamps": {"at": "UTC", "local_at": "Asia/Tokyo"},
    },
    "recent": {"tenant": "tenant_id"},
    "tours": {"via": {"column": "lead_id", "table": "leads", "key": "id"}},
}


@pytest.fixture(scope="module")
def large_url(postgres_url):
    with scratch_database(postgres_url) as url:
        execute(url, SCHEMA)
        yield url


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ref::int FROM leads WHERE id = 5",
        "SELECT * FROM leads WHERE id IN (5, 7) AND ref::int > 0",
        "SELECT * FROM leads WHERE lower(email) = 'user5'",
        "SELECT * FROM leads ORDER BY created_at DESC LIMIT 10",
        "SELECT count(*) FROM leads WHERE created_at < date '2025-01-01' + 7 AND ref ~ '1'",
        "SELECT sum(minutes * 60) FROM leads l JOIN tours t ON t.lead_id = l.id WHERE created_at < '2025-01-02'",
        "SELECT * FROM leads l JOIN tours t ON t.lead_id = l.id WHERE l.id = 5 AND minutes / 60 < 9",
        "SELECT (SELECT count(*) FROM tours t WHERE t.lead_id = l.id AND 9 / minutes > 0) FROM leads l WHERE id = 5",
        "SELECT count(*) FROM jobs WHERE at >= '2025-02-01' AND at < date '2025-02-01' + 7",
        "SELECT count(*) FROM jobs WHERE now() - interval '90 years' > at",
        "SELECT count(*) FROM jobs WHERE local_at BETWEEN '2025-02-01' AND '2025-02-03' AND ref::int > 0",
        "SELECT * FROM jobs j JOIN leads l USING (id) WHERE j.at IN ('2025-02-01 10:00', '2025-02-01 11:00')",
        "SELECT * FROM recent WHERE id = 5 AND number > 0",
    ],
)
def test_no_table_is_scanned_whole(large_url, open_store, query):
    sql = bounded(open_store(large_url, tables=TABLES).guard(query, Viewer(1)), Limits())
    with psycopg.connect(large_url) as connection:
        plan = [line for (line,) in connection.execute(f"EXPLAIN ANALYZE {sql}")]
    assert not [line for line in plan if "Seq Scan" in line and "never executed" not in line], "\n".join(plan)
