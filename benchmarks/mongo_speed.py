"""On a million documents: the guard's own time, and server time against the same pipeline filtered by hand."""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pymongo.database import Database

from benchmarks.mongo_server import throwaway_server
from datasources.stores.mongo import extended_json
from datasources.stores.mongo.source import MongoStore
from datasources.stores.policy import Policy
from datasources.stores.protocol import Viewer
from tests.support.toy_mongo import ask, connect, difference, url_of

MAX_RATIO, MAX_ADDED_MS = 1.5, 5

Stage = dict[str, Any]

POLICY = Policy.model_validate({
    "tables": {
        "properties": {"tenant": "tenant_id"},
        "leads": {"tenant": "tenant_id", "hidden": ["national_id"]},
        "units": {"via": {"column": "property_id", "table": "properties", "key": "_id"}},
        "leases": {"via": {"column": "unit_id", "table": "units", "key": "_id"}},
    }
}).applied_to({
    "properties": ["tenant_id", "name"],
    "leads": ["tenant_id", "property_id", "email", "national_id", "budget", "ref", "created_at"],
    "units": ["property_id", "rent"],
    "leases": ["unit_id"],
})  # fmt: skip
WEEK = {"created_at": {"$gte": {"$date": "2025-03-03T00:00:00Z"}, "$lt": {"$date": "2025-03-10T00:00:00Z"}}}
DAY = {"created_at": {"$gte": {"$date": "2025-03-03T00:00:00Z"}, "$lt": {"$date": "2025-03-04T00:00:00Z"}}}
CONVERTS = {"$expr": {"$gt": [{"$toInt": "$ref"}, 9]}}
LATEST: list[Stage] = [{"$sort": {"created_at": -1}}, {"$limit": 10}, {"$project": {"email": 1}}]
COUNT = {"$count": "n"}


def shapes(own: Stage) -> dict[str, tuple[str, list[Stage]]]:
    """`own` goes where a person would filter by tenant. A join by key needs no second filter."""

    def match(filter: Stage) -> Stage:
        return {"$match": own | filter}

    def join(collection: str, local: str, foreign: str) -> list[Stage]:
        lookup = {"from": collection, "localField": local, "foreignField": foreign, "as": "j"}
        return [{"$lookup": lookup}, {"$unwind": "$j"}]

    def total(by: Any, of: Any) -> Stage:
        return {"$group": {"_id": by, "total": {"$sum": of}}}

    week = {"$dateTrunc": {"date": "$created_at", "unit": "week"}}
    inner: list[Stage] = [match({"$expr": {"$eq": ["$property_id", "$$id"]}}), total(None, "$budget")]
    correlated = {"$lookup": {"from": "leads", "let": {"id": "$_id"}, "pipeline": inner, "as": "j"}}
    one_property = match({"name": "Property 5"})
    return {
        "Look-up by key": ("leads", [match({"_id": 4001}), {"$project": {"email": 1}}]),
        "Look-up by email": ("leads", [match({"email": "user4001"}), {"$project": {"budget": 1}}]),
        "Latest ten": ("leads", [match({}), *LATEST]),
        "One week's total": ("leads", [match(WEEK), total(None, "$budget")]),
        "One week, with a conversion": ("leads", [match(WEEK | CONVERTS), COUNT]),
        "Totals by week": ("leads", [match({}), total(week, "$budget")]),
        "One property's leads": (
            "properties",
            [one_property, *join("leads", "_id", "property_id"), total("$name", "$j.budget")],
        ),
        "Correlated $lookup": ("properties", [match({"_id": {"$lt": 40}}), correlated]),
        "One day joined to its properties": (
            "leads",
            [match(DAY), *join("properties", "property_id", "_id"), total(None, {"$strLenCP": "$j.name"})],
        ),
        "One property's units, a via collection": (
            "properties",
            [one_property, *join("units", "_id", "property_id"), total("$name", "$j.rent")],
        ),
        "Look-up via 25,000 parents": ("leases", [{"$match": {"_id": 4001}}]),
        "Count of all": ("leads", [match({}), COUNT]),
        "Latest ten, with a conversion": ("leads", [match(CONVERTS), *LATEST]),
    }


def load(database: Database[Any]) -> None:
    def fill(name: str, thousands: int, fields: Stage) -> None:
        database.aggregate(
            [
                {"$documents": [{"a": a * 1000} for a in range(thousands)]},
                {"$project": {"_id": {"$range": ["$a", {"$add": ["$a", 1000]}]}}},
                {"$unwind": "$_id"},
                {"$set": fields},
                {"$out": name},
            ]
        )

    def modulo(number: int) -> Stage:
        return {"$mod": ["$_id", number]}

    def numbered(prefix: str) -> Stage:
        return {"$concat": [prefix, {"$toString": "$_id"}]}

    fill("properties", 2, {"tenant_id": modulo(4), "name": numbered("Property ")})
    fill("units", 100, {"property_id": modulo(2000), "rent": modulo(997)})
    fill("leases", 100, {"unit_id": "$_id"})
    lead = {
        "tenant_id": modulo(4),
        "property_id": modulo(2000),
        "email": numbered("user"),
        "national_id": numbered("N"),
        "budget": modulo(997),
        "ref": {"$toString": modulo(1000)},
        "created_at": {"$add": [datetime(2025, 1, 1, tzinfo=UTC), {"$multiply": ["$_id", 30_000]}]},
    }
    fill("leads", 1000, lead)
    for index in (["tenant_id", "created_at"], ["property_id"], ["email"]):
        database.leads.create_index(index)
    database.properties.create_index(["tenant_id", "name"])
    database.units.create_index("property_id")


def timed(database: Database[Any], work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds on the server, by its own count of all reads, and on the clock."""

    def reading_ms() -> float:
        status = database.command("serverStatus", metrics=0, wiredTiger=0)
        return float(status["opLatencies"]["reads"]["latency"]) / 1000

    before, started = reading_ms(), time.perf_counter()
    work()
    elapsed = (time.perf_counter() - started) * 1000
    return reading_ms() - before, elapsed


def measure(name: str, store: MongoStore, database: Database[Any]) -> tuple[bool, float]:
    collection, pipeline = shapes({})[name]
    query, by_hand = {"collection": collection, "pipeline": pipeline}, shapes({"tenant_id": 1})[name][1]
    same = difference(store, database, query, 1, by_hand) is None
    decoded = extended_json.decode(by_hand)
    works: list[Callable[[], object]] = [
        lambda: list(database[collection].aggregate(decoded)),
        partial(ask, store, query, 1),
        partial(store.guard, query, Viewer(1)),
    ]
    rounds = 41 if timed(database, works[1])[1] < 30 else 7
    # Interleaved, so that a busy machine slows both sides alike.
    samples = [[ms for work in works for ms in timed(database, work)] for _ in range(rounds)]
    hand, hand_wall, guarded, wall, _, rewrite = map(statistics.median, zip(*samples, strict=True))
    verdict = "DIFFERENT ROWS" if not same else "slower" if guarded / hand > MAX_RATIO else ""
    figures = (hand, guarded, guarded / hand, rewrite, wall - hand_wall)
    print(f"{name:40}{''.join(f'{figure:10.2f}' for figure in figures)}  {verdict}")
    return same, wall - hand_wall


def main() -> int:
    with throwaway_server() as server, connect(server) as client:
        load(client.million)
        print("Medians in ms. `added` is the whole call's extra time.")
        print(
            " " * 40 + "".join(f"{word:>10}" for word in ("by hand", "guarded", "ratio", "rewrite", "added"))
        )
        with closing(MongoStore(url_of(server, "million"), POLICY)) as store:
            results = [measure(name, store, client.million) for name in shapes({})]
    typical = statistics.median(ms for _, ms in results)
    print(f"The guard adds {typical:.1f} ms to the median query (target: under {MAX_ADDED_MS} ms).")
    return 0 if all(same for same, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())
