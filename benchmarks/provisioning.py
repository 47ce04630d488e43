"""2,000 tenants and 10,000 members through the host API, and then again unchanged. `--singly` sends a request for each."""

import sys
import time
from typing import Any

import httpx

from tests.support.throwaway import leads_company, throwaway_stack

TENANTS, MEMBERS_EACH, TENANTS_PER_REQUEST = 2000, 5, 500


def account(number: int) -> dict[str, Any]:
    members = {
        f"user{each}@org{number}.example": {
            "role": "member" if each else "admin",
            "group": "agent" if each else None,
            "attributes": {"lead": each},
        }
        for each in range(MEMBERS_EACH)
    }
    return {
        "name": f"Org {number}",
        "timezone": "Europe/Paris",
        "sources": {"pms": number},
        "members": members,
    }


def in_bulk(host: httpx.Client, accounts: dict[str, Any]) -> None:
    items = list(accounts.items())
    for start in range(0, len(items), TENANTS_PER_REQUEST):
        some = dict(items[start : start + TENANTS_PER_REQUEST])
        host.patch("tenants", json={"tenants": some}).raise_for_status()


def singly(host: httpx.Client, accounts: dict[str, Any]) -> None:
    for slug, tenant in accounts.items():
        host.put(f"tenants/{slug}", json=tenant | {"members": None}).raise_for_status()
        for email, member in tenant["members"].items():
            host.put(f"tenants/{slug}/members/{email}", json=member).raise_for_status()


def main() -> None:
    accounts = {f"org-{number}": account(number) for number in range(1, TENANTS + 1)}
    send = singly if "--singly" in sys.argv else in_bulk
    with throwaway_stack(processes=("web",)) as (stack, urls):
        leads_company(stack, urls["postgres"])
        stack.apply("groups: {agent: {sources: {pms: {leads: {match: {id: lead}}}}}}")
        headers = {"Authorization": f"Bearer {stack.descant('key', '--name', 'host').stdout.strip()}"}
        with httpx.Client(base_url=f"{stack.url}/api/v1/host/", headers=headers, timeout=120) as host:
            for label in ("New", "Unchanged"):
                started = time.perf_counter()
                send(host, accounts)
                seconds = time.perf_counter() - started
                [(tenants, members)] = stack.sql(
                    "SELECT count(DISTINCT tenant_id), count(*) FROM tenants_member WHERE email LIKE 'user%%'"
                )
                print(f"{label}: {seconds:.1f} s, with {tenants:,} tenants and {members:,} members stored")


if __name__ == "__main__":
    main()
