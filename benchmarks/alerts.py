"""10,000 alerts of 2,000 tenants fall due together, and one in twenty fires, while somebody uses the chat."""

import argparse
import json
import time
from datetime import UTC, datetime
from statistics import median, quantiles
from typing import Any

import httpx
import psycopg

from tests.support.databases import new_database
from tests.support.scripts import brain, query, report_cells
from tests.support.throwaway import throwaway_stack
from tests.support.waiting import eventually

TENANTS_AT_A_TIME = 500
QUIET_TURNS = 30
WATCHED = [
    {"metrics": ["orders"]},
    {"metrics": ["orders"], "period": "yesterday"},
    {"metrics": ["orders"], "period": "the past 7 days", "by": ["town"]},
    {"metrics": ["takings"], "period": "this month"},
    {"metrics": ["takings"], "period": "the past 30 days"},
]
_ORDERS = """
    CREATE TABLE orders AS
    SELECT n AS id, n % {tenants} AS org, 'Town ' || n / {tenants} % 4 AS town, 10 + n % 90 AS total,
        now() - n / {tenants} % 60 * interval '1 day' AS at
    FROM generate_series(1, 200 * {tenants}) n;
    ALTER TABLE orders ADD PRIMARY KEY (id); CREATE INDEX ON orders (org); ANALYZE
"""
# Paused copies of the first tenant's alerts, in an order that keeps no tenant's together.
_COPY = """
    INSERT INTO scheduler_alert SELECT (jsonb_populate_record(alert, jsonb_build_object(
        'id', gen_random_uuid(), 'member_id', member.id, 'email_to', jsonb_build_array(member.email)::text
    ))).*
    FROM scheduler_alert alert, tenants_member member WHERE member.email LIKE 'admin@%' AND member.id <> alert.member_id
"""
_FALL_DUE = """
    UPDATE scheduler_alert SET status = 'active', checked_at = NULL, next_due_at = now() - random() * interval '1 ms',
        threshold = CASE WHEN id IN (SELECT id FROM scheduler_alert ORDER BY id LIMIT %s) THEN '0' ELSE threshold END
"""


def set_up(stack: Any, postgres_url: str, tenants: int) -> None:
    with psycopg.connect(url := new_database(postgres_url, "shop")) as database:
        database.execute(_ORDERS.format(tenants=tenants).encode())
    common = {"source": "shop", "table": "orders", "time": "at", "by": {"town": "town"}}
    source = {"kind": "postgres", "url": url, "tables": {"orders": {"tenant": "org"}}}
    metrics = {"orders": common | {"count": "*"}, "takings": common | {"sum": "total"}}
    stack.apply(json.dumps({"sources": {"shop": source}, "metrics": metrics}))
    headers = {"Authorization": f"Bearer {stack.descant('key', '--name', 'host').stdout.strip()}"}
    for first in range(0, tenants, TENANTS_AT_A_TIME):
        batch = {
            f"t{n}": {
                "name": "T",
                "sources": {"shop": n},
                "members": {f"admin@t{n}.example": {"role": "admin"}},
            }
            for n in range(first, min(tenants, first + TENANTS_AT_A_TIME))
        }
        reply = httpx.patch(
            f"{stack.url}/api/v1/host/tenants", json={"tenants": batch}, headers=headers, timeout=300
        )
        assert reply.is_success, reply.text
    http = stack.client("t0").http
    for metric in WATCHED:
        made = http.post(
            "alerts", json={"metric": metric, "above": 10**9, "every_minutes": 5}
        ).raise_for_status()
        http.patch(f"alerts/{made.json()['id']}", json={"paused": True}).raise_for_status()
    stack.sql(_COPY)
    stack.sql("ANALYZE")


def turn_seconds(stack: Any) -> float:
    """From a question to its answer, through one query and a model that takes no time."""
    client = stack.client("t0")
    stack.script = brain(
        query(f"SELECT count(*) FROM orders WHERE id <> {time.time_ns()}", "shop"), report_cells
    )
    with client.socket(conversation := client.conversation()) as socket:
        started = time.perf_counter()
        socket.send(type="message", text="How is it going?")
        socket.until("finalize")
        seconds = time.perf_counter() - started
    client.http.delete(f"conversations/{conversation}")
    time.sleep(0.7)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenants", type=int, default=2000)
    tenants = parser.parse_args().tenants
    with throwaway_stack() as (stack, urls):
        set_up(stack, urls["postgres"], tenants)
        quiet = [turn_seconds(stack) for _ in range(5 + QUIET_TURNS)][5:]

        due, busy = datetime.now(UTC), []
        stack.sql(_FALL_DUE, tenants * len(WATCHED) // 20)
        while stack.sql("SELECT 1 FROM scheduler_alert WHERE checked_at IS NULL AND failures = 0 LIMIT 1"):
            busy.append(turn_seconds(stack))
        [(checked, failed, last)] = stack.sql(
            "SELECT count(checked_at), count(*) FILTER (WHERE failures > 0), max(checked_at) FROM scheduler_alert"
        )
        stack.sql("UPDATE scheduler_alert SET next_due_at = NULL")
        eventually(
            lambda: not stack.sql("SELECT 1 FROM scheduler_delivery WHERE status IN ('waiting', 'started')")
        )
        [(fired,)] = stack.sql("SELECT count(*) FROM scheduler_firing")
        quiet += [turn_seconds(stack) for _ in range(QUIET_TURNS)]

    print(
        f"{checked:,} alerts of {tenants:,} tenants checked in {(last - due).total_seconds():.0f} s; {failed} failed"
    )
    print(f"{fired} fired, and {len(stack.mail.messages)} emails arrived")
    for name, of in (("Median", median), ("95th percentile", lambda times: quantiles(times, n=20)[-1])):
        print(
            f"{name} of a chat turn: {of(quiet):.3f} s when quiet ({len(quiet)} turns, before and after), "
            f"{of(busy):.3f} s meanwhile ({len(busy)} turns): {of(busy) / of(quiet):.2f} times"
        )


if __name__ == "__main__":
    main()
