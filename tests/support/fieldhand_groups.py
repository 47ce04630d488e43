"""What the members of Fieldhand's groups may read in Nordwind, by SQL that knows no policy."""

from collections.abc import Callable
from typing import Any

import psycopg

from tests.support.fieldhand import account

SOUTH, NORTH_TECHNICIAN = 11, 10
#: By group.
MEMBERS: dict[str, dict[str, Any]] = {
    "owner": {},
    "manager": {"regions": [SOUTH]},
    "technician": {"technician": NORTH_TECHNICIAN},
}
THE_DAYS_JOBS = """
    SELECT number, to_char(scheduled_at, 'HH24:MI') FROM jobs
    WHERE scheduled_at::date = '2026-12-29' ORDER BY scheduled_at, id
"""
_IN_BERLIN = "(scheduled_at AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin')"

_LIVE = f"account_id = '{account(1)}' AND deleted_at IS NULL"
_ASSIGNED = f"SELECT job_id FROM job_assignments WHERE technician_id = {NORTH_TECHNICIAN}"
_OWN_JOBS = f"SELECT id FROM jobs WHERE {_LIVE} AND id IN ({_ASSIGNED})"
_VISITED = f"SELECT id FROM customers WHERE {_LIVE} AND id IN (SELECT customer_id FROM jobs WHERE id IN ({_OWN_JOBS}))"
_OWN_ASSIGNMENTS = (
    f"SELECT id FROM job_assignments WHERE technician_id = {NORTH_TECHNICIAN} AND job_id IN ({_OWN_JOBS})"
)
_CUSTOMERS = f"SELECT id FROM customers WHERE {_LIVE} AND region_id = {SOUTH}"
_JOBS = f"SELECT id FROM jobs WHERE {_LIVE} AND region_id = {SOUTH}"
_INVOICES = f"SELECT id FROM invoices WHERE {_LIVE} AND customer_id IN ({_CUSTOMERS})"


def _below(table: str, column: str, parents: str, more: str = "") -> str:
    return f"SELECT id FROM {table} WHERE {column} IN ({parents}) {more}"


def _with_all_below(customers: str, jobs: str, invoices: str) -> dict[str, str]:
    sites = _below("sites", "customer_id", customers, "AND deleted_at IS NULL")
    assignments, payments = (
        _below("job_assignments", "job_id", jobs),
        _below("payments", "invoice_id", invoices),
    )
    return {
        "customers": customers,
        "contacts": _below("contacts", "customer_id", customers),
        "sites": sites,
        "equipment": _below("equipment", "site_id", sites),
        "agreements": _below("agreements", "customer_id", customers, "AND deleted_at IS NULL"),
        "jobs": jobs,
        "job_assignments": assignments,
        "job_line_items": _below("job_line_items", "job_id", jobs),
        "time_entries": _below("time_entries", "job_assignment_id", assignments),
        "reviews": _below("reviews", "job_id", jobs),
        "invoices": invoices,
        "invoice_lines": _below("invoice_lines", "invoice_id", invoices),
        "payments": payments,
        "refunds": _below("refunds", "payment_id", payments),
        "notes": _below("notes", "notable_id", jobs, "AND notable_type = 'Job' UNION ")
        + _below("notes", "notable_id", customers, "AND notable_type = 'Customer'"),
    }


#: The ids that the whole account sees of the tables that the manager's group narrows.
NORDWIND = _with_all_below(
    *(f"SELECT id FROM {table} WHERE {_LIVE}" for table in ("customers", "jobs", "invoices"))
)
#: The ids of every table that the group narrows. The technician has no other table.
NARROWED = {
    "owner": {},
    "manager": _with_all_below(_CUSTOMERS, _JOBS, _INVOICES),
    "technician": {
        "jobs": _OWN_JOBS,
        "job_assignments": _OWN_ASSIGNMENTS,
        "customers": _VISITED,
        "sites": _below("sites", "customer_id", _VISITED, "AND deleted_at IS NULL"),
        "time_entries": _below("time_entries", "job_assignment_id", _OWN_ASSIGNMENTS),
        "job_types": f"SELECT id FROM job_types WHERE account_id IS NULL OR account_id = '{account(1)}'",
    },
}

#: Gives a query's columns and rows as one member, or None if it is refused.
Ask = Callable[[str], tuple[list[str], list[list[Any]]] | None]


def members_entry() -> dict[str, Any]:
    """For descant.yaml. Only an admin may send a query to the API, and a group confines an admin too."""
    return {
        f"{group}@acct1.example": {"role": "admin", "group": group, "attributes": attributes}
        for group, attributes in MEMBERS.items()
    }


def the_days_jobs(url: str) -> list[list[str]]:
    query = THE_DAYS_JOBS.replace("scheduled_at", _IN_BERLIN).replace(
        "WHERE", f"WHERE id IN ({_OWN_JOBS}) AND"
    )
    with psycopg.connect(url) as connection:
        return [list(row) for row in connection.execute(query)]


def offences(url: str, group: str, ask: Ask, ask_without_a_group: Ask, absent: set[str]) -> list[str]:
    """Tries every table and view of the database. The group should lack those that are `absent`."""
    found = []
    with psycopg.connect(url) as connection:
        names = "SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind ~ '[rpvm]'"
        for [table] in connection.execute(names).fetchall():
            by_hand, answer = NARROWED[group].get(table), ask(f"SELECT * FROM {table} LIMIT 1")
            if by_hand:
                digest = "SELECT count(*), md5(string_agg(id::text, ',' ORDER BY id)) FROM {} t"
                expected = [list(row) for row in connection.execute(digest.format(f"({by_hand})"))]
                if (ask(digest.format(table)) or [None, None])[1] != expected:
                    found.append(f"{table} has other rows than its {expected[0][0]}")
            elif group == "technician" or table in absent:
                found += [f"{table} is readable"] if answer else []
            elif ask(count := f"SELECT count(*) FROM {table}") != ask_without_a_group(count):
                found.append(f"{table} is not as the tenant sees it")
            if group == "technician" and answer:
                found += [f"{table}.{name} is a price" for name in answer[0] if name.endswith("_cents")]
    return found
