"""A throwaway PostgreSQL server for the benchmarks."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from config.home import descant_home
from config.ops.processes.embedded import attached


@contextmanager
def throwaway_server() -> Iterator[str]:
    os.environ.setdefault("DESCANT_RUNTIME", str(descant_home() / "runtime"))
    with tempfile.TemporaryDirectory() as home, attached(Path(home), "postgres") as urls:
        yield urls["postgres"]
