"""Many items at once, with each mark on disk as soon as it is known."""

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError

from agents.evals.exam import candidates
from agents.evals.exam.marking import mark
from agents.evals.exam.report import Mark, Setup
from agents.evals.exam.schema import Item
from workspace.common.errors import Conflict, Problem
from workspace.common.text import digest
from workspace.runtime.stop import Stop

MAX_PARALLEL = 32
#: These say nothing of the model's answers, and would fail every later item too.
_FATAL = ("model_auth", "model_quota", "model_not_found", "model_unreachable", "model_overloaded")


class Sitting:
    def __init__(self, progress: TextIO, setup: Setup, items: Sequence[Item], fresh: bool) -> None:
        self._progress, self._setup, self._items = progress, setup, items
        self._id = digest(os.uname().nodename, Path(progress.name).resolve())[:12]
        progress.seek(0)
        header, *lines = progress.read().split("\n")
        self.marks: dict[str, Mark] = {}
        if header == setup.model_dump_json() and not fresh:
            self._resume(lines)
            progress.write("\n")  # A crash may have left half a line.
        else:
            progress.truncate(0)
            progress.write(setup.model_dump_json() + "\n")

    def sit(self, parallel: int, watch: Callable[[], None]) -> list[Mark]:
        """Calls `watch` after each mark, and at least once a second."""
        candidates.erase_leftovers(self._id)
        stop, pool = Stop(), ThreadPoolExecutor(parallel, "descant-exam")
        try:
            waiting = {
                pool.submit(mark, item, self._setup, self._id, stop)
                for item in self._items
                if item.id not in self.marks
            }
            while waiting:
                done, waiting = wait(waiting, 1, FIRST_COMPLETED)
                for future in done:
                    self._record(future.result())
                watch()
        finally:
            stop.set("the exam was stopped")
            pool.shutdown(cancel_futures=True)
        return [self.marks[item.id] for item in self._items]

    def _resume(self, lines: list[str]) -> None:
        digests = {item.id: item.digest for item in self._items}
        for line in lines:
            with suppress(ValidationError):
                old = Mark.model_validate_json(line)
                if digests.get(old.id) == old.digest and old.error != "broken":
                    self.marks[old.id] = old

    def _record(self, new: Mark) -> None:
        if new.error in _FATAL:
            raise Problem(f"{new.faults[-1]} The exam has stopped, and the same command resumes it.")
        self.marks[new.id] = new
        print(new.model_dump_json(), file=self._progress, flush=True)


@contextmanager
def sitting_in(folder: Path, setup: Setup, items: Sequence[Item], fresh: bool) -> Iterator[Sitting]:
    """Its progress is kept unless the block ends well."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (path := folder / "progress.jsonl").open("a+", encoding="utf-8", errors="replace") as progress:
        try:
            fcntl.flock(progress, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Another exam is writing to {folder}. Choose a folder with --out.") from None
        yield Sitting(progress, setup, items, fresh)
        path.unlink()
