"""Holds generated groups and queries to a copy of the database that has only the member's rows and columns."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from psycopg.conninfo import make_conninfo

from benchmarks import milvus_server, mongo_server, postgres_server
from benchmarks.postgres_oracle import PLANNERS
from tests.support import toy_milvus, toy_mongo, toy_mysql, toy_postgres
from tests.support.databases import new_database
from tests.support.group_benches.milvus import MilvusBench
from tests.support.group_benches.mongo import MongoBench
from tests.support.group_benches.sql import MysqlBench, PostgresBench
from tests.support.mysql_servers import SERVERS, mysql_server, scratch_database
from tests.support.random_queries.groups import Bench, differences
from tests.support.toy_sql import ZONES

#: None stands for a source with an `owner`.
TENANTS = (1, 2, None, 1)
QUERIES_TO_A_GROUP = 50


def postgres() -> Iterator[Bench]:
    with postgres_server.throwaway_server() as server:
        toy_postgres.load_toy(url := new_database(server, "toy"))
        for number, tenant in enumerate(TENANTS):
            toy_postgres.load_toy(copy := new_database(server, f"copy_{number}"), tenant)
            planner = [*PLANNERS, PLANNERS[1]][number]
            with toy_postgres.oracle_at(copy, ZONES[tenant or 1]) as oracle:
                yield PostgresBench(make_conninfo(url, options=planner), oracle, tenant)


def mysql(kind: str) -> Iterator[Bench]:
    with mysql_server(kind) as server, scratch_database(server) as url:
        toy_mysql.load_toy(url)
        for tenant in (each or 2 for each in TENANTS):
            with scratch_database(server) as copy, scratch_database(server) as empty:
                toy_mysql.load_toy(copy, tenant)
                with toy_mysql.oracle_at(empty, url, ZONES[tenant]) as oracle:
                    yield MysqlBench(url, copy, oracle, tenant)


def mongo() -> Iterator[Bench]:
    with mongo_server.throwaway_server() as server, toy_mongo.connect(server) as client:
        toy_mongo.load_toy(client["toy"], with_all_rules=True)
        for number, tenant in enumerate(TENANTS):
            yield MongoBench(toy_mongo.url_of(server, "toy"), client["toy"], client[f"copy_{number}"], tenant)


def milvus() -> Iterator[Bench]:
    with milvus_server.throwaway_server() as url, closing(toy_milvus.connect(url)) as client:
        toy_milvus.load_shared(client)
        for tenant in TENANTS:
            yield MilvusBench(url, client, toy_milvus.TENANTS[tenant - 1] if tenant else None)


def main() -> int:
    stores: dict[str, Callable[[], Iterator[Bench]]] = {
        "postgres": postgres,
        "mongo": mongo,
        "milvus": milvus,
    }
    stores |= {kind: partial(mysql, kind) for kind in SERVERS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", choices=stores)
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    counts, found = Counter[str](), 0
    for number, bench in enumerate(stores[options.store]()):
        seed, queries = options.seed * len(TENANTS) + number, options.queries // len(TENANTS)
        with closing(bench.store):
            for difference in differences(bench, seed, queries, QUERIES_TO_A_GROUP, counts):
                found += 1
                print(f"With the key {bench.key}: {difference}", flush=True)
    generated = counts["with rows"] + counts["without rows"] + counts["errors"]
    print(
        f"{counts['groups']:,} groups, and {counts['bad groups']:,} refused. {counts['whole tables']:,} whole tables "
        f"and {generated:,} queries, {counts['with rows']:,} with rows, {counts['errors']:,} refused or invalid: "
        f"{found} differences"
    )
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
