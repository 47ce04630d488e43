"""The working folder, which is the current directory. Used only while none of the code is running."""

import os
import shutil
import stat
import tarfile
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from .messages import CONTENTS


class Entry(NamedTuple):
    kind: int
    size: int
    modified: int
    inode: int


Listing = dict[str, Entry]


def listing() -> Listing:
    """Parents come before their children. No link is followed."""
    found: Listing = {}
    with suppress(PermissionError):
        Path().chmod(0o777)
    folders = [""]
    while folders:
        folder = folders.pop()
        for name in os.listdir(folder or "."):  # noqa: PTH208
            path = Path(folder, name)
            with suppress(OSError):  # Nested beyond the longest path.
                status = path.lstat()
                kind = stat.S_IFMT(status.st_mode)
                rights = {stat.S_IFDIR: 0o700, stat.S_IFREG: 0o600}.get(kind, 0)
                if status.st_mode & rights != rights:
                    path.chmod(stat.S_IMODE(status.st_mode) | rights)
                if kind == stat.S_IFDIR:
                    folders.append(str(path))
                    found[str(path)] = Entry(kind, 0, 0, status.st_ino)
                else:
                    found[str(path)] = Entry(kind, status.st_size, status.st_mtime_ns, status.st_ino)
    return found


def changed(before: Listing, after: Listing) -> Listing:
    return {name: entry for name, entry in after.items() if before.get(name) != entry}


def size_of(entries: Listing) -> int:
    """As saved, where a sparse file takes its whole length."""
    return sum(entry.size for entry in entries.values())


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def make_folder(path: Path) -> None:
    """Whatever earlier code left in the way."""
    for each in [*reversed(path.parents), path]:
        if each.is_symlink() or not each.is_dir():
            remove(each)
            each.mkdir()


def create(name: str) -> IO[bytes]:
    make_folder((path := Path(name)).parent)
    remove(path)
    return path.open("wb")


def save(target: IO[bytes]) -> None:
    kinds = (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK)
    with tarfile.open(fileobj=target, mode="w") as archive:
        archive.add(CONTENTS)  # First, for the host reads no further.
        for name, entry in listing().items():
            if entry.kind in kinds and name != CONTENTS:
                archive.add(name, recursive=False)


def restore(source: IO[bytes]) -> None:
    with tarfile.open(fileobj=source, mode="r:") as archive:
        # We have no more rights than the code that made these files.
        archive.extractall(filter="fully_trusted")
