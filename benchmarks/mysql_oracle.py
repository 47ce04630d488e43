"""Holds generated queries to the single-tenant oracle on MySQL and MariaDB, as both tenants.

The servers get a few such queries wrong by themselves. So where the store and the copy differ, the same copy on the
other kind of server decides, and those that it decides for the store are listed and counted apart.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

from benchmarks.mysql_server import each_server, parser_for
from datasources.stores.mysql.source import MysqlStore
from tests.support.mysql_servers import is_mariadb, mysql_server, reader, scratch_database
from tests.support.toy_mysql import Oracle, generated_differences, load_toy, oracle_at, toy_policy
from tests.support.toy_sql import ZONES


@contextmanager
def alone(server: str, shared_url: str, tenant: int) -> Iterator[Oracle]:
    with scratch_database(server) as copy:
        load_toy(copy, tenant)
        with oracle_at(copy, shared_url, ZONES[tenant]) as oracle:
            yield oracle


def run(server: str, queries: int, seed: int) -> int:
    counts, differences, share = Counter[str](), 0, queries // len(ZONES)
    other_kind = "mysql" if is_mariadb(server) else "mariadb"
    with mysql_server(other_kind) as other, scratch_database(server) as url, reader(url) as as_reader:
        load_toy(url)
        for tenant in ZONES:
            with (
                closing(MysqlStore(as_reader, toy_policy())) as store,
                alone(server, url, tenant) as oracle,
                alone(other, url, tenant) as referee,
            ):
                for found in generated_differences(
                    store, oracle, tenant, seed * 2 + tenant, share, counts, referee
                ):
                    differences += 1
                    print(f"As tenant {tenant}: {found}", flush=True)
    print(
        f"{share * len(ZONES):,} queries, {counts['with rows']:,} with rows, {counts['empty']:,} empty, "
        f"{counts['failed']:,} failed on the copy: {differences} differences, and {counts['overruled']} more in which "
        "the other server agrees with the store"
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
