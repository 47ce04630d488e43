"""Saves a conversation's files on this machine, since their addresses open only for their member."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

from workspace.artifacts.names import safe_name
from workspace.common.errors import Problem


def save(folder: Path, name: str, chunks: Iterable[bytes]) -> Path:
    """Never over another file: a name that is taken gets a number."""
    wanted = folder / safe_name(name)
    paths = (wanted.with_stem(f"{wanted.stem} ({number})") if number > 1 else wanted for number in count(1))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (path := next(each for each in paths if not each.exists())).open("xb") as file:
            try:
                file.writelines(chunks)
            except BaseException:
                path.unlink()  # Half an export would pass for a whole one.
                raise
    except OSError as error:
        raise Problem(f"Can't save in {folder}: {error.strerror}.") from None
    return path
