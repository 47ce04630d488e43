"""One spelling for each path of a file or page."""

import unicodedata

from workspace.common.errors import Problem
from workspace.common.text import printable

MAX_CHARS = 255
MAX_LEVELS = 10


def normalized(path: str) -> str:
    parts = [part.strip() for part in unicodedata.normalize("NFC", path).replace("\\", "/").split("/")]
    parts = [part for part in parts if part not in ("", ".")]
    clean = "/".join(parts)
    if not parts or ".." in parts or clean != printable(clean) or set(clean) & set('\n\t"<>'):
        raise Problem(
            'A path looks like `notes/targets.md`, with no `..`, control character, `"`, `<` or `>`.'
        )
    if len(clean) > MAX_CHARS or len(parts) > MAX_LEVELS:
        raise Problem(f"A path has at most {MAX_CHARS} characters and {MAX_LEVELS} levels.")
    return clean
