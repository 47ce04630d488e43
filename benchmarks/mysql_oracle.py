"""Holds generated queries to the single-tenant oracle on MySQL and MariaDB, as both tenants."""

import sys
from collections import Counter
from contextlib import closing

from benchmarks.mysql_server import each_server, parser_for
from datasources.stores.mysql.source import MysqlStore
from tests.support.mysql_servers import reader, scratch_database
from tests.support.toy_mysql import generated_differences, load_toy, oracle_at, toy_policy
from tests.support.toy_sql import ZONES


def run(server: str, queries: int, seed: int) -> int:
    counts, differences = Counter[str](), 0
    with scratch_database(server) as url, reader(url) as as_reader:
        load_toy(url)
        for tenant, zone in ZONES.items():
            with scratch_database(server) as copy, closing(MysqlStore(as_reader, toy_policy())) as store:
                load_toy(copy, tenant)
                with oracle_at(copy, url, zone) as oracle:
                    share = queries // len(ZONES)
                    for found in generated_differences(
                        store, oracle, tenant, seed * 2 + tenant, share, counts
                    ):
                        differences += 1
                        print(f"As tenant {tenant}: {found}", flush=True)
    print(
        f"{counts.total():,} queries, {counts['with rows']:,} with rows, {counts['empty']:,} empty, "
        f"{counts['failed']:,} failed on the copy: {differences} differences"
    )
    return differences


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    return int(sum(run(server, options.queries, options.seed) for server in each_server(options.servers)) > 0)


if __name__ == "__main__":
    sys.exit(main())
