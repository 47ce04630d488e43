"""The full-size Fieldhand on MySQL and MariaDB: its draft applied unread, its groups, and its metrics.

The folder holds Fieldhand's schema.sql and a generate.sql for 2,000 accounts. It is loaded into PostgreSQL, where
plain SQL is the judge, and copied from there.
"""

import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks import fieldhand_metrics
from benchmarks.fieldhand import draft_is_safe
from benchmarks.mysql_server import each_server, parser_for
from benchmarks.postgres_server import throwaway_server
from datasources.stores.groups import Definition, resolve
from datasources.stores.mysql.source import MysqlStore
from datasources.stores.mysql.survey import MysqlSurvey
from datasources.stores.policy import Policy
from tests.support import fieldhand, fieldhand_groups, fieldhand_mysql
from tests.support.databases import new_database
from tests.support.group_benches.members import ties_of
from tests.support.mysql_servers import reader, scratch_database
from tests.support.throwaway import throwaway_stack
from tests.support.toy_sql import WithAttributes


def the_days_jobs_are_right(stack: Any, judge: str) -> bool:
    client = stack.client("nordwind", "technician@acct1.example")
    jobs = client.query("fieldhand", fieldhand_mysql.THE_DAYS_JOBS).raise_for_status().json()["rows"]
    print(
        f"The technician has {len(jobs)} jobs on 29 December, from {jobs[0]} (known: 17, from J-10983 at 00:00)"
    )
    is_known = len(jobs) == 17 and jobs[0] == ["J-10983", "00:00"] and ["J-2437", "06:00"] in jobs
    return is_known and jobs == fieldhand_groups.the_days_jobs(judge)


def groups_equal_their_copies(judge: str, url: str, declared: dict[str, Any]) -> bool:
    source = declared["sources"]["fieldhand"]
    policy = Policy.model_validate({key: source[key] for key in ("tables", "timestamps")})
    ties, found = ties_of(MysqlSurvey(url, policy, [fieldhand.account(1)]), policy), []
    with closing(MysqlStore(url, policy)) as store:
        for group, attributes in fieldhand_groups.MEMBERS.items():
            rules = Definition(**declared["groups"][group]).sources["fieldhand"]
            member = WithAttributes(
                store.narrowed(policy.narrowed_to(resolve(policy, rules, ties).tables)), attributes
            )
            counts = Counter[str]()
            own = list(fieldhand_mysql.differences(judge, url, group, member, counts))
            print(
                f"The {group} against a copy of their own: {dict(counts)}, {len(own)} differences",
                *own,
                sep="\n",
            )
            found += own
    return not found


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    options, checks = parser.parse_args(), []
    declared = fieldhand_mysql.in_mysql(fieldhand_metrics.declared())
    with throwaway_server() as postgres:
        fieldhand.load(judge := new_database(postgres, "fieldhand"), options.folder)
        for server in each_server(options.servers):
            with scratch_database(server) as url, reader(url) as as_reader:
                fieldhand_mysql.load(judge, url)
                with throwaway_stack() as (stack, _):
                    checks.append(draft_is_safe(stack, judge, as_reader))
                    checks.append(fieldhand_metrics.metrics_are_right(stack, judge, declared, as_reader))
                    checks.append(the_days_jobs_are_right(stack, judge))
                checks.append(groups_equal_their_copies(judge, url, declared))
    return int(not all(checks))


if __name__ == "__main__":
    sys.exit(main())
