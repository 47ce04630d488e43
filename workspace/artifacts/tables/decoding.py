"""A file's bytes as text."""

import codecs
import re
from contextlib import suppress

from workspace.artifacts.tables.common import Unreadable

#: What a member may choose, with the names that spreadsheets give them.
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16, little-endian",
    "utf-16-be": "UTF-16, big-endian",
    "cp1252": "Western European (Windows)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
}
USUAL = "cp1252"
#: With more to choose from, a short file is more often guessed wrong.
_GUESSED = [USUAL, "cp1251", "cp932", "gb18030", "cp949", "utf_16", "utf_16_le", "utf_16_be"]
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]")


def decoded(data: bytes, encoding: str = "") -> tuple[str, str]:
    """With the encoding: the one given, or else UTF-8 if it fits, or else a guess."""
    if not encoding and b"\0" not in data[:4]:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig"), "utf-8"
    try:
        text = data.decode(used := encoding or _guess(data)).removeprefix("\ufeff")
    except UnicodeError:
        if encoding:
            raise Unreadable(
                f"The file is not {ENCODINGS[encoding]} text. Choose another encoding."
            ) from None
    else:
        if encoding or not _BINARY.search(text):
            return text, used
    raise Unreadable('The file is damaged, or is not text. Save it again as UTF-8 ("CSV UTF-8" in Excel).')


def _guess(data: bytes) -> str:
    from charset_normalizer import from_bytes  # Seldom needed.

    fitting = from_bytes(data, cp_isolation=_GUESSED, threshold=0.35, preemptive_behaviour=False)
    best = fitting.best()
    # A few accents fit many encodings equally well, and the usual one is then the best bet.
    if best is None or (not best.bom and any(USUAL in each.could_be_from_charset for each in fitting)):
        return USUAL
    return codecs.lookup(best.encoding).name
