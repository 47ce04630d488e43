"""On a million rows in MySQL and MariaDB: the guard's own time, and server time against the query filtered by hand."""

import statistics
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.mysql_server import each_server, parser_for
from benchmarks.postgres_speed import wall_ms
from datasources.stores.mysql.source import MysqlStore
from datasources.stores.policy import Policy
from datasources.stores.protocol import Limits, Viewer
from tests.support.mysql_servers import connect, reader, run, scratch_database
from tests.support.toy_sql import ask

MAX_RATIO, ALLOWANCE_MS, MAX_ADDED_MS = 1.5, 0.5, 10

SCHEMA = """
CREATE TABLE numbers (i int PRIMARY KEY) AS
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
  SELECT (a.i - 1) * 1000 + b.i AS i FROM n a, n b ORDER BY 1;
CREATE TABLE properties (id int PRIMARY KEY, tenant_id int, name varchar(40), KEY (tenant_id));
INSERT INTO properties SELECT i, i % 4, concat('Property ', i) FROM numbers WHERE i <= 2000;
CREATE TABLE leads (id int PRIMARY KEY, tenant_id int, property_id int, email varchar(40), source varchar(10),
  budget decimal(8, 2), ref varchar(10), created_at datetime);
INSERT INTO leads SELECT i, i % 4, 1 + (i - 1) % 2000, concat('user', i, '@example.test'),
  elt(1 + i % 3, 'web', 'phone', 'portal'), 500 + i % 997, i % 1000, TIMESTAMP '2025-01-01 00:00:00' + INTERVAL i * 30 SECOND
  FROM numbers;
ALTER TABLE leads ADD KEY (tenant_id, created_at), ADD KEY (property_id), ADD KEY (email);
CREATE TABLE tours (id int PRIMARY KEY, lead_id int, minutes int, KEY (lead_id));
INSERT INTO tours SELECT i, i * 3, 10 + i % 50 FROM numbers WHERE i <= 300000;
CREATE TABLE jobs (id int PRIMARY KEY, account varchar(36), budget decimal(8, 2), created_at timestamp NULL);
INSERT INTO jobs SELECT id, concat('account-', tenant_id), budget, created_at FROM leads;
ALTER TABLE jobs ADD KEY (account, created_at);
ANALYZE TABLE properties, leads, tours, jobs
"""
POLICY = Policy.model_validate({
    "tables": {
        "properties": {"tenant": "tenant_id"},
        "leads": {"tenant": "tenant_id"},
        "tours": {"via": {"column": "lead_id", "table": "leads", "key": "id"}},
        "jobs": {"tenant": "account"},
    },
    "timestamps": "UTC",
})  # fmt: skip
WEEK = "l.created_at >= '2025-03-03' AND l.created_at < '2025-03-10'"
DAY = "l.created_at >= '2025-03-03' AND l.created_at < '2025-03-04'"
LEADS, BOTH, JOBS = "l.tenant_id = 1", "l.tenant_id = 1 AND p.tenant_id = 1", "l.account = 'account-1'"
TOURS = "t.lead_id IN (SELECT id FROM leads WHERE tenant_id = 1)"
JOINED = "FROM properties p JOIN leads l ON l.property_id = p.id"
TOURED = "FROM leads l JOIN tours t ON t.lead_id = l.id"
BY_WEEK = "SELECT yearweek(created_at, 3), count(*) FROM {} l WHERE true{{}} GROUP BY 1 ORDER BY 1"
LATEST = "SELECT id FROM {} l WHERE true{{}} ORDER BY l.created_at DESC LIMIT 10"
BERLIN = "Europe/Berlin"
#: What a person writes for Berlin, on a server without zone tables.
IN_BERLIN = {
    WEEK: "l.created_at >= '2025-03-02 23:00' AND l.created_at < '2025-03-09 23:00'",
    DAY: "l.created_at >= '2025-03-02 23:00' AND l.created_at < '2025-03-03 23:00'",
    "(created_at": "(created_at + INTERVAL 1 + (created_at BETWEEN '2025-03-30 01:00' AND '2025-10-26 00:59:59') HOUR",
}


@dataclass(frozen=True)
class Shape:
    name: str
    #: `{}` is where a person would put `by_hand`.
    sql: str
    by_hand: str = LEADS
    zone: str = "UTC"
    has_target: bool = True

    @property
    def key(self) -> Any:
        return "account-1" if self.by_hand == JOBS else 1

    def filtered_by_hand(self) -> str:
        sql = self.sql.format(f" AND {self.by_hand}")
        for phrase, converted in IN_BERLIN.items() if self.zone == BERLIN else ():
            sql = sql.replace(phrase, converted)
        return sql


SHAPES = [
    Shape("Look-up by key", "SELECT * FROM leads l WHERE id = 4001{}"),
    Shape("Look-up by email", "SELECT id FROM leads l WHERE email = 'user4001@example.test'{}"),
    Shape("Latest ten", LATEST.format("leads")),
    Shape("One week's average", f"SELECT round(avg(budget), 2) FROM leads l WHERE {WEEK}{{}}"),
    Shape(
        "One week, with a cast in WHERE",
        f"SELECT count(*) FROM leads l WHERE {WEEK} AND CAST(ref AS SIGNED) > 9{{}}",
    ),
    Shape("Counts by week", BY_WEEK.format("leads")),
    Shape(
        "One property's leads",
        f"SELECT p.name, sum(l.budget * 12) {JOINED} WHERE p.name = 'Property 5'{{}} GROUP BY p.name",
        BOTH,
    ),
    Shape(
        "The same, grouped by its key",
        f"SELECT p.name, count(*) {JOINED} WHERE p.id = 5{{}} GROUP BY p.id",
        BOTH,
    ),
    Shape("Via: look-up", "SELECT t.minutes FROM tours t WHERE t.id = 4003{}", TOURS),
    Shape(
        "Via: one day, joined",
        f"SELECT source, sum(minutes * 60) {TOURED} WHERE {DAY}{{}} GROUP BY 1 ORDER BY 1",
    ),
    Shape("Via: the whole table", "SELECT sum(minutes) FROM tours t WHERE true{}", TOURS),
    Shape(
        "Join by key, with a cast in WHERE",
        f"SELECT count(*) {JOINED} WHERE p.id = 5 AND CAST(l.ref AS SIGNED) > 3{{}}",
        BOTH,
    ),
    Shape("Text key: look-up", "SELECT id, budget FROM jobs l WHERE id = 4001{}", JOBS),
    Shape("Text key: latest ten", LATEST.format("jobs"), JOBS),
    Shape("Text key: one week", f"SELECT round(avg(budget), 2) FROM jobs l WHERE {WEEK}{{}}", JOBS),
    Shape("Text key: counts by week", BY_WEEK.format("jobs"), JOBS),
    Shape("Berlin: look-up", "SELECT hour(created_at) FROM leads l WHERE id = 4001{}", zone=BERLIN),
    Shape("Berlin: one week", f"SELECT round(avg(budget), 2) FROM leads l WHERE {WEEK}{{}}", zone=BERLIN),
    Shape(
        "Berlin: one week of TIMESTAMP",
        f"SELECT round(avg(budget), 2) FROM jobs l WHERE {WEEK}{{}}",
        JOBS,
        BERLIN,
    ),
    Shape("Berlin: one day, joined", f"SELECT sum(minutes) {TOURED} WHERE {DAY}{{}}", zone=BERLIN),
    Shape("Berlin: counts by week", BY_WEEK.format("leads"), zone=BERLIN),
    Shape("Berlin: latest ten", LATEST.format("leads"), zone=BERLIN, has_target=False),
    Shape(
        "Correlated subquery",
        "SELECT id, (SELECT max(CAST(ref AS SIGNED)) FROM leads l WHERE l.property_id = p.id{0}) "
        "FROM properties p WHERE id < 40{0} ORDER BY 1",
        "tenant_id = 1",
        has_target=False,
    ),
    Shape(
        "Join, with a cast across tables",
        f"SELECT count(*) {JOINED} WHERE p.id = 5 AND CAST(l.ref AS SIGNED) > p.id{{}}",
        BOTH,
        has_target=False,
    ),
    Shape(
        "Join on an expression",
        "SELECT count(*) FROM properties p JOIN leads l ON l.id = p.id + 4000 WHERE p.id < 40{}",
        BOTH,
        has_target=False,
    ),
    Shape(
        "Through a derived table",
        "SELECT count(*) FROM (SELECT id, budget * 2 AS twice FROM leads l WHERE true{}) x WHERE id < 100 AND twice > 9",
        has_target=False,
    ),
]


def measure(shape: Shape, store: MysqlStore, cursor: Any) -> tuple[bool, float]:
    def fetch(sql: str) -> Any:
        cursor.execute(sql)
        return cursor.fetchall()

    query, by_hand, viewer = shape.sql.format(""), shape.filtered_by_hand(), Viewer(shape.key, shape.zone)
    guarded = store.guard(query, viewer).sql(Limits().rows)
    same = bool(rows := fetch(by_hand)) and fetch(guarded) == rows
    rounds = 41 if wall_ms(partial(fetch, guarded)) < 20 else 7
    works = [
        *(partial(fetch, sql) for sql in ("DO 0", by_hand, guarded)),
        partial(store.guard, query, viewer),
        partial(ask, store, query, shape.key, zone=shape.zone),
    ]
    # Interleaved, so that a busy machine slows both sides alike.
    samples = [[wall_ms(work) for work in works] for _ in range(rounds)]
    trip, hand, sent, rewrite, whole = map(statistics.median, zip(*samples, strict=True))
    is_slower = sent - trip > MAX_RATIO * (hand - trip) + ALLOWANCE_MS
    verdict = "DIFFERENT ROWS" if not same else ("SLOWER" if shape.has_target else "slower") * is_slower
    figures = (hand - trip, sent - trip, (sent - trip) / (hand - trip), rewrite, whole - hand)
    print(f"{shape.name:36}{''.join(f'{figure:10.2f}' for figure in figures)}  {verdict}", flush=True)
    return not verdict.isupper(), whole - hand


def main() -> int:
    failed = False
    for server in each_server(parser_for(__doc__).parse_args().servers):
        with scratch_database(server) as url, reader(url) as as_reader:
            run(url, SCHEMA)
            with closing(MysqlStore(as_reader, POLICY)) as store, connect(as_reader) as connection:
                print(
                    "Medians in ms. Server time is a call's less an empty call's; `added` is the whole call's extra."
                )
                print(
                    " " * 36
                    + "".join(f"{each:>10}" for each in ("by hand", "guarded", "ratio", "rewrite", "added"))
                )
                results = [measure(shape, store, connection.cursor()) for shape in SHAPES]
        typical = statistics.median(
            ms for shape, (_, ms) in zip(SHAPES, results, strict=True) if shape.has_target
        )
        print(f"The guard adds {typical:.1f} ms to the median query (target: under {MAX_ADDED_MS} ms).")
        failed |= typical >= MAX_ADDED_MS or not all(is_met for is_met, _ in results)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
