"""Holds generated pipelines to the single-tenant oracle, as both tenants, with and without indexes."""

import argparse
import sys
from contextlib import closing, nullcontext
from itertools import product

from benchmarks.mongo_server import throwaway_server
from datasources.stores.mongo.source import MongoStore
from tests.support.random_queries.mongo import JOINS, Generator
from tests.support.toy_mongo import KEYS, connect, difference, load_toy, oracle_answer, toy_policy, url_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--url", help="of an empty server to use, in place of the embedded one")
    options = parser.parse_args()
    runs = list(product(("plain", "indexed"), KEYS))
    total = differences = with_rows = errors = 0
    with nullcontext(options.url) if options.url else throwaway_server() as server, connect(server) as client:
        for name, only_tenant in (("plain", None), ("indexed", None), ("only_1", 1), ("only_2", 2)):
            load_toy(client[name], only_tenant, with_all_rules=True)
        for _, _, collection, field in JOINS:
            client["indexed"][collection].create_index(field)
            client["indexed"][collection].create_index(["tenant_id", field])
        for number, (name, tenant) in enumerate(runs):
            generator, oracle = Generator(options.seed * len(runs) + number, tenant), client[f"only_{tenant}"]
            with closing(MongoStore(url_of(server, name), toy_policy())) as store:
                for _ in range(number, options.queries, len(runs)):
                    query = generator.query()
                    expected = oracle_answer(oracle, query)
                    total += 1
                    errors += isinstance(expected, str)
                    with_rows += not isinstance(expected, str) and bool(expected)
                    if found := difference(store, oracle, query, KEYS[tenant]):
                        differences += 1
                        print(f"As tenant {tenant}, {name}: {query}\n  {found}")
    print(f"{total:,} pipelines, {with_rows:,} with rows, {errors:,} invalid: {differences} differences")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
