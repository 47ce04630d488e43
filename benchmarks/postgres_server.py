"""A throwaway PostgreSQL server for the benchmarks."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from config.home import descant_home
from config.ops.processes.embedded import attached
from tests.support.toy_postgres import execute


@contextmanager
def throwaway_server() -> Iterator[str]:
    os.environ.setdefault("DESCANT_RUNTIME", str(descant_home() / "runtime"))
    with tempfile.TemporaryDirectory() as home, attached(Path(home), "postgres") as urls:
        yield urls["postgres"]


def new_database(server_url: str, name: str) -> str:
    execute(server_url, f"CREATE DATABASE {name}")
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()
