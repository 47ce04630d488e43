"""Fieldhand in MySQL. Its rows are copied from the one in PostgreSQL, so plain SQL on that one stays the judge."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

import yaml

from datasources.stores.errors import Refused
from tests.support import fieldhand, fieldhand_groups
from tests.support.mysql_ports import Part, copy_tables, translated
from tests.support.mysql_servers import run, scratch_database
from tests.support.toy_mysql import difference_from, oracle_at
from tests.support.toy_sql import ask

ZONE = "Europe/Berlin"
_VIEWS = """
CREATE VIEW open_invoices AS
  SELECT id, account_id, customer_id, number, currency, total_cents, due_on FROM invoices
  WHERE status = 1 AND deleted_at IS NULL;
CREATE VIEW account_leaderboard AS
  SELECT account_id, count(*) AS jobs, rank() OVER (ORDER BY count(*) DESC) AS `rank`,
    sum(count(*)) OVER () AS platform_jobs
  FROM jobs GROUP BY account_id
"""
#: All that its metrics say differently in MySQL.
_PHRASES = {
    "date_trunc('month', i.issued_on)": "i.issued_on - INTERVAL day(i.issued_on) - 1 DAY",
    "(ARRAY[1, 3, 12])[p.billing_interval + 1]": "CASE p.billing_interval WHEN 0 THEN 1 WHEN 1 THEN 3 ELSE 12 END",
    "{period.end} - 91": "{period.end} - INTERVAL 91 DAY",
}
THE_DAYS_JOBS = """
    SELECT number, date_format(scheduled_at, '%H:%i') FROM jobs
    WHERE date(scheduled_at) = '2026-12-29' ORDER BY scheduled_at, id
"""

_NORDWIND = f"'{fieldhand.account(1)}'"
_OWN = f"account_id = {_NORDWIND}"
#: Beside those of `fieldhand_groups.NORDWIND`.
_OTHER_TABLES = {
    **dict.fromkeys(("memberships", "regions", "price_book_items", "service_plans", "tags", "events"), _OWN),
    **dict.fromkeys(("countries", "exchange_rates"), "true"),
    "accounts": f"id = {_NORDWIND}",
    "users": f"id IN (SELECT user_id FROM memberships WHERE {_OWN})",
    "technicians": f"{_OWN} AND deleted_at IS NULL",
    "job_types": f"{_OWN} OR account_id IS NULL",
    "taggings": f"tag_id IN (SELECT id FROM tags WHERE {_OWN})",
}
_ONLY = {"accounts": {"id", "name", "time_zone", "default_currency"}, "users": {"id", "name", "email"}}
_HIDDEN = {"invitation_token", "portal_token", "gate_code"}


def load(postgres_url: str, url: str) -> None:
    copy_tables(postgres_url, url, with_foreign_keys=True)
    run(url, _VIEWS)


def in_mysql(declared: dict[str, Any]) -> dict[str, Any]:
    """What `fieldhand_metrics.declared` gives, for a source in MySQL."""
    declared["sources"]["fieldhand"]["kind"] = "mysql"
    for metric in (each for each in declared["metrics"].values() if "query" in each):
        for phrase, replacement in _PHRASES.items():
            metric["query"] = metric["query"].replace(phrase, replacement)
    return declared


def _seen_by(group: str) -> dict[str, Part]:
    ids = fieldhand_groups.NARROWED[group]
    rows = {table: f"id IN ({each})" for table, each in (ids or fieldhand_groups.NORDWIND).items()}
    if group != "technician":
        rows |= {
            table: each for table, each in _OTHER_TABLES.items() if (group, table) != ("manager", "events")
        }
    hidden = _HIDDEN | ({"quoted_cents"} if group == "technician" else set())
    return {
        table: Part(where, _ONLY[table].__contains__ if table in _ONLY else lambda name: name not in hidden)
        for table, where in rows.items()
    }


@cache
def exam_queries() -> list[str]:
    items = yaml.safe_load((fieldhand.FOLDER / "exam.yaml").read_text())["items"]
    return [translated(item["gold"]) for item in items if isinstance(item.get("gold"), str)]


def differences(postgres_url: str, url: str, group: str, store: Any, counts: Counter[str]) -> Iterator[str]:
    """Holds each table, and the exam's queries, to a copy with only what the group's member in Nordwind sees."""
    key = fieldhand.account(1)
    with scratch_database(url) as copy, oracle_at(copy, url, ZONE) as oracle:
        seen = copy_tables(postgres_url, copy, _seen_by(group), ZONE)
        for table in sorted({name for [name] in run(url, "SHOW TABLES")} - set(seen)):
            try:
                ask(store, f"SELECT count(*) FROM {table}", key, zone=ZONE)
                yield f"{table} is readable"
            except Refused:
                counts["tables refused"] += 1
        for query in [*(f"SELECT * FROM {table}" for table in seen), *exam_queries()]:
            expected = oracle.answer(query)
            if isinstance(expected, str) and "error in your SQL syntax" in expected:
                counts["mistranslated"] += 1
                continue
            counts["failed" if isinstance(expected, str) else "answered"] += 1
            if found := difference_from(expected, store, oracle, query, key):
                yield f"{query}\n  {found}"
