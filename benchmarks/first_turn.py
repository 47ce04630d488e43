"""A new worker's first turn against its warm ones. The model answers at once, so the time is the harness's."""

import argparse
import time
from itertools import count
from statistics import median
from typing import Any

import psycopg

from tests.support.databases import new_database
from tests.support.scripts import brain, delegate, query, report_cells
from tests.support.throwaway import throwaway_stack

WARM_TURNS = 7
COMPANY = """
sources: {{pms: {{kind: postgres, url: "{url}", tables: {{leads: {{tenant: org}}}}}}}}
tenants: {{acme: {{name: Acme, sources: {{pms: 1}}, members: {{admin@acme.example: admin}}}}}}
"""
_numbers = count()


def turn(stack: Any, fan_out: bool) -> float:
    """Each query is new, so that no cache has its result."""
    goals = [f"SELECT count(*) FROM leads WHERE id > -{next(_numbers)}" for _ in range(3)]
    stack.script = brain(delegate(*goals) if fan_out else query(goals[0]), report_cells)
    client = stack.client("acme")
    with client.socket(client.conversation()) as socket:
        started = time.perf_counter()
        socket.send(type="message", text="How many leads?")
        assert socket.until("done")[-1]["data"]["status"] == "done"
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=5, help="how many to start, one after another")
    workers = parser.parse_args().workers
    with throwaway_stack() as (stack, urls):
        with psycopg.connect(url := new_database(urls["postgres"], "pms")) as database:
            database.execute(
                "CREATE TABLE leads AS SELECT g AS id, g % 2 AS org FROM generate_series(1, 1000) g"
            )
        stack.apply(COMPANY.format(url=url))
        turn(stack, fan_out=True)  # Warms the web process, which is not what is measured.
        for fan_out in (False, True):
            firsts, warms = [], []
            for _ in range(workers):
                stack.kill("worker")
                stack.start("worker")
                firsts.append(turn(stack, fan_out))
                warms.append(median(turn(stack, fan_out) for _ in range(WARM_TURNS)))
            first, warm = median(firsts), median(warms)
            shape = "Three clones" if fan_out else "One query"
            print(
                f"{shape}: first {first * 1000:.0f} ms, warm {warm * 1000:.0f} ms, ratio {first / warm:.2f}"
            )


if __name__ == "__main__":
    main()
