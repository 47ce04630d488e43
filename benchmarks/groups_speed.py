"""Compares the server's time for a group's query with that of the same query filtered by hand.

The folder holds Fieldhand's schema.sql and a generate.sql for 2,000 accounts. MongoDB gets a copy of two tables.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import psycopg
import yaml
from psycopg.rows import dict_row
from pymongo.database import Database

from benchmarks import mongo_server, postgres_server
from benchmarks.postgres_speed import server_ms
from datasources.stores.groups import Definition, Ties, resolve
from datasources.stores.mongo.source import MongoStore
from datasources.stores.policy import Policy
from datasources.stores.postgres.fetching import bounded
from datasources.stores.postgres.source import PostgresStore
from datasources.stores.protocol import Limits, Store, Viewer
from tests.support import fieldhand, toy_mongo
from tests.support.databases import new_database
from tests.support.fieldhand_groups import MEMBERS, NORTH_TECHNICIAN, SOUTH
from workspace.runtime.stop import Stop

TARGET = 1.5
ROUNDS = 15
KEY, ZONE = fieldhand.account(1), "Europe/Berlin"

#: For each alias: the conditions that a developer would write, in a query that knows no policy.
LIVE = f"{{0}}.account_id = '{KEY}' AND {{0}}.deleted_at IS NULL"
J, C, I = (LIVE.format(alias) for alias in "jci")  # noqa: E741
IN_SOUTH = f"region_id = {SOUTH}"
OWN = f"a.technician_id = {NORTH_TECHNICIAN}"
ASSIGNED = f"EXISTS (SELECT FROM job_assignments a WHERE a.job_id = j.id AND {OWN})"
VISITED = f"EXISTS (SELECT FROM jobs j WHERE j.customer_id = c.id AND {J} AND {ASSIGNED})"
OF_A_CUSTOMER = f"EXISTS (SELECT FROM customers c WHERE c.id = i.customer_id AND {C} AND c.{IN_SOUTH})"
DAY = "j.scheduled_at >= '2026-12-29' AND j.scheduled_at < '2026-12-30'"
IN_UTC = {
    DAY: "j.scheduled_at >= '2026-12-28 23:00' AND j.scheduled_at < '2026-12-29 23:00'",
    "j.completed_at)": "j.completed_at AT TIME ZONE 'UTC')",
}

#: By group and name: a query, and the filter that goes in place of its `{}` by hand.
SHAPES = {
    "manager": {
        "One job": ("SELECT j.number FROM jobs j WHERE j.id = 1019 {}", f"{J} AND j.{IN_SOUTH}"),
        "Jobs by status": ("SELECT j.status, count(*) FROM jobs j WHERE true {} GROUP BY 1", f"{J} AND j.{IN_SOUTH}"),
        "Jobs by month": (
            "SELECT date_trunc('month', j.completed_at), count(*) FROM jobs j WHERE j.status = 4 {} GROUP BY 1",
            f"{J} AND j.{IN_SOUTH}",
        ),
        "Revenue by month": (
            "SELECT date_trunc('month', i.issued_on), sum(i.subtotal_cents) FROM invoices i "
            "WHERE i.status IN (1, 2) {} GROUP BY 1",
            f"{I} AND {OF_A_CUSTOMER}",
        ),
        "Top customers by revenue": (
            "SELECT c.name, sum(i.subtotal_cents) FROM invoices i JOIN customers c ON c.id = i.customer_id "
            "WHERE true {} GROUP BY c.id ORDER BY 2 DESC, 1 LIMIT 10",
            f"{I} AND {C} AND c.{IN_SOUTH}",
        ),
        "Payments by method": (
            "SELECT p.method, sum(p.amount_cents) FROM payments p WHERE true {} GROUP BY 1",
            f"EXISTS (SELECT FROM invoices i WHERE i.id = p.invoice_id AND {I} AND {OF_A_CUSTOMER})",
        ),
        "Ratings by job type": (
            "SELECT j.job_type_id, avg(r.rating) FROM reviews r JOIN jobs j ON j.id = r.job_id WHERE true {} GROUP BY 1",
            f"{J} AND j.{IN_SOUTH}",
        ),
    },
    "technician": {
        "One job": ("SELECT j.number FROM jobs j WHERE j.id = 2437 {}", f"{J} AND {ASSIGNED}"),
        "A day's jobs": (f"SELECT j.number FROM jobs j WHERE {DAY} {{}}", f"{J} AND {ASSIGNED}"),
        "A day's jobs with customers": (
            f"SELECT j.number, c.name FROM jobs j JOIN customers c ON c.id = j.customer_id WHERE {DAY} {{}}",
            f"{J} AND {C} AND {ASSIGNED}",
        ),
        "Jobs by month": (
            "SELECT date_trunc('month', j.completed_at), count(*) FROM jobs j WHERE j.status = 4 {} GROUP BY 1",
            f"{J} AND {ASSIGNED}",
        ),
        "Assignments": (
            "SELECT count(*) FROM job_assignments a WHERE true {}",
            f"{OWN} AND EXISTS (SELECT FROM jobs j WHERE j.id = a.job_id AND {J})",
        ),
        "Customers": ("SELECT count(*) FROM customers c WHERE true {}", f"{C} AND {VISITED}"),
        "Minutes worked": (
            "SELECT sum(t.minutes) FROM time_entries t WHERE true {}",
            f"EXISTS (SELECT FROM job_assignments a JOIN jobs j ON j.id = a.job_id "
            f"WHERE a.id = t.job_assignment_id AND {OWN} AND {J})",
        ),
        "Minutes by job type": (
            "SELECT j.job_type_id, sum(t.minutes) FROM time_entries t JOIN job_assignments a ON a.id = t.job_assignment_id "
            "JOIN jobs j ON j.id = a.job_id WHERE true {} GROUP BY 1",
            f"{OWN} AND {J}",
        ),
    },
}  # fmt: skip

Timing = tuple[str, float, float]


def narrowed(store: Store, policy: Policy, tables: Any) -> Store:
    written = Definition(sources={"app": tables}).sources["app"]
    found = resolve(policy, written, dict.fromkeys(policy.tables, Ties()))
    return store.narrowed(policy.narrowed_to(found.tables))


def medians(by_hand: Callable[[], float], in_a_group: Callable[[], float]) -> tuple[float, float]:
    """Interleaved, so that a busy machine slows both sides alike."""
    first, second = zip(*((by_hand(), in_a_group()) for _ in range(ROUNDS)), strict=True)
    return median(first), median(second)


def on_postgres(url: str) -> Iterator[Timing]:
    source = yaml.safe_load((fieldhand.FOLDER / "descant.yaml").read_text())["sources"]["fieldhand"]
    groups = yaml.safe_load((fieldhand.FOLDER / "groups.yaml").read_text())["groups"]
    policy = Policy(tables=source["tables"], timestamps=source["timestamps"])
    options = f"-c TimeZone={ZONE} -c jit=off"
    with (
        closing(PostgresStore(url, policy)) as whole,
        psycopg.connect(url, autocommit=True, options=options, prepare_threshold=None) as connection,
    ):
        connection.execute("VACUUM ANALYZE")

        def timed(sql: str) -> float:
            return sum(server_ms(connection, sql))

        for group, shapes in SHAPES.items():
            store: Any = narrowed(whole, policy, groups[group]["sources"]["fieldhand"])
            for name, (query, filter) in shapes.items():
                guarded = bounded(store.guard(query.format(""), Viewer(KEY, ZONE, MEMBERS[group])), Limits())
                by_hand = query.format(f"AND {filter}")
                for as_seen, as_stored in IN_UTC.items():
                    by_hand = by_hand.replace(as_seen, as_stored)
                got, wanted = (sorted(map(str, connection.execute(sql))) for sql in (guarded, by_hand))
                assert got == wanted and got, name
                yield f"{group}: {name}", *medians(partial(timed, by_hand), partial(timed, guarded))


MONGO_TABLES = {
    "jobs": "id AS _id, account_id::text, region_id, status, number, quoted_cents",
    "job_assignments": "id AS _id, job_id, technician_id",
}
MONGO_RULES = {
    "jobs": {"tenant": "account_id"},
    "job_assignments": {"via": {"column": "job_id", "table": "jobs", "key": "_id"}},
}
BY_TECHNICIAN = {"technician_id": "technician"}
MONGO_GROUPS = {
    "manager": {"jobs": {"match": {"region_id": "regions"}}},
    "technician": {
        "jobs": {
            "via": {"column": "_id", "table": "job_assignments", "key": "job_id", "match": BY_TECHNICIAN},
            "hidden": ["quoted_cents"],
        }
    },
}
PIPELINES: dict[str, list[Any]] = {
    "One job": [{"$match": {"_id": 1019}}, {"$project": {"number": 1}}],
    "Jobs by status": [{"$group": {"_id": "$status", "n": {"$sum": 1}}}],
}


def on_mongo(url: str, server: str, database: Database[Any]) -> Iterator[Timing]:
    with psycopg.connect(url, row_factory=dict_row) as connection:
        for name, columns in MONGO_TABLES.items():
            database[name].insert_many(connection.execute(f"SELECT {columns} FROM {name}").fetchall())
    database["jobs"].create_index(["account_id", "region_id"])
    for field in ("job_id", "technician_id"):
        database["job_assignments"].create_index(field)

    def timed(work: Callable[[], object]) -> float:
        """The processor time of every operation that it took."""
        database.command("profile", 2, slowms=10_000)
        work()
        database.command("profile", 0)
        nanoseconds = sum(each.get("cpuNanos", 0) for each in database["system.profile"].find())
        database["system.profile"].drop()
        return float(nanoseconds / 1e6)

    def by_hand(group: str, pipeline: list[Any]) -> list[list[Any]]:
        filter: dict[str, Any] = {"region_id": SOUTH}
        if group == "technician":
            own = database["job_assignments"].distinct("job_id", {"technician_id": NORTH_TECHNICIAN})
            filter = {"_id": {"$in": own}}
        found = database["jobs"].aggregate([{"$match": {"account_id": KEY} | filter}, *pipeline])
        return [list(each.values()) for each in found]

    def in_a_group(store: Store, group: str, pipeline: list[Any]) -> list[list[Any]]:
        guarded = store.guard({"collection": "jobs", "pipeline": pipeline}, Viewer(KEY, ZONE, MEMBERS[group]))
        return store.execute(guarded, Limits(), Stop()).rows

    policy = Policy.model_validate({"tables": MONGO_RULES})
    with closing(MongoStore(toy_mongo.url_of(server, database.name), policy)) as whole:
        for group, tables in MONGO_GROUPS.items():
            for name, pipeline in PIPELINES.items():
                plain = partial(by_hand, group, pipeline)
                guarded = partial(in_a_group, narrowed(whole, policy, tables), group, pipeline)
                assert sorted(plain()) == sorted(guarded()), name
                yield f"MongoDB, {group}: {name}", *medians(partial(timed, plain), partial(timed, guarded))


def report(timings: Iterator[Timing]) -> None:
    for name, by_hand, in_a_group in timings:
        remark = "  over the target" if in_a_group > by_hand * TARGET else ""
        print(f"{name:45}{by_hand:9.2f}{in_a_group:9.2f}{in_a_group / by_hand:7.2f}{remark}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(f"{'ms':45}{'by hand':>9}{'group':>9}{'ratio':>7}")
    with postgres_server.throwaway_server() as postgres:
        fieldhand.load(url := new_database(postgres, "fieldhand"), folder)
        report(on_postgres(url))
        with mongo_server.throwaway_server() as mongo, toy_mongo.connect(mongo) as client:
            report(on_mongo(url, mongo, client["fieldhand"]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
