"""Runs public query sets guarded and unguarded on single-tenant data, and compares columns and rows.

Each folder holds cases.jsonl (with `id`, `db` and `sql`) and, under db/, either NAME.sql for each database
or the numbered parts of one. Every table gets a hidden tenant column, so every table is rewritten.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg
import yaml

from benchmarks.postgres_server import throwaway_server
from datasources.stores.policy import Policy, TableRule
from datasources.stores.postgres.source import PostgresStore
from datasources.stores.postgres.syntax import quote_name
from tests.support.databases import new_database
from tests.support.toy_postgres import difference, execute, oracle_at

_COPY = re.compile(r"^(COPY [^\n]* FROM stdin;)\n(.*?)^\\\.$", re.MULTILINE | re.DOTALL)
_TABLES = """
SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^pg_|^information_schema$'
"""


def load(url: str, script: str) -> None:
    *parts, rest = _COPY.split(script)
    with psycopg.connect(url, autocommit=True) as connection:
        for before, command, rows in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            connection.execute(before)
            with connection.cursor().copy(command) as copy:
                copy.write(rows)
        connection.execute(rest + "\n;ANALYZE")


def add_tenant_columns(url: str) -> dict[str, TableRule]:
    rules = {}
    with psycopg.connect(url, autocommit=True) as connection:
        for schema, name in connection.execute(_TABLES).fetchall():
            connection.execute(f"ALTER TABLE {quote_name(schema, name)} ADD bench_tenant int DEFAULT 1")
            rules[f"{schema}.{name}"] = TableRule(tenant="bench_tenant", hidden=("bench_tenant",))
        connection.execute("ANALYZE")
    return rules


def vouched_functions(folder: Path) -> tuple[str, ...]:
    if not (folder / "descant.yaml").exists():
        return ()
    sources = yaml.safe_load((folder / "descant.yaml").read_text())["sources"]
    return tuple(name for source in sources.values() for name in source.get("functions", ()))


def databases_in(folder: Path) -> Iterator[tuple[str, str, list[dict[str, Any]]]]:
    """Each one's name, the script that loads it, and its cases."""
    cases = defaultdict(list)
    for case in map(json.loads, (folder / "cases.jsonl").read_text().splitlines()):
        cases[case["db"]].append(case)
    for name, group in cases.items():
        files = list(folder.glob(f"db/{name}.sql")) or sorted(folder.glob("db/*.sql"))
        yield name, "\n".join(file.read_text() for file in files), group


def run(server: str, folder: Path) -> int:
    total = same = 0
    for name, script, group in databases_in(folder):
        plain, tenanted = (new_database(server, f"{name}_{suffix}") for suffix in ("plain", "tenanted"))
        for url in (plain, tenanted):
            load(url, script)
        policy = Policy(tables=add_tenant_columns(tenanted), functions=vouched_functions(folder))
        with closing(PostgresStore(tenanted, policy)) as store, oracle_at(plain) as oracle:
            for case in group:
                total += 1
                if found := difference(store, oracle, case["sql"], 1):
                    print(f"{case['id']}: {case['sql']}\n  {found}")
                else:
                    same += 1
    print(f"{folder.name}: {same} of {total} queries give the same columns and rows")
    return total - same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    folders = parser.parse_args().folders
    with throwaway_server() as server:
        # Dumps give their tables to this role.
        execute(server, "DO $$BEGIN CREATE ROLE postgres; EXCEPTION WHEN duplicate_object THEN END$$")
        return 1 if sum(run(server, folder) for folder in folders) else 0


if __name__ == "__main__":
    sys.exit(main())
