"""Working folders between runs: one archive each, which the host never unpacks."""

import fcntl
import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from datasources.integrations.sandbox.protocol import MAX_CONTENTS_BYTES, Key
from workspace.runtime.locks import is_free
from workspace.runtime.stop import Stop


def _root() -> Path:
    return settings.DESCANT_HOME / "sandboxes"


def _lock_of(key: Key) -> Path:
    return _root() / f"{key.tenant}-{key.conversation}.lock"


@contextmanager
def held(key: Key, stop: Stop) -> Iterator[Path]:
    """Yields the archive's path, once no other thread or worker is using it."""
    _root().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = _lock_of(key)
    while True:
        with path.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # It may have been discarded between our opening it and locking it.
                is_ours = os.path.samestat(os.fstat(lock.fileno()), path.stat())
            except (BlockingIOError, FileNotFoundError):
                is_ours = False
            if is_ours:
                path.touch()
                yield path.with_suffix(".tar")
                return
        stop.sleep(0.05)


def contents_of(archive: Path) -> bytes:
    with suppress(FileNotFoundError, tarfile.TarError), tarfile.open(archive, "r:") as saved:
        if (first := saved.next()) and first.isreg() and (note := saved.extractfile(first)):
            return note.read(MAX_CONTENTS_BYTES)
    return b""


def resting() -> dict[Key, float]:
    found = {}
    for lock in _root().glob("*-*.lock"):
        with suppress(FileNotFoundError):
            used_at = lock.stat().st_mtime
            if is_free(lock):
                found[Key(*lock.stem.split("-", 1))] = used_at
    return found


def discard(key: Key) -> None:
    """Waits for a run that is using it."""
    if _lock_of(key).exists():
        with held(key, Stop()) as archive:
            for suffix in (".tar", ".draft", ".lock"):
                archive.with_suffix(suffix).unlink(missing_ok=True)
