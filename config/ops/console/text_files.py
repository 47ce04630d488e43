"""The Markdown files that an operator points a command at."""

from collections.abc import Iterator
from pathlib import Path

from workspace.common.errors import Problem

SUFFIXES = (".md", ".markdown", ".txt")


def files_under(path: Path) -> Iterator[tuple[Path, str]]:
    """Each file, with its path from the folder that was named."""
    if not path.is_dir():
        yield path, path.name
        return
    for file in sorted(path.rglob("*")):
        inside = file.relative_to(path)
        if (
            file.suffix.lower() in SUFFIXES
            and file.is_file()
            and not any(p.startswith(".") for p in inside.parts)
        ):
            yield file, inside.as_posix()


def read_text(file: Path, max_bytes: int) -> str:
    try:
        if file.stat().st_size > max_bytes:
            raise Problem(f"it is larger than the limit of {max_bytes:,} bytes")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Problem(str(error.strerror)) from None
    except UnicodeDecodeError as error:
        raise Problem(f"it is not UTF-8 (byte {error.start + 1}). Save it as UTF-8") from None
    if "\0" in text:
        raise Problem("it holds NUL characters, so it is not UTF-8 text. Save it as UTF-8")
    return text
