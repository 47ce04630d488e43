"""Nordwind's metrics by plain SQL, which knows no policy and shares nothing with their definitions."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

import psycopg
import yaml

from tests.support import fieldhand, fieldhand_groups

#: Takes a body for `metrics/query`, and gives the rows.
Ask = Callable[[dict[str, Any]], list[list[Any]]]
SPANS = [("2026-03-01", "2026-04-01"), ("2026-10-25", "2026-12-29")]


def declared() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in ("descant.yaml", "groups.yaml", "metrics.yaml"):
        found |= yaml.safe_load((fieldhand.FOLDER / name).read_text())
    found["tenants"]["nordwind"]["members"] = fieldhand_groups.members_entry()
    return found


def _within(column: str, *, is_utc: bool = False) -> str:
    day = f"({column} AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin')::date" if is_utc else column
    return f"{day} >= %(start)s AND {day} < %(end)s"


_SEEN = """
    WITH c AS (
        SELECT customers.*, (SELECT name FROM regions WHERE id = region_id) AS region,
            (ARRAY['residential', 'commercial'])[kind + 1] AS customer_kind,
            (SELECT name FROM countries WHERE code = country_code) AS country
        FROM customers WHERE account_id = %(account)s AND deleted_at IS NULL
            AND (%(everywhere)s OR region_id = %(region)s)
    ), j AS (
        SELECT jobs.*, (SELECT name FROM regions WHERE id = jobs.region_id) AS region, c.customer_kind,
            (SELECT name FROM job_types WHERE id = job_type_id) AS job_type,
            (ARRAY['customer', 'weather', 'no technician', 'duplicate'])[cancel_reason + 1] AS reason
        FROM jobs LEFT JOIN c ON c.id = customer_id
        WHERE jobs.account_id = %(account)s AND jobs.deleted_at IS NULL
            AND (%(everywhere)s OR jobs.region_id = %(region)s)
    ), i AS (
        SELECT invoices.*, c.region, c.customer_kind FROM invoices LEFT JOIN c ON c.id = customer_id
        WHERE invoices.account_id = %(account)s AND invoices.deleted_at IS NULL
            AND (%(everywhere)s OR c.id IS NOT NULL)
    ), a AS (
        SELECT agreements.*, c.region, p.name AS plan,
            CASE p.billing_interval WHEN 0 THEN 1 WHEN 1 THEN 3 ELSE 12 END AS months
        FROM agreements JOIN c ON c.id = customer_id JOIN service_plans p ON p.id = service_plan_id
        WHERE agreements.deleted_at IS NULL
    ), running AS (
        SELECT * FROM a
        WHERE status NOT IN (0, 3) AND daterange(started_on, cancelled_on) @> (%(end)s::date - 1)
    )
"""
_RATE = "(SELECT eur_per_unit FROM exchange_rates x WHERE x.currency = {}.currency AND month = date_trunc('month', {}))"
#: By metric: its value, and the rows that it is taken over.
_AGGREGATES = {
    "revenue": (
        f"sum(subtotal_cents * {_RATE.format('i', 'issued_on')}) / 100",
        f"i WHERE status IN (1, 2) AND {_within('issued_on')}",
    ),
    "jobs_completed": ("count(*)", f"j WHERE status = 4 AND {_within('completed_at', is_utc=True)}"),
    "jobs_cancelled": ("count(*)", f"j WHERE status = 3 AND {_within('scheduled_at', is_utc=True)}"),
    "new_customers": ("count(*)", f"c WHERE {_within('created_at', is_utc=True)}"),
    "average_rating": (
        "avg(rating)",
        f"reviews JOIN j ON j.id = job_id WHERE {_within('completed_at', is_utc=True)}",
    ),
    "mrr": (
        f"sum(price_cents * (1 - discount_pct / 100.0) / months * {_RATE.format('running', '%(end)s::date - 1')}) / 100",
        "running",
    ),
    "agreements_cancelled": ("count(*)", f"a WHERE {_within('cancelled_on')}"),
    "agreements_at_start": (
        "count(*)",
        "a WHERE status > 0 AND daterange(started_on, cancelled_on, '[]') @> %(start)s::date",
    ),
    "active_customers": (
        "count(*)",
        "c WHERE id IN (SELECT customer_id FROM running) OR id IN (SELECT customer_id FROM j WHERE status = 4 "
        "AND %(end)s::date - 1 - (completed_at AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin')::date "
        "BETWEEN 0 AND 90)",
    ),
}
_RATIOS = {
    "revenue_per_job": (1, "revenue", "jobs_completed"),
    "churn": (100, "agreements_cancelled", "agreements_at_start"),
}
NAMES = {*_AGGREGATES, *_RATIOS}


def _values(connection: Any, metric: str, by: str | None, given: dict[str, Any]) -> dict[Any, Decimal]:
    if metric in _RATIOS:
        factor, *parts = _RATIOS[metric]
        above, below = (_values(connection, each, by, given) for each in parts)
        return {key: Decimal(factor) * above.get(key, 0) / each for key, each in below.items() if each}
    value, rows = _AGGREGATES[metric]
    return dict(
        connection.execute(f"{_SEEN} SELECT {by or 'NULL::text'}, {value} FROM {rows} GROUP BY 1", given)
    )


def differences(url: str, group: str, ask: Ask, dimensions: dict[str, list[str]]) -> tuple[int, list[str]]:
    """Asks for each metric in each span, whole and by each dimension. Gives how many were asked, and the wrong."""
    given = {
        "account": fieldhand.account(1),
        "region": fieldhand_groups.SOUTH,
        "everywhere": group == "owner",
    }
    cases = [(name, by, span) for name, each in dimensions.items() for by in (None, *each) for span in SPANS]
    wrong = []
    with psycopg.connect(url, options="-c jit=off") as connection:
        for name, by, (start, end) in cases:
            body = {"metrics": [name], "by": [by] if by else [], "start": start, "end": end}
            got = _rounded({row[0] if by else None: row[-1] for row in ask(body)})
            span = {"start": date.fromisoformat(start), "end": date.fromisoformat(end)}
            if got != (wanted := _rounded(_values(connection, name, by, given | span))):
                wrong.append(f"{body}: {got}, but plain SQL gives {wanted}")
    return len(cases), wrong


def _rounded(values: dict[Any, Any]) -> dict[Any, Decimal]:
    return {key: round(Decimal(each), 8) for key, each in values.items() if each and Decimal(each)}
