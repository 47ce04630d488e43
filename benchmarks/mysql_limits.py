"""How fast oversized queries are cut or refused on MySQL and MariaDB, and how much they make a process grow."""

import sys

from benchmarks.mysql_server import each_server, parser_for
from benchmarks.sql_limits import all_are_stopped
from tests.support.mysql_servers import reader, run, scratch_database

SCHEMA = """
CREATE TABLE numbers AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i FROM n;
CREATE TABLE documents (body longtext);
INSERT INTO documents VALUES (repeat('x', 100000000))
"""
QUERIES = {
    "Ten million rows": "SELECT a.i, b.i FROM numbers a, numbers b, numbers c WHERE c.i <= 10",
    "1,000 cells of 8 MB": "SELECT concat(repeat('x', 8000000), i) FROM numbers",
    "A million JSON objects in a cell": "SELECT json_arrayagg(json_object('a', a.i)) FROM numbers a, numbers b",
    "A stored 100 MB cell": "SELECT body FROM documents",
    "Ten cells of 15 MB in a row": "SELECT " + ", ".join(f"repeat('{n}', 15000000)" for n in range(10)),
    "Endless recursion that doubles": (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT n.i FROM n, numbers x WHERE x.i < 3) SELECT count(*) FROM n"
    ),
}


def main() -> int:
    failed = False
    for server in each_server(parser_for(__doc__).parse_args().servers):
        with scratch_database(server) as url, reader(url) as as_reader:
            run(url, SCHEMA)
            failed |= not all_are_stopped("mysql", as_reader, QUERIES)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
