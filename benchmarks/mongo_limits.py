"""How fast oversized pipelines are cut or refused, and how much they make a process grow."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from typing import Any

from benchmarks.mongo_server import throwaway_server
from datasources.stores.errors import StoreError
from datasources.stores.mongo.source import MongoStore
from datasources.stores.policy import Policy
from datasources.stores.protocol import Limits
from tests.support.toy_mongo import ask, connect, url_of

MAX_GROWTH_MB = 100


def times(count: int, name: str = "n") -> list[dict[str, Any]]:
    return [{"$set": {name: {"$range": [0, count]}}}, {"$unwind": f"${name}"}]


def text_of(megabytes: int) -> dict[str, Any]:
    return {"$project": {"text": {"$concat": ["$megabyte"] * megabytes}}}


def objects(count: int) -> dict[str, Any]:
    return {"$project": {"all": {"$map": {"input": {"$range": [0, count]}, "in": {}}}}}


NARROW = {"$project": {"_id": 1}}
PIPELINES: dict[str, list[dict[str, Any]] | str] = {
    "Ten million rows": [NARROW, *times(10_000, "a"), *times(1000)],
    "A 100 MB cell": [text_of(100)],
    "A 15 MB cell": [text_of(15)],
    "1,000 cells of 8 MB": [*times(1000), text_of(8)],
    "600,000 objects in a cell": [objects(600_000)],
    "10,000 cells of 1,000 objects": [*times(10_000), objects(1000)],
    "10,000 nested brackets": '{"collection": "one", "pipeline": ' + "[" * 10_000 + "]" * 10_000 + "}",
    "A trillion rows, counted": [
        NARROW,
        *times(10_000, "a"),
        *times(10_000, "b"),
        *times(10_000),
        {"$count": "n"},
    ],
}


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(url: str, name: str) -> tuple[str, float, float]:
    pipeline = PIPELINES[name]
    query = pipeline if isinstance(pipeline, str) else {"collection": "one", "pipeline": pipeline}
    with closing(MongoStore(url, Policy(owner="anyone"))) as store:
        ask(store, {"collection": "one", "pipeline": [NARROW]}, None)
        before, started = peak_mb(), time.perf_counter()
        try:
            rows = ask(store, query, None, Limits(seconds=3))
            outcome = f"cut at {len(rows.rows):,}" if rows.truncated else "complete"
        except StoreError as error:
            outcome = f"{error.code}: {str(error)[:50]}"
        return outcome, time.perf_counter() - started, peak_mb() - before


def main() -> int:
    failed = False
    with throwaway_server() as server, connect(server) as client:
        client.limits.one.insert_one({"megabyte": "x" * 10**6})
        for name in PIPELINES:
            # A process's peak never falls, so each query gets a new one.
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
                outcome, seconds, growth = process.submit(measure, url_of(server, "limits"), name).result()
            print(f"{name:34}{seconds:6.2f} s{growth:6.0f} MB  {outcome}")
            failed |= outcome == "complete" or growth >= MAX_GROWTH_MB
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
