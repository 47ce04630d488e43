"""The rows of a CSV file, whatever separates its fields."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from workspace.artifacts.tables.common import MAX_CHARS, Row, Unreadable, tidy, too_large

#: Of two that fit alike, the earlier wins: a comma is the likeliest to be part of a value.
SEPARATORS = "\t;|,"
SAMPLED_ROWS = 200


def read(text: str) -> tuple[Iterator[Row], str]:
    """With the separator."""
    if len(text) > MAX_CHARS:
        raise too_large()
    if declared := re.match(r'"?sep=([,;\t|])"?(?=[\r\n])', text, re.IGNORECASE):
        return _rows(text[declared.end() :], declared[1]), declared[1]
    fits = {each: _fit(text[:200_000], each) for each in SEPARATORS}
    # A file of one column has none, and is taken for plain CSV.
    separator = max(fits, key=fits.__getitem__) if max(fits.values()) > (0, 1) else ","
    return _rows(text, separator), separator


def _reader(text: str, separator: str, strict: bool) -> Any:
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many rows it splits alike, and into how many fields. csv.Sniffer is misled by titles and decimal commas."""
    widths: list[int] = []
    with suppress(csv.Error):
        widths.extend(len(row) for row in islice(_reader(text, separator, False), SAMPLED_ROWS) if row)
    count, width = max(
        ((count, width) for width, count in Counter(widths).items() if width > 1), default=(0, 1)
    )
    # One that splits a row here and there is punctuation in a table of one column.
    return (
        (count, width)
        if count > 1 and (count * 2 >= len(widths) or len(widths) < 12)
        else (0, widths[0] if widths else 0)
    )


def _rows(text: str, separator: str) -> Iterator[Row]:
    # Strict, or a quote that is never closed would swallow the rest of the file.
    reader, line = _reader(text, separator, True), 1
    try:
        for fields in reader:
            yield Row(line, [tidy(field) for field in fields])
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"Row {line} is not valid CSV: {error}. Check its quotation marks.") from None
