"""Times metrics over a million rows against the queries that a developer would write, and `explain` against one.

The metric's side is all that a request does once its member is known: rights, guard, audit and the reply's rows.
The hand-written side is a bare driver's call. No value of a filter is remembered between rounds.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import psycopg
from psycopg.rows import dict_row

from tests.support import toy_mongo
from tests.support.databases import new_database
from tests.support.in_process import Descant, in_process

FACTOR, ALLOWANCE_MS, EXPLAIN_FACTOR = 1.2, 20, 10
ZONE = "Europe/Berlin"
YEAR = {"start": "2025-01-01", "end": "2026-01-01"}
HALVES = {"start": "2025-07-01", "end": "2026-01-01", "against": {"start": "2025-01-01", "end": "2025-07-01"}}

#: The tenant has all but a tenth of the orders, and all lie in 2025.
SCHEMA = """
    SELECT setseed(0.5);
    CREATE TABLE customers AS SELECT id, 1 + (id > 2000)::int AS org, 'Region ' || id % 8 AS region
        FROM generate_series(1, 2200) id;
    CREATE TABLE orders AS SELECT id, 1 + (id % 11 = 0)::int AS org,
        (CASE WHEN id % 11 = 0 THEN 2001 + floor(random() * 200) ELSE 1 + floor(random() * 2000) END)::int AS customer_id,
        floor(random() * 4)::int AS status, 'Channel ' || floor(random() * 5) AS channel,
        floor(random() * 8)::int AS carrier, floor(random() * 12)::int AS shop,
        'Product ' || floor(random() * 20) AS product,
        (100 * exp(4 * random()))::int AS cents,
        timestamptz '2025-01-01 00:00+01' + id * interval '364 days' / {0} AS placed_at
        FROM generate_series(1, {0}) id;
    ALTER TABLE customers ADD PRIMARY KEY (id);
    ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
    CREATE INDEX ON orders (org, placed_at);
"""
IN_THE_YEAR = "o.org = 1 AND placed_at >= '2025-01-01' AND placed_at < '2026-01-01'"
SINCE, UNTIL = datetime(2024, 12, 31, 23, tzinfo=UTC), datetime(2025, 12, 31, 23, tzinfo=UTC)
MATCH = {"org": 1, "placed_at": {"$gte": SINCE, "$lt": UNTIL}}
OWN_DIMENSIONS = ["carrier", "status", "channel", "shop", "product"]


def grouped(key: Any, value: Any = None, **more: Any) -> list[Any]:
    return [{"$match": MATCH | more}, {"$group": {"_id": key, "value": value or {"$sum": "$cents"}}}]


class Case(NamedTuple):
    metric: str
    body: dict[str, Any]
    sql: str
    pipeline: list[Any]


CASES = {
    "Sum": Case("sales", {}, f"SELECT sum(cents) FROM orders o WHERE {IN_THE_YEAR}", grouped(None)),
    "Sum of one day": Case(
        "sales",
        {"end": "2025-01-02"},
        f"SELECT sum(cents) FROM orders o WHERE {IN_THE_YEAR} AND placed_at < '2025-01-02'",
        grouped(None, placed_at={"$gte": SINCE, "$lt": SINCE + timedelta(1)}),
    ),
    "Count by a column": Case(
        "orders",
        {"by": ["channel"]},
        f"SELECT channel, count(*) FROM orders o WHERE {IN_THE_YEAR} GROUP BY 1",
        grouped("$channel", {"$sum": 1}),
    ),
    "Sum by month": Case(
        "sales",
        {"grain": "month"},
        f"SELECT date_trunc('month', placed_at), sum(cents) FROM orders o WHERE {IN_THE_YEAR} GROUP BY 1",
        grouped({"$dateTrunc": {"date": "$placed_at", "unit": "month", "timezone": ZONE}}),
    ),
    "Sum by a parent's column": Case(
        "regional_sales",
        {"by": ["region"]},
        "SELECT region, sum(cents) FROM orders o LEFT JOIN customers c ON c.id = customer_id AND c.org = 1 "
        f"WHERE {IN_THE_YEAR} GROUP BY 1",
        [
            {"$match": {"customer_id": {"$in": list(range(1, 2001))}, "placed_at": MATCH["placed_at"]}},
            {"$group": {"_id": "$customer_id", "value": {"$sum": "$cents"}}},
            {"$lookup": {"from": "customers", "localField": "_id", "foreignField": "_id", "as": "customer"}},
            {"$group": {"_id": {"$first": "$customer.region"}, "value": {"$sum": "$value"}}},
        ],
    ),
    "Average with a filter": Case(
        "average_order",
        {"by": ["shop"], "filters": {"channel": ["Channel 1"]}},
        f"SELECT shop, avg(cents) FROM orders o WHERE {IN_THE_YEAR} AND channel = 'Channel 1' GROUP BY 1",
        grouped("$shop", {"$avg": "$cents"}, channel="Channel 1"),
    ),
    "Distinct count by a column": Case(
        "buyers",
        {"by": ["channel"]},
        f"SELECT channel, count(DISTINCT customer_id) FROM orders o WHERE {IN_THE_YEAR} GROUP BY 1",
        [*grouped("$channel", {"$addToSet": "$customer_id"}), {"$set": {"value": {"$size": "$value"}}}],
    ),
}
#: Each `explain`, with its metric and the one grouped query that it is held against. That reads both periods' rows.
EXPLAINED = {
    "explain, five columns": ("sales", "Count by a column"),
    "explain, four and a parent's": ("regional_sales", "Sum by a parent's column"),
}


def declared(urls: dict[str, str]) -> dict[str, Any]:
    """In MongoDB a path follows `via` rules, so a second source has each order belong to its customer's tenant."""
    by = {name: name for name in OWN_DIMENSIONS}
    via = {"column": "customer_id", "table": "customers", "key": "_id"}
    functions = {
        "sales": {"sum": "cents"},
        "orders": {"count": "*"},
        "average_order": {"average": "cents"},
        "buyers": {"count_distinct": "customer_id"},
    }
    sources: dict[str, Any] = {}
    metrics: dict[str, Any] = {}
    for kind, url in urls.items():
        tables = {name: {"tenant": "org"} for name in ("orders", "customers")}
        sources[kind] = {"kind": kind, "url": url, "tables": tables}
        orders = {"source": kind, "table": "orders", "time": "placed_at", "by": by}
        metrics |= {f"{kind}_{name}": orders | function for name, function in functions.items()}
        regional = {name: name for name in OWN_DIMENSIONS[1:]} | {"region": "customer_id.region"}
        metrics[f"{kind}_regional_sales"] = orders | {"sum": "cents", "by": regional}
        if kind == "mongo":
            sources["mongo_via"] = sources[kind] | {"tables": {**tables, "orders": {"via": via}}}
            metrics["mongo_regional_sales"]["source"] = "mongo_via"
    tenant = {"name": "Acme", "timezone": ZONE, "members": {"ann@acme.example": "admin"}}
    return {
        "sources": sources,
        "tenants": {"acme": tenant | {"sources": dict.fromkeys(sources, 1)}},
        "metrics": metrics,
    }


def copy_to_mongo(url: str, database: Any) -> None:
    with psycopg.connect(url, row_factory=dict_row) as connection:
        for name in ("customers", "orders"):
            with connection.cursor(name) as cursor:
                cursor.execute(f"SELECT * FROM {name}")
                while rows := cursor.fetchmany(50_000):
                    database[name].insert_many({"_id": row.pop("id")} | row for row in rows)
    database["orders"].create_index(["org", "placed_at"])
    database["orders"].create_index(["customer_id", "placed_at"])
    database["customers"].create_index("org")


def medians(rounds: int, *works: Callable[[], object]) -> list[float]:
    """In ms. Interleaved, so that a busy machine slows all sides alike."""
    from datasources.metrics import values

    def timed(work: Callable[[], object]) -> float:
        values._kept.clear()  # Or later rounds would skip the check of a filter's value.
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1000

    return list(map(median, zip(*([timed(work) for work in works] for _ in range(rounds)), strict=True)))


def timings(
    descant: Descant, kind: str, by_hand: Callable[[Case], list[Any]], rounds: int
) -> Iterator[tuple[str, float, float, float]]:
    """Each with both times, and the most that the metric may take."""
    member = descant.member("ann@acme.example")
    for name, case in CASES.items():
        asked = partial(descant.query, member, {"metrics": [f"{kind}_{case.metric}"], **YEAR, **case.body})
        got, wanted = (sorted(round(float(row[-1]), 6) for row in rows) for rows in (asked(), by_hand(case)))
        assert got == wanted, name
        plain, metric = medians(rounds, partial(by_hand, case), asked)
        yield name, plain, metric, FACTOR * plain + ALLOWANCE_MS
    for name, (sales, against) in EXPLAINED.items():
        explain = partial(descant.explain, member, {"metric": f"{kind}_{sales}", **HALVES})
        plain, explained = medians(rounds, partial(by_hand, CASES[against]), explain)
        yield name, plain, explained, EXPLAIN_FACTOR * plain


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    options, has_missed = parser.parse_args(), False
    with in_process("mongo") as descant, toy_mongo.connect(descant.urls["mongo"]) as client:
        urls = {
            "postgres": new_database(descant.urls["postgres"], "app"),
            "mongo": toy_mongo.url_of(descant.urls["mongo"], "app"),
        }
        settings = f"-c TimeZone={ZONE} -c jit=off"
        with psycopg.connect(
            urls["postgres"], autocommit=True, options=settings, prepare_threshold=None
        ) as database:
            database.execute(SCHEMA.format(options.rows * 11 // 10))
            database.execute("VACUUM ANALYZE")
            copy_to_mongo(urls["postgres"], client["app"])
            descant.apply(declared(urls))
            sides: dict[str, Callable[[Case], list[Any]]] = {
                "postgres": lambda case: database.execute(case.sql).fetchall(),
                "mongo": lambda case: [
                    [each["value"]] for each in client["app"]["orders"].aggregate(case.pipeline)
                ],
            }
            print(f"{f'ms, over {options.rows:,} rows':40}{'by hand':>9}{'metric':>9}{'ratio':>7}")
            for kind, by_hand in sides.items():
                for name, plain, metric, limit in timings(descant, kind, by_hand, options.rounds):
                    remark = "  over the target" * (metric > limit)
                    print(
                        f"{f'{kind}: {name}':40}{plain:9.0f}{metric:9.0f}{metric / plain:7.2f}{remark}",
                        flush=True,
                    )
                    has_missed |= metric > limit
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
