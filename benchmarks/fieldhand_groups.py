"""Applies Fieldhand's groups at full size, and judges by plain SQL what their members can read through the API.

The folder holds Fieldhand's schema.sql and a generate.sql for 2,000 accounts.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import yaml

from tests.support import fieldhand, fieldhand_groups
from tests.support.databases import new_database
from tests.support.throwaway import throwaway_stack


def asking(client: Any) -> fieldhand_groups.Ask:
    def ask(query: str) -> tuple[list[str], list[list[Any]]] | None:
        reply = client.query("fieldhand", query)
        if reply.status_code == 422:
            return None
        answer = reply.raise_for_status().json()
        return answer["columns"], answer["rows"]

    return ask


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    declared: dict[str, Any] = {}
    for name in ("descant.yaml", "groups.yaml"):
        declared |= yaml.safe_load((fieldhand.FOLDER / name).read_text())
    declared["tenants"]["nordwind"]["members"] |= fieldhand_groups.members_entry() | {
        "all@acct1.example": "admin"
    }
    with throwaway_stack() as (stack, urls):
        fieldhand.load(url := new_database(urls["postgres"], "fieldhand"), folder)
        (file := stack.home / "groups.yaml").write_text(yaml.safe_dump(declared))
        print(stack.descant("apply", file, env={"FIELDHAND_URL": url}).stdout)
        asks = {
            name: asking(stack.client("nordwind", f"{name}@acct1.example"))
            for name in (*fieldhand_groups.MEMBERS, "all")
        }
        offences = []
        for group in fieldhand_groups.MEMBERS:
            absent = {"events"} if group == "manager" else set()
            found = fieldhand_groups.offences(url, group, asks[group], asks["all"], absent)
            print(f"The {group}'s offences: {found or 'none'}")
            offences += found
        _, jobs = asks["technician"](fieldhand_groups.THE_DAYS_JOBS) or ([], [])
        print(
            f"The North technician has {len(jobs)} jobs on 29 December: {', '.join(map(' at '.join, jobs))}"
        )
        doctor = stack.descant("doctor", check=False)
        if doctor.returncode:
            offences.append("doctor")
        print(f"doctor: exit code {doctor.returncode}", doctor.stdout if doctor.returncode else "")
        return int(bool(offences) or len(jobs) != 17 or jobs != fieldhand_groups.the_days_jobs(url))


if __name__ == "__main__":
    sys.exit(main())
