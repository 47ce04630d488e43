"""How fast oversized queries are cut or refused, and how much they make a process grow."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from typing import Any

from benchmarks.milvus_server import throwaway_server
from benchmarks.mongo_limits import MAX_GROWTH_MB, peak_mb
from datasources.stores.errors import StoreError
from datasources.stores.milvus.source import MilvusStore
from datasources.stores.policy import Policy
from tests.support.toy_milvus import TEXT, ask, connect, create

QUERIES: dict[str, dict[str, Any]] = {
    "50,000 rows": {"collection": "long"},
    "2,000 cells of 65 kB": {"collection": "wide"},
    "10,000 nested brackets": {"collection": "long", "filter": "(" * 10_000 + "id > 0" + ")" * 10_000},
    "10,000 conditions": {"collection": "long", "filter": " or ".join(["id > 0"] * 10_000)},
}


def measure(url: str, name: str) -> tuple[str, float, float]:
    with closing(MilvusStore(url, Policy(owner="anyone"))) as store:
        ask(store, {"collection": "long", "limit": 1}, None)
        before, started = peak_mb(), time.perf_counter()
        try:
            rows = ask(store, QUERIES[name], None)
            outcome = f"cut at {len(rows.rows):,}" if rows.truncated else "complete"
        except StoreError as error:
            outcome = f"{error.code}: {str(error)[:50]}"
        return outcome, time.perf_counter() - started, peak_mb() - before


def main() -> int:
    failed = False
    with throwaway_server() as url, closing(connect(url)) as client:
        create(client, "long", {"text": TEXT}, [{"text": "x"}] * 50_000)
        create(client, "wide", {"text": TEXT}, [{"text": "x" * 65_000}] * 2000)
        for name in QUERIES:
            # A process's peak never falls, so each query gets a new one.
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
                outcome, seconds, growth = process.submit(measure, url, name).result()
            print(f"{name:34}{seconds:6.2f} s{growth:6.0f} MB  {outcome}")
            failed |= outcome == "complete" or growth >= MAX_GROWTH_MB
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
