"""A chain of shops with managers by town, and metrics whose values a test can set."""

from contextlib import contextmanager

import httpx

from tests.support.databases import scratch_database
from tests.support.stack import running_stack
from tests.support.toy_postgres import execute

SCHEMA = """
    CREATE TABLE orders (id serial PRIMARY KEY, org int, town text, total numeric, cost int, at timestamptz);
    CREATE TABLE notes (id serial PRIMARY KEY, org int, body text)
"""
FILE = """
sources:
  tills:
    kind: postgres
    url: URL
    tables: {orders: {tenant: org}, notes: {tenant: org, hidden: [HIDDEN]}}
groups:
  manager:
    sources: {tills: {orders: {match: {town: town}, hidden: [cost]}}}
metrics:
  takings: {source: tills, table: orders, sum: total, time: at, unit: GBP, by: {town: town}}
  average_order: {source: tills, table: orders, average: total, time: at}
  costs: {source: tills, table: orders, sum: cost, where: "town <> 'zzquery'"}
tenants:
  acme:
    name: Acme
    sources: {tills: 1}
    members:
      admin@acme.example: admin
      ann@acme.example: member
      ely@acme.example: {role: member, group: manager, attributes: {town: Ely}}
      hull@acme.example: {role: admin, group: manager, attributes: {town: Hull}}
  birch: {name: Birch, sources: {tills: 2}, members: {admin@birch.example: admin}}
"""


@contextmanager
def shops(home, postgres_url, redis_url, *arguments, **settings):
    """A stack of its own, since groups are declared for all tenants."""

    def sell(*orders):
        """Replaces Acme's orders. Each is a town, a total and, if it wasn't today, how many days ago."""
        rows = [
            f"(1, '{town}', {total}, 1, now() - interval '{sum(days)} days')" for town, total, *days in orders
        ]
        rows.append("(2, 'Ely', 987654, 1, now())")
        execute(
            url,
            f"DELETE FROM orders; INSERT INTO orders (org, town, total, cost, at) VALUES {', '.join(rows)}",
        )

    def put(name, **fields):
        stack.host.put(f"tenants/acme/members/{name}@acme.example", json=fields).raise_for_status()
        return stack.client("acme", f"{name}@acme.example")

    with (
        scratch_database(postgres_url) as url,
        running_stack(home, postgres_url, redis_url, *arguments, **settings) as stack,
    ):
        execute(url, SCHEMA)
        stack.source_url, stack.sell, stack.put = url, sell, put
        stack.declare = lambda hidden="": stack.apply(FILE.replace("URL", url).replace("HIDDEN", hidden))
        stack.declare()
        stack.key = stack.descant("key", "--name", "host").stdout.strip()
        headers = {"Authorization": f"Bearer {stack.key}"}
        stack.host = httpx.Client(base_url=f"{stack.url}/api/v1/host/", headers=headers, timeout=60)
        yield stack
        assert "Traceback" not in stack.logs()
