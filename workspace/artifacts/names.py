"""File names that are safe in a header and on any disk, and the type that each is served as."""

import re
import unicodedata
from pathlib import PurePosixPath

NAME_CHARS = 120
BINARY = "application/octet-stream"
#: Anything else is served as BINARY, HTML and scripts included.
TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "txt": "text/plain",
    "log": "text/plain",
    "md": "text/markdown",
    "json": "application/json",
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "jpg": "image/jpeg",
    "mp3": "audio/mpeg",
    "m4a": "audio/mp4",
    "mov": "video/quicktime",
    **{ending: f"image/{ending}" for ending in ("png", "jpeg", "gif", "webp", "heic", "tiff")},
    **{ending: f"audio/{ending}" for ending in ("wav", "ogg", "flac")},
    **{ending: f"video/{ending}" for ending in ("mp4", "webm")},
}
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def safe_name(name: str) -> str:
    name = "".join(each if each.isprintable() else " " for each in unicodedata.normalize("NFC", name))
    path = PurePosixPath(" ".join(re.sub(r'[/\\:*?"<>|]', " ", name).split()).strip(". ") or "file")
    ending = path.suffix[:12]
    return path.stem[: NAME_CHARS - len(ending)] + ending


def ending_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower().removeprefix(".")


def type_of(name: str) -> str:
    return TYPES.get(ending_of(name), BINARY)


def with_ending(name: str, ending: str) -> str:
    return f"{PurePosixPath(name).stem if ending_of(name) in TYPES else name}.{ending}"
