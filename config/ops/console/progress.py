"""Shows what a long command is doing, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from workspace.common.text import printable

#: Without a terminal, a line is printed this often.
LINE_SECONDS = 3


@contextmanager
def showing_steps(title: str) -> Iterator[Callable[[str], None]]:
    console = Console(stderr=True)
    if console.is_terminal:
        with console.status(Text(printable(title))) as status:
            yield lambda step: status.update(Text(printable(f"{title}: {step}")))
        return
    printed_at = time.monotonic()

    def show(step: str) -> None:
        nonlocal printed_at
        if time.monotonic() - printed_at >= LINE_SECONDS:
            printed_at = time.monotonic()
            print(printable(f"{title}: {step} …"), file=sys.stderr)

    yield show
