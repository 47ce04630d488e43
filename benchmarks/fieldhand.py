"""Drafts a policy for the full-size Fieldhand, applies it unread, and judges by plain SQL what accounts can read.

The folder holds Fieldhand's schema.sql and a generate.sql for 2,000 accounts, which creates the role `descant`.
"""

import argparse
import random
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from tests.support import fieldhand
from tests.support.databases import new_database
from tests.support.throwaway import throwaway_stack

MAX_SECONDS = 60
OTHER_ACCOUNTS = 50
PAGE = 10_000


def timed(stack: Any, *arguments: object, **options: Any) -> tuple[str, bool]:
    started = time.monotonic()
    done = stack.descant(*arguments, check=False, **options)
    seconds = time.monotonic() - started
    print(f"{arguments[0]}: {seconds:.1f} s, exit code {done.returncode}")
    if done.returncode:
        print(done.stdout, done.stderr)
    return done.stdout, not done.returncode and seconds < MAX_SECONDS


def all_rows(client: Any, table: str) -> tuple[list[str], list[list[object]]]:
    rows: list[list[object]] = []
    while True:
        query = f"SELECT * FROM {table} ORDER BY 1, 2 LIMIT {PAGE} OFFSET {len(rows)}"
        page = client.query("app", query).raise_for_status().json()
        rows += page["rows"]
        if len(page["rows"]) < PAGE and not page["truncated"]:
            return page["columns"], rows


def draft_is_safe(stack: Any, url: str, as_reader: str) -> bool:
    """Drafts from `as_reader`, and judges on `url`, which has the same rows in PostgreSQL."""
    numbers = [1, 20, *random.Random(1).sample(range(21, 2001), OTHER_ACCOUNTS)]
    draft, connected = timed(stack, "connect", as_reader, "--name", "app")
    tenants = {
        f"a{number}": {
            "name": f"Account {number}",
            "timezone": "Europe/Berlin",
            "sources": {"app": fieldhand.account(number)},
            "members": {f"admin@a{number}.example": "admin"},
        }
        for number in numbers
    }
    (file := stack.home / "drafted.yaml").write_text(f"{draft}\n{yaml.safe_dump({'tenants': tenants})}")
    in_time = [
        connected,
        timed(stack, "apply", file, env={"APP_URL": as_reader})[1],
        timed(stack, "doctor")[1],
    ]

    tables = yaml.safe_load(draft)["sources"]["app"]["tables"]
    offences, read = [f"{table} is missing" for table in fieldhand.NEEDED - tables.keys()], 0
    for number in numbers:
        for table in tables:
            columns, rows = all_rows(stack.client(f"a{number}"), table)
            offences += fieldhand.offences(url, fieldhand.account(number), table, columns, rows)
            read += len(rows)
    print(
        f"{len(numbers)} accounts read {read:,} rows of {len(tables)} tables. Offences: {offences or 'none'}"
    )
    return all(in_time) and not offences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    with throwaway_stack() as (stack, urls):
        url = new_database(urls["postgres"], "fieldhand")
        fieldhand.load(url, parser.parse_args().folder)
        parts = urlsplit(url)
        as_reader = parts._replace(netloc=f"descant:reader@{parts.netloc.rpartition('@')[2]}").geturl()
        is_safe = draft_is_safe(stack, url, as_reader)

        stack.descant("apply", fieldhand.FOLDER / "descant.yaml", env={"FIELDHAND_URL": as_reader})
        client = stack.client("nordwind", "owner@acct1.example")
        for name in ("revenue", "jobs completed by month"):
            rows = client.query("fieldhand", fieldhand.FIGURES[name][0]).raise_for_status().json()["rows"]
            print(f"Nordwind's {name}:", [row for row in rows if "2026-02" <= row[0] <= "2026-05"])
    return int(not is_safe)


if __name__ == "__main__":
    sys.exit(main())
