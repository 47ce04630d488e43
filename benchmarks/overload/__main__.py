"""Fairness and recovery under more work than one worker with default settings can take, at 5 to 15 s a call."""

import argparse
import resource
from collections.abc import Callable, Iterator
from functools import partial

from agents.evals.scripted import LIVE
from benchmarks.overload.company import (
    Verdict,
)
from benchmarks.overload.fairness import backlog, greedy_tenant, many_sources, provider_limit, slow_queries
from benchmarks.overload.outages import database_down, full_disk, killed_worker

CASES: dict[str, Callable[[], Iterator[Verdict]]] = {
    "slow_queries": slow_queries,
    "backlog_100": partial(backlog, 100),
    "backlog_200": partial(backlog, 200),
    "backlog_at_the_provider": partial(backlog, 100, LIVE),
    "provider_limit_10": partial(provider_limit, 10),
    "provider_limit_30": partial(provider_limit, 30),
    "killed_worker": killed_worker,
    "greedy_tenant": greedy_tenant,
    "many_sources": many_sources,
    "full_disk": full_disk,
    "database_down": database_down,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, nargs="+", default=CASES)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    missed = 0
    for name in parser.parse_args().only:
        for line, met in CASES[name]():
            print(f"{name}: {line}.{'' if met else ' MISSED'}", flush=True)
            missed += not met
    return int(missed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
