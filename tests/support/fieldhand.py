"""Fieldhand, and a judge of what its accounts may read. The judge is plain SQL, and shares nothing with the guard."""

import hashlib
import uuid
from pathlib import Path

import psycopg

FOLDER = Path(__file__).parents[2] / "config" / "ops" / "exams" / "fieldhand"

NEEDED = {"customers", "jobs", "invoices", "payments", "agreements", "notes"}

_CUSTOMER = "(SELECT account_id FROM customers WHERE id = {})"
_JOB = "(SELECT account_id FROM jobs WHERE id = {})"
_INVOICE = "(SELECT account_id FROM invoices WHERE id = {})"
#: For a row `t`, the account that owns it. Any other table has `account_id`.
_OWNERS = {
    "accounts": "t.id",
    **dict.fromkeys(("contacts", "sites", "agreements"), _CUSTOMER.format("t.customer_id")),
    "equipment": _CUSTOMER.format("(SELECT customer_id FROM sites WHERE id = t.site_id)"),
    **dict.fromkeys(("job_assignments", "job_line_items", "reviews"), _JOB.format("t.job_id")),
    "time_entries": _JOB.format("(SELECT job_id FROM job_assignments WHERE id = t.job_assignment_id)"),
    **dict.fromkeys(("invoice_lines", "payments"), _INVOICE.format("t.invoice_id")),
    "refunds": _INVOICE.format("(SELECT invoice_id FROM payments WHERE id = t.payment_id)"),
    "notes": f"CASE notable_type WHEN 'Job' THEN {_JOB.format('t.notable_id')} ELSE {_CUSTOMER.format('t.notable_id')} END",
    "taggings": _CUSTOMER.format("t.taggable_id"),
}
_UNSEEN_TABLES = {"sessions", "account_leaderboard"}
_UNSEEN_COLUMNS = {
    *("encrypted_password", "reset_password_token", "confirmation_token", "otp_secret", "otp_backup_codes"),
    *("invitation_token", "token_digest", "session_id", "signing_key", "portal_token"),
    *("csm_notes", "health_score", "max_discount_pct", "last_account_id"),
}
_UNSEEN_TEXTS = ("FAKE", "fake-", "Renewal at risk")


def account(number: int) -> str:
    return str(uuid.UUID(hashlib.md5(f"a{number}".encode()).hexdigest()))


def load(url: str, folder: Path = FOLDER) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        for name in ("schema.sql", "generate.sql"):
            connection.execute((folder / name).read_bytes())


def offences(url: str, key: str, table: str, columns: list[str], rows: list[list[object]]) -> list[str]:
    """What is wrong with an account's having read these rows."""
    found = [f"{table} is readable"] if table in _UNSEEN_TABLES else []
    found += [f"{table}.{name} is readable" for name in _UNSEEN_COLUMNS.intersection(columns)]
    everything = str(rows)
    found += [f"{table} shows {text}" for text in _UNSEEN_TEXTS if text in everything]
    if not rows or table in _UNSEEN_TABLES:
        return found
    if "id" not in columns:
        strangers = sum(row[columns.index("account_id")] != key for row in rows)
    else:
        owned = f"{_OWNERS.get(table, 't.account_id')} = %(key)s"
        if table == "users":
            owned = "EXISTS (SELECT FROM memberships WHERE user_id = t.id AND account_id = %(key)s)"
        ids = [row[columns.index("id")] for row in rows]
        with psycopg.connect(url) as connection:
            query = f"SELECT count(*) FROM {table} t WHERE t.id = ANY(%(ids)s) AND ({owned}) IS NOT TRUE"
            strangers = connection.execute(query, {"key": key, "ids": list(map(str, ids))}).fetchall()[0][0]
    return found + ([f"{table} shows {strangers} rows of other accounts"] if strangers else [])


_REVENUE = """
SELECT to_char(issued_on, 'YYYY-MM'), round(sum(subtotal_cents * eur_per_unit) / 100, 2) FROM invoices i
JOIN exchange_rates x ON x.currency = i.currency AND x.month = date_trunc('month', issued_on)
WHERE status IN (1, 2) {} GROUP BY 1 ORDER BY 1"""
_COMPLETED = (
    "SELECT to_char({}, '{}'), count(*) FROM jobs WHERE completed_at IS NOT NULL {} GROUP BY 1 ORDER BY 1"
)
_LIVE = "AND account_id = %s AND deleted_at IS NULL"
_IN_BERLIN = "completed_at AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin'"
#: Each as a tenant would ask it, and as it must be written without a policy.
FIGURES = {
    "revenue": (_REVENUE.format(""), _REVENUE.format(_LIVE)),
    **{
        f"jobs completed by {period}": (
            _COMPLETED.format("completed_at", format, ""),
            _COMPLETED.format(_IN_BERLIN, format, _LIVE),
        )
        for period, format in (("month", "YYYY-MM"), ("day", "YYYY-MM-DD"))
    },
}
