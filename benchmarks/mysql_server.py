"""Throwaway MySQL and MariaDB servers for the benchmarks."""

import argparse
from collections.abc import Iterator

from tests.support.mysql_servers import SERVERS, TESTED, mysql_server, run


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=TESTED)
    return parser


def each_server(kinds: list[str]) -> Iterator[str]:
    """Root's URL on one server after another, each under a heading."""
    for kind in kinds:
        with mysql_server(kind, "--innodb-buffer-pool-size=1G") as url:
            print(f"== {kind} {run(url, 'SELECT version()')[0][0]}", flush=True)
            yield url
