"""Runs public query sets, translated by sqlglot, guarded and unguarded on MySQL and MariaDB, and compares the results.

The folders are those of postgres_public. Each database is loaded into PostgreSQL and copied from there. In the
guarded one, every table gets a hidden tenant column, and a second tenant's copy of each row.
"""

import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from benchmarks.mysql_server import each_server, parser_for
from benchmarks.postgres_public import databases_in, load
from benchmarks.postgres_server import throwaway_server
from datasources.stores.mysql.source import MysqlStore
from datasources.stores.policy import Policy, TableRule
from tests.support.databases import new_database
from tests.support.mysql_ports import copy_tables, translated
from tests.support.mysql_servers import run, scratch_database
from tests.support.toy_mysql import Oracle, difference, difference_from, oracle_at


def add_a_tenant(url: str, table: str) -> TableRule:
    columns = ", ".join(f"`{column}`" for column, *_ in run(url, f"SHOW COLUMNS FROM `{table}`"))
    keys: dict[str, list[str]] = {}
    for _, _, key, _, column, *_ in run(url, f"SHOW INDEX FROM `{table}` WHERE NOT Non_unique"):
        keys.setdefault(key, []).append(f"`{column}`")
    changes = ["ADD bench_tenant int NOT NULL DEFAULT 1"] + [
        f"DROP KEY `{key}`, ADD {'PRIMARY' if key == 'PRIMARY' else 'UNIQUE'} KEY (bench_tenant, {', '.join(names)})"
        for key, names in keys.items()
    ]
    run(url, f"ALTER TABLE `{table}` {', '.join(changes)}")
    run(url, f"INSERT INTO `{table}` SELECT {columns}, 2 FROM `{table}`")
    return TableRule(tenant="bench_tenant", hidden=("bench_tenant",))


def is_a_tie(store: MysqlStore, oracle: Oracle, query: str, columns: int) -> bool:
    """Whether the server may choose between rows at the LIMIT, and the store agrees however that is settled."""
    tree = sqlglot.parse_one(query, "mysql")
    if not isinstance(tree, exp.Query) or not tree.args.get("limit"):
        return False
    settled = [
        tree.order_by(*(f"{n + 1} {way}" for n in range(columns)), dialect="mysql").sql("mysql")
        for way in ("ASC", "DESC")
    ]
    is_open = oracle.answer(settled[0]) != oracle.answer(settled[1])
    return is_open and not any(difference(store, oracle, each, 1, ordered=True) for each in settled)


def compare(server: str, source: str, cases: list[dict[str, Any]], counts: Counter[str]) -> None:
    with scratch_database(server) as plain, scratch_database(server) as tenanted:
        copy_tables(source, plain)
        tables = copy_tables(source, tenanted)
        policy = Policy(tables={table: add_a_tenant(tenanted, table) for table in tables})
        with closing(MysqlStore(tenanted, policy)) as store, oracle_at(plain, tenanted) as oracle:
            for case in cases:
                try:
                    query = translated(case["sql"])
                except SqlglotError:
                    counts["not run"] += 1
                    continue
                expected = oracle.answer(query)
                if isinstance(expected, str) and not expected.startswith("Warning"):
                    counts["not run"] += 1
                elif not (found := difference_from(expected, store, oracle, query, 1)):
                    counts["warned" if isinstance(expected, str) else "same"] += 1
                    if isinstance(expected, str):
                        print(f"{case['id']}: {expected}")
                elif not isinstance(expected, str) and is_a_tie(store, oracle, query, len(expected.types)):
                    counts["tied"] += 1
                else:
                    counts["different"] += 1
                    print(f"{case['id']}: {query}\n  {found}")


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    options, failed = parser.parse_args(), False
    with throwaway_server() as postgres:
        databases = []
        for name, script, cases in databases_in(options.folder):
            load(source := new_database(postgres, name), script)
            databases.append((source, cases))
        for server in each_server(options.servers):
            counts = Counter[str]()
            for source, cases in databases:
                compare(server, source, cases, counts)
            print(
                f"Of {counts.total()} queries, the server rejects {counts['not run']} as translated, and warns of "
                f"{counts['warned']}, which fail guarded. Of the others, {counts['same']} give the same columns and "
                f"rows, {counts['tied']} do once a tie at their LIMIT is settled, and {counts['different']} differ."
            )
            failed |= bool(counts["different"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
