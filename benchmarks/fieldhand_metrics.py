"""Asks for Fieldhand's metrics at full size through the API, and checks them against the known values and plain SQL.

The folder holds Fieldhand's schema.sql and a generate.sql for 2,000 accounts.
"""

import argparse
import sys
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from tests.support import fieldhand, fieldhand_metrics
from tests.support.databases import new_database
from tests.support.throwaway import throwaway_stack

FEBRUARY = {"start": "2026-02-01", "end": "2026-03-01"}
MARCH = {"start": "2026-03-01", "end": "2026-04-01"}
NOVEMBER = {"start": "2026-11-01", "end": "2026-12-01"}
ON_28_DECEMBER = {"end": "2026-12-29"}
KNOWN = [
    ("revenue", FEBRUARY, "306425.59"),
    ("revenue", MARCH, "218231.85"),
    ("revenue", {"start": "2026-12-21", "end": "2026-12-28"}, "65957.48"),
    ("mrr", ON_28_DECEMBER, "30266.92"),
    ("agreements_cancelled", NOVEMBER, "12"),
    ("agreements_at_start", NOVEMBER, "471"),
    ("churn", NOVEMBER, "2.55"),
    ("active_customers", ON_28_DECEMBER, "832"),
    ("jobs_completed", MARCH, "461"),
    ("jobs_completed", {"start": "2026-05-01", "end": "2026-06-01"}, "751"),
    ("invoiced", MARCH, "218231.85"),
    ("plain_jobs_completed", MARCH, "461"),
]
#: The shortest way to write them, with no synonyms and few dimensions.
PLAIN = """
invoiced:
  description: Sent or paid invoices, before tax.
  source: fieldhand
  query: >-
    SELECT i.issued_on, i.subtotal_cents * x.eur_per_unit / 100 AS euros, r.name AS region
    FROM invoices i JOIN exchange_rates x ON x.currency = i.currency AND x.month = date_trunc('month', i.issued_on)
    LEFT JOIN customers c ON c.id = i.customer_id LEFT JOIN regions r ON r.id = c.region_id
    WHERE i.status IN (1, 2)
  sum: euros
  time: issued_on
  unit: EUR
  by: {region: region}
plain_jobs_completed:
  source: fieldhand
  table: jobs
  count: "*"
  where: status = 4
  time: completed_at
  by: {region: region_id.name, customer_kind: customer_id.kind}
invoiced_per_job: {formula: invoiced / plain_jobs_completed}
"""
#: In each, South must come first.
CHANGES: list[dict[str, Any]] = [
    {"metric": "revenue"},
    {"metric": "revenue", "by": ["region"]},
    {"metric": "invoiced"},
    {"metric": "plain_jobs_completed"},
    {"metric": "jobs_cancelled"},
]


def rows(client: Any, body: dict[str, Any]) -> list[list[Any]]:
    found: list[list[Any]] = client.http.post("metrics/query", json=body).raise_for_status().json()["rows"]
    return found


def known_values(owner: Any) -> Iterator[tuple[bool, str]]:
    for metric, dates, wanted in KNOWN:
        [[value]] = rows(owner, {"metrics": [metric], **dates})
        got = Decimal(value).quantize(Decimal(wanted))
        yield (
            got == Decimal(wanted),
            f"{metric}, {dates.get('start', '')}..{dates['end']}: {got} (known: {wanted})",
        )


def against_plain_sql(url: str, group: str, client: Any) -> Iterator[tuple[bool, str]]:
    listed = {each["name"]: each["dimensions"] for each in client.http.get("metrics").json()["results"]}
    dimensions = {name: listed[name] for name in sorted(fieldhand_metrics.NAMES)}
    asked, wrong = fieldhand_metrics.differences(url, group, partial(rows, client), dimensions)
    yield not wrong, f"The {group}: {asked - len(wrong)} of {asked} requests equal plain SQL"
    yield from ((False, each) for each in wrong)


def explanations(owner: Any) -> Iterator[tuple[bool, str]]:
    for asked in CHANGES:
        reply = owner.http.post("metrics/explain", json=asked | MARCH | {"against": FEBRUARY})
        drivers = reply.raise_for_status().json()["drivers"]
        named = "; ".join(f"{each['by']} {each['share']:.0%}" for each in drivers) or "nothing"
        first = drivers[0]["by"] if drivers else {}
        # Cancellations have the planted reason too.
        is_right = first in ({"region": "South"}, {"region": "South", "reason": "no technician"})
        yield is_right, f"March against February, {asked}: {named}"


def declared() -> dict[str, Any]:
    found = fieldhand_metrics.declared()
    found["metrics"] |= yaml.safe_load(PLAIN)
    return found


def metrics_are_right(stack: Any, url: str, manifest: dict[str, Any], source_url: str) -> bool:
    """Judges on `url`, which has the source's rows in PostgreSQL."""
    (file := stack.home / "metrics.yaml").write_text(yaml.safe_dump(manifest, sort_keys=False))
    stack.descant("apply", file, env={"FIELDHAND_URL": source_url})
    owner, manager = (stack.client("nordwind", f"{name}@acct1.example") for name in ("owner", "manager"))
    checks = [
        *known_values(owner),
        *against_plain_sql(url, "owner", owner),
        *against_plain_sql(url, "manager", manager),
        *explanations(owner),
    ]
    for is_right, text in checks:
        print(f"{'ok' if is_right else 'WRONG':6}{text}")
    return all(is_right for is_right, _ in checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with throwaway_stack(processes=("web",)) as (stack, urls):
        fieldhand.load(url := new_database(urls["postgres"], "fieldhand"), folder)
        return int(not metrics_are_right(stack, url, declared(), url))


if __name__ == "__main__":
    sys.exit(main())
