"""What the benchmarks of the SQL stores' limits share."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

from datasources.stores.errors import StoreError
from datasources.stores.kinds import store_class
from datasources.stores.policy import Policy
from datasources.stores.protocol import Limits
from tests.support.toy_sql import ask

MAX_GROWTH_MB = 100
_ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
IN_ANY_DIALECT = {
    "A 100 MB cell": "SELECT repeat('x', 100000000)",
    "10,000 nested brackets": "SELECT " + "(" * 10_000 + "1" + ")" * 10_000,
    "A sum of 50,000 terms": "SELECT " + "+".join("1" * 50_000),
    "Endless recursion, listed": f"{_ENDLESS} SELECT * FROM n",
    "Endless recursion, counted": f"{_ENDLESS} SELECT count(*) FROM n",
}


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(kind: str, url: str, query: str) -> tuple[str, float, float]:
    with closing(store_class(kind)(url, Policy(owner="anyone"))) as store, ThreadPoolExecutor(1) as worker:
        ask(store, "SELECT 1")
        before, started = peak_mb(), time.perf_counter()
        try:
            rows = worker.submit(ask, store, query, None, Limits(seconds=3)).result()
            outcome = f"cut at {len(rows.rows):,}" if rows.truncated else "complete"
        except StoreError as error:
            outcome = f"{error.code}: {str(error)[:40]}"
        return outcome, time.perf_counter() - started, peak_mb() - before


def all_are_stopped(kind: str, url: str, queries: dict[str, str]) -> bool:
    failed = False
    for name, query in (queries | IN_ANY_DIALECT).items():
        # A process's peak never falls, so each query gets a new one.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
            outcome, seconds, growth = process.submit(measure, kind, url, query).result()
        print(f"{name:34}{seconds:6.2f} s{growth:6.0f} MB  {outcome}")
        failed |= outcome == "complete" or growth >= MAX_GROWTH_MB
    return not failed
