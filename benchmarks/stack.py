"""Real web and worker processes on throwaway servers, with a scripted model, for the benchmarks."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from config.home import descant_home
from config.ops.embedded import attached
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
