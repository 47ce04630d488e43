"""DESCANT_HOME, the folder that holds all local state."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path


def descant_home() -> Path:
    return Path(os.environ.get("DESCANT_HOME") or "~/.descant").expanduser().resolve()


def runtime_folder(home: Path) -> Path:
    """Downloaded programs and models, which several homes can share."""
    return Path(os.environ.get("DESCANT_RUNTIME") or home / "runtime").resolve()


def private_folder(path: Path) -> Path:
    if not path.exists():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def generated_secret(path: Path) -> str:
    """The secret in `path`, made on first use. Processes that start together get the same one."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=private_folder(path.parent)) as draft:
            draft.write(secrets.token_hex(32))
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
