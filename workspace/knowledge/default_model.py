"""Fetches the default embedding model, and saves it with its weights in a file of their own.

ONNX Runtime maps such a file, where it would copy weights that lie inside the model. Half of them are the
vocabulary's, and few of those are ever read, so a worker holds 57 MB less. The vectors are the same.
"""

import subprocess
import sys
from pathlib import Path

from workspace.runtime.locks import locked

#: The weights of `sentence-transformers/all-MiniLM-L6-v2` in ONNX form.
EXPORT = "Xenova/all-MiniLM-L6-v2"
FILE = "onnx/model.onnx"


def folder_in(cache: Path) -> Path:
    """Raises OSError, with the hub's or ONNX Runtime's reason, if it can't be made."""
    folder = cache / "all-MiniLM-L6-v2-mapped"
    if folder.exists():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    with locked(cache / "mapping.lock"):
        if not folder.exists():
            # In a process of its own, since the memory that it takes would stay with this one.
            script = Path(__file__).with_name("map_weights.py")
            command = [sys.executable, "-P", str(script), EXPORT, FILE, str(cache), str(folder)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise OSError(done.stderr.strip().rpartition("\n")[2])
    return folder
