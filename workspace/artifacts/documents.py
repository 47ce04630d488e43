"""The text of a PDF or a text file, a part at a time."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from workspace.artifacts.tables.common import Unreadable
from workspace.artifacts.tables.decoding import decoded
from workspace.common.errors import Problem
from workspace.common.text import counted, storable
from workspace.runtime.stop import Stop, Stopped

TEXTS = ("txt", "md", "json", "log")
PAGE_CHARS = 6000
LONGEST_PDF_PAGE = 3 * PAGE_CHARS
PAGES_AT_A_TIME = 20

# It reports each flaw of a file that it reads all the same.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def count_pages(pdf: IO[bytes]) -> int:
    with _pages(pdf) as pages:
        return len(pages)


def pdf_pages(pdf: IO[bytes], first: int, stop: Stop) -> tuple[dict[int, str], int]:
    """About PAGE_CHARS of text by page, and how many pages there are."""
    found: dict[int, str] = {}
    with _pages(pdf) as pages:
        _check(first, len(pages))
        for number in range(first, min(len(pages) + 1, first + PAGES_AT_A_TIME)):
            stop.check()
            text = storable(pages[number - 1].extract_text()).strip()
            if found and sum(map(len, found.values())) + len(text) > PAGE_CHARS:
                break
            found[number] = text[:LONGEST_PDF_PAGE] + "\n(The rest of this page is cut.)" * (
                len(text) > LONGEST_PDF_PAGE
            )
        return found, len(pages)


def text_pages(data: bytes, first: int) -> tuple[dict[int, str], int]:
    text = decoded(data)[0].replace("\r\n", "\n")
    _check(first, count := max(1, math.ceil(len(text) / PAGE_CHARS)))

    def end_of(page: int) -> int:
        """At a line's end if one is near, so that no figure is cut in two."""
        at = page * PAGE_CHARS
        if not 0 < page < count:
            return at
        return max(text.rfind("\n", at - 500, at) + 1, 0) or text.rfind(" ", at - 500, at) + 1 or at

    return {first: storable(text[end_of(first - 1) : end_of(first)])}, count


def _check(page: int, count: int) -> None:
    if page > count:
        raise Problem(f"The file has {counted(count, 'page')}.")


@contextmanager
def _pages(pdf: IO[bytes]) -> Iterator[Any]:
    import pypdf  # Slow to import, and seldom needed.

    try:
        yield pypdf.PdfReader(pdf).pages
    except (Problem, Stopped):
        raise
    except Exception:  # A damaged file can raise almost anything.
        raise Unreadable("This is not a PDF, or it is damaged or has a password.") from None
