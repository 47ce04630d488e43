"""Holds generated queries to the single-tenant oracle, as both tenants and under several kinds of plan."""

import argparse
import sys
from contextlib import closing
from itertools import product

from psycopg.conninfo import make_conninfo

from benchmarks.postgres_server import throwaway_server
from datasources.stores.postgres.source import PostgresStore
from tests.support.databases import new_database
from tests.support.random_queries.postgres import Generator
from tests.support.toy_postgres import difference, load_toy, oracle_at, toy_policy
from tests.support.toy_sql import ZONES

#: On tables this small the planner would otherwise always choose the same few plans.
PLANNERS = [
    "",
    "-c enable_seqscan=off -c enable_hashjoin=off",
    "-c enable_nestloop=off -c enable_hashagg=off",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    runs = list(product((1, 2), PLANNERS))
    total = differences = with_rows = errors = 0
    with throwaway_server() as server:
        urls = {tenant: new_database(server, f"toy_{tenant}") for tenant in (0, 1, 2)}
        for tenant, url in urls.items():
            load_toy(url, tenant or None)
        for number, (tenant, planner) in enumerate(runs):
            generator = Generator(options.seed * len(runs) + number, tenant)
            store = PostgresStore(make_conninfo(urls[0], options=planner), toy_policy())
            with closing(store), oracle_at(urls[tenant], ZONES[tenant]) as oracle:
                for _ in range(number, options.queries, len(runs)):
                    query = generator.query()
                    expected = oracle.answer(query)
                    total += 1
                    errors += isinstance(expected, str)
                    with_rows += not isinstance(expected, str) and bool(expected.rows)
                    if found := difference(store, oracle, query, tenant):
                        differences += 1
                        print(f"As tenant {tenant} {planner}: {query}\n  {found}")
    print(f"{total:,} queries, {with_rows:,} with rows, {errors:,} invalid: {differences} differences")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
