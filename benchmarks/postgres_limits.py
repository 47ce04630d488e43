"""How fast oversized queries are cut or refused, and how much they make a process grow."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

from benchmarks.postgres_server import throwaway_server
from datasources.stores.errors import StoreError
from datasources.stores.policy import Policy
from datasources.stores.postgres.source import PostgresStore
from datasources.stores.protocol import Limits
from tests.support.toy_postgres import ask

MAX_GROWTH_MB = 100
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
QUERIES = {
    "Ten million rows": "SELECT a, b FROM generate_series(1, 10000) a, generate_series(1, 1000) b",
    "A 100 MB cell": "SELECT repeat('x', 100000000)",
    "1,000 cells of 8 MB": "SELECT repeat('x', 8000000) || i FROM generate_series(1, 1000) i",
    "A million JSON objects in a cell": "SELECT json_agg('{}'::json) FROM generate_series(1, 1000000)",
    "10,000 nested brackets": "SELECT " + "(" * 10_000 + "1" + ")" * 10_000,
    "A sum of 50,000 terms": "SELECT " + "+".join("1" * 50_000),
    "Endless recursion, listed": f"{ENDLESS} SELECT * FROM n",
    "Endless recursion, counted": f"{ENDLESS} SELECT count(*) FROM n",
}


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(url: str, query: str) -> tuple[str, float, float]:
    with closing(PostgresStore(url, Policy(owner="anyone"))) as store, ThreadPoolExecutor(1) as worker:
        ask(store, "SELECT 1")
        before, started = peak_mb(), time.perf_counter()
        try:
            rows = worker.submit(ask, store, query, None, Limits(seconds=3)).result()
            outcome = f"cut at {len(rows.rows):,}" if rows.truncated else "complete"
        except StoreError as error:
            outcome = f"{error.code}: {str(error)[:40]}"
        return outcome, time.perf_counter() - started, peak_mb() - before


def main() -> int:
    failed = False
    with throwaway_server() as url:
        for name, query in QUERIES.items():
            # A process's peak never falls, so each query gets a new one.
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
                outcome, seconds, growth = process.submit(measure, url, query).result()
            print(f"{name:34}{seconds:6.2f} s{growth:6.0f} MB  {outcome}")
            failed |= outcome == "complete" or growth >= MAX_GROWTH_MB
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
