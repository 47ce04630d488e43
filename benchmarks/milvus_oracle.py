"""Holds generated searches, queries and counts to the single-tenant oracle, as both tenants."""

import argparse
import sys
from contextlib import closing

from benchmarks.milvus_server import throwaway_server
from datasources.stores.milvus.source import MilvusStore
from tests.support.random_queries.milvus import Generator
from tests.support.toy_milvus import TENANTS, connect, difference, load_toy, oracle_answer, toy_policy


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    generator = Generator(options.seed)
    differences = with_rows = errors = 0
    with (
        throwaway_server() as url,
        closing(connect(url)) as client,
        closing(MilvusStore(url, toy_policy())) as store,
    ):
        load_toy(client)
        for number in range(options.queries):
            query, tenant = generator.query(), TENANTS[number % len(TENANTS)]
            expected = oracle_answer(client, query, tenant)
            errors += expected is None
            with_rows += bool(expected) and expected != [{"count(*)": 0}]
            if found := difference(store, client, query, tenant):
                differences += 1
                print(f"As {tenant}: {query}\n  {found}")
    print(
        f"{options.queries:,} queries, {with_rows:,} with rows, {errors:,} invalid: {differences} differences"
    )
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
