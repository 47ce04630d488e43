"""How fast oversized queries are cut or refused, and how much they make a process grow."""

import sys

from benchmarks.postgres_server import throwaway_server
from benchmarks.sql_limits import all_are_stopped

QUERIES = {
    "Ten million rows": "SELECT a, b FROM generate_series(1, 10000) a, generate_series(1, 1000) b",
    "1,000 cells of 8 MB": "SELECT repeat('x', 8000000) || i FROM generate_series(1, 1000) i",
    "A million JSON objects in a cell": "SELECT json_agg('{}'::json) FROM generate_series(1, 1000000)",
}


def main() -> int:
    with throwaway_server() as url:
        return int(not all_are_stopped("postgres", url, QUERIES))


if __name__ == "__main__":
    sys.exit(main())
