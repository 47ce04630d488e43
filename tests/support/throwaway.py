"""Real web and worker processes on throwaway servers, with a scripted model."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from config.home import descant_home
from config.ops.processes.embedded import attached
from tests.support.databases import new_database
from tests.support.stack import running_stack


@contextmanager
def throwaway_stack(*stores: str, **settings: Any) -> Iterator[tuple[Any, dict[str, str]]]:
    """Yields the stack and its servers' URLs."""
    os.environ.setdefault("DESCANT_RUNTIME", str(descant_home() / "runtime"))
    with (
        tempfile.TemporaryDirectory() as home,
        attached(Path(home), "postgres", "redis", *stores) as urls,
        running_stack(Path(home), urls["postgres"], urls["redis"], **settings) as stack,
    ):
        yield stack, urls


@contextmanager
def leads_apart(stack: Any, tenants: int = 1) -> Iterator[None]:
    """`leads_company` on a server of its own, which stays up while Descant's restarts."""
    with tempfile.TemporaryDirectory() as home, attached(Path(home), "postgres") as urls:
        leads_company(stack, urls["postgres"], tenants)
        yield


def leads_company(stack: Any, postgres_url: str, tenants: int = 1) -> str:
    """Tenants `t0`, `t1` and so on, with 500 leads each in the source `pms`. Returns its URL."""
    with psycopg.connect(url := new_database(postgres_url, "pms")) as database:
        database.execute("CREATE TABLE leads (id int PRIMARY KEY, org int)")
        database.execute(
            "INSERT INTO leads SELECT g, g %% %s FROM generate_series(1, %s) g", [tenants, 500 * tenants]
        )
    source = {"kind": "postgres", "url": url, "tables": {"leads": {"tenant": "org"}}}
    each = {
        f"t{n}": {
            "name": "T",
            "sources": {"pms": n},
            "members": {f"admin@t{n}.example": "admin"},
            "integrations": {"email": {"from": "bot@t.example"}},
        }
        for n in range(tenants)
    }
    stack.apply(json.dumps({"sources": {"pms": source}, "tenants": each}))
    return url
