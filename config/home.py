"""DESCANT_HOME, the folder that holds all local state."""

import os
import secrets
import tempfile
from pathlib import Path


def descant_home() -> Path:
    return Path(os.environ.get("DESCANT_HOME") or "~/.descant").expanduser().resolve()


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
            try:
                os.link(draft.name, path)
            except FileExistsError:
                pass
    return path.read_text().strip()
