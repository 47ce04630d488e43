"""On a million rows: the guard's own time, and server time against the same query filtered by hand."""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import psycopg

from benchmarks.postgres_server import throwaway_server
from datasources.stores.policy import Policy
from datasources.stores.postgres.fetching import bounded
from datasources.stores.postgres.source import PostgresStore
from datasources.stores.protocol import Limits, Viewer
from tests.support.databases import new_database
from tests.support.toy_postgres import execute
from tests.support.toy_sql import ask

MAX_RATIO, MAX_ADDED_MS = 1.5, 5

SCHEMA = """
CREATE UNLOGGED TABLE properties AS
  SELECT i AS id, i % 4 AS tenant_id, 'Property ' || i AS name FROM generate_series(1, 2000) i;
CREATE UNLOGGED TABLE leads AS
  SELECT i AS id, i % 4 AS tenant_id, 1 + (i - 1) % 2000 AS property_id, 'User' || i || '@example.test' AS email,
         (ARRAY['web', 'phone', 'portal'])[1 + i % 3] AS source, (500 + i % 997)::numeric AS budget,
         (i % 1000)::text AS ref, timestamptz '2025-01-01' + i * interval '30 seconds' AS created_at
  FROM generate_series(1, 1000000) i;
CREATE UNLOGGED TABLE tours AS
  SELECT i AS id, i * 3 AS lead_id, 10 + i % 50 AS minutes FROM generate_series(1, 300000) i;
ALTER TABLE properties ADD PRIMARY KEY (id);
ALTER TABLE leads ADD PRIMARY KEY (id);
ALTER TABLE tours ADD PRIMARY KEY (id);
CREATE INDEX ON leads (tenant_id, created_at);
CREATE INDEX ON leads (property_id);
CREATE INDEX ON leads (lower(email));
CREATE INDEX ON tours (lead_id);
CREATE UNLOGGED TABLE jobs AS SELECT id, tenant_id, budget, created_at AT TIME ZONE 'UTC' AS created_at FROM leads;
CREATE INDEX ON jobs (tenant_id, created_at);
CREATE UNLOGGED TABLE indexed_jobs AS TABLE jobs;
CREATE INDEX ON indexed_jobs (tenant_id, (created_at AT TIME ZONE 'UTC'));
"""
POLICY = Policy.model_validate({
    "tables": {
        "properties": {"tenant": "tenant_id"},
        "leads": {"tenant": "tenant_id"},
        "tours": {"via": {"column": "lead_id", "table": "leads", "key": "id"}},
        "jobs": {"tenant": "tenant_id"},
        "indexed_jobs": {"tenant": "tenant_id"},
    },
    "timestamps": "UTC",
})  # fmt: skip
WEEK = "l.created_at >= '2025-03-03' AND l.created_at < date '2025-03-03' + 7"
DAY = "l.created_at >= '2025-03-03' AND l.created_at < '2025-03-04'"
LEADS, BOTH = "l.tenant_id = 1", "l.tenant_id = 1 AND p.tenant_id = 1"
LATEST = "SELECT id FROM {} l WHERE true{{}} ORDER BY created_at DESC LIMIT 10"
JOINED = "FROM properties p JOIN leads l ON l.property_id = p.id"


@dataclass(frozen=True)
class Shape:
    name: str
    #: `{}` is where a person would put `by_hand`.
    sql: str
    by_hand: str = LEADS
    has_target: bool = True
    #: The table that a person would read, where the guard is given a copy with another index.
    in_place_of: tuple[str, str] = ("", "")


SHAPES = [
    Shape("Look-up by key", "SELECT * FROM leads l WHERE id = 4001{}"),
    Shape("Look-up by lower(email)", "SELECT id FROM leads l WHERE lower(email) = 'user4001@example.test'{}"),
    Shape("Latest ten", "SELECT id FROM leads l WHERE true{} ORDER BY created_at DESC LIMIT 10"),
    Shape("One week's average", f"SELECT round(avg(budget), 2) FROM leads l WHERE {WEEK}{{}}"),
    Shape(
        "One week, with a cast in WHERE", f"SELECT count(*) FROM leads l WHERE {WEEK} AND ref::int > 9{{}}"
    ),
    Shape(
        "Counts by week",
        "SELECT date_trunc('week', created_at), count(*) FROM leads l WHERE true{} GROUP BY 1 ORDER BY 1",
    ),
    Shape(
        "One property's leads",
        f"SELECT p.name, sum(l.budget / 12) {JOINED} WHERE p.name = 'Property 5'{{}} GROUP BY p.id",
        BOTH,
    ),
    Shape(
        "One day joined to a via table",
        f"SELECT source, avg(minutes) FROM leads l JOIN tours t ON t.lead_id = l.id WHERE {DAY}{{}} "
        "GROUP BY 1 ORDER BY 1",
    ),
    Shape(
        "The same, with arithmetic",
        f"SELECT source, sum(minutes * 60) FROM leads l JOIN tours t ON t.lead_id = l.id WHERE {DAY}{{}} "
        "GROUP BY 1 ORDER BY 1",
    ),
    Shape(
        "Correlated subquery",
        "SELECT id, (SELECT max(ref::int) FROM leads l WHERE l.property_id = p.id{0}) "
        "FROM properties p WHERE id < 40{0} ORDER BY 1",
        "tenant_id = 1",
    ),
    Shape(
        "Join by key, with a cast in WHERE",
        f"SELECT count(*) {JOINED} WHERE p.id = 5 AND l.ref::int > 3{{}}",
        BOTH,
    ),
    Shape(
        "Join by name, with a cast in WHERE",
        f"SELECT count(*) {JOINED} WHERE p.name = 'Property 5' AND l.ref::int > 3{{}}",
        BOTH,
    ),
    Shape(
        "Join, with a cast across tables",
        f"SELECT count(*) {JOINED} WHERE p.id = 5 AND l.ref::int > p.id{{}}",
        BOTH,
        has_target=False,
    ),
    Shape(
        "Timestamps: one week", f"SELECT round(avg(budget), 2) FROM jobs l WHERE {WEEK}{{}}", has_target=False
    ),
    Shape(
        "Timestamps: one day, joined",
        f"SELECT avg(j.budget) FROM jobs l JOIN leads j ON j.id = l.id WHERE {DAY}{{}}",
        "l.tenant_id = 1 AND j.tenant_id = 1",
        has_target=False,
    ),
    Shape(
        "Timestamps: counts by week",
        "SELECT date_trunc('week', created_at)::date, count(*) FROM jobs l WHERE true{} GROUP BY 1 ORDER BY 1",
        has_target=False,
    ),
    Shape("Timestamps: latest ten", LATEST.format("jobs"), has_target=False),
    Shape(
        "Timestamps: the same, with its index",
        LATEST.format("indexed_jobs"),
        has_target=False,
        in_place_of=("indexed_jobs", "jobs"),
    ),
    Shape(
        "Timestamps: bound by another table",
        "SELECT count(*) FROM leads j JOIN jobs l ON l.created_at >= j.created_at "
        "AND l.created_at < j.created_at + interval '1 hour' WHERE j.id = 4001{}",
        "l.tenant_id = 1 AND j.tenant_id = 1",
        has_target=False,
    ),
]


def server_ms(connection: psycopg.Connection[Any], sql: str) -> tuple[float, float]:
    [[[report]]] = connection.execute(f"EXPLAIN (ANALYZE, TIMING OFF, BUFFERS OFF, FORMAT JSON) {sql}")
    return report["Planning Time"], report["Execution Time"]


def wall_ms(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def measure(shape: Shape, store: PostgresStore, connection: psycopg.Connection[Any]) -> tuple[bool, float]:
    query, by_hand = (
        shape.sql.format(""),
        shape.sql.format(f" AND {shape.by_hand}").replace(*shape.in_place_of),
    )
    guarded = bounded(store.guard(query, Viewer(1)), Limits())
    same = connection.execute(guarded).fetchall() == connection.execute(by_hand).fetchall()
    rounds = 41 if sum(server_ms(connection, guarded)) < 20 else 7
    # Interleaved, so that a busy machine slows both sides alike.
    samples = [
        (
            *server_ms(connection, by_hand),
            *server_ms(connection, guarded),
            wall_ms(partial(store.guard, query, Viewer(1))),
            wall_ms(partial(ask, store, query)) - wall_ms(partial(connection.execute, by_hand)),
        )
        for _ in range(rounds)
    ]
    hand_plan, hand_run, plan, run, rewrite_ms, added_ms = map(statistics.median, zip(*samples, strict=True))
    ratio = (plan + run) / (hand_plan + hand_run)
    verdict = "DIFFERENT ROWS" if not same else "slower" if ratio > MAX_RATIO else ""
    figures = (hand_plan + hand_run, plan + run, ratio, run / hand_run, rewrite_ms, added_ms)
    print(f"{shape.name:36}{''.join(f'{figure:10.2f}' for figure in figures)}  {verdict}")
    return same, added_ms


def main() -> int:
    with throwaway_server() as server:
        url = new_database(server, "million")
        execute(url, SCHEMA)
        execute(url, "VACUUM ANALYZE")
        options = "-c jit=off -c TimeZone=UTC"
        with (
            closing(PostgresStore(url, POLICY)) as store,
            psycopg.connect(url, autocommit=True, prepare_threshold=None, options=options) as connection,
        ):
            print("Medians in ms. Server time is planning plus execution; `added` is the whole call's extra.")
            headings = ("by hand", "guarded", "ratio", "executing", "rewrite", "added")
            print(" " * 36 + "".join(f"{heading:>10}" for heading in headings))
            results = [measure(shape, store, connection) for shape in SHAPES]
    typical = statistics.median(
        ms for shape, (_, ms) in zip(SHAPES, results, strict=True) if shape.has_target
    )
    print(f"The guard adds {typical:.1f} ms to the median query (target: under {MAX_ADDED_MS} ms).")
    return 0 if all(same for same, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())
