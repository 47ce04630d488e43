"""Finds the table among a file's rows: under any title, and above any total."""

import re
from collections.abc import Iterable

from workspace.artifacts.tables import common, dates, numbers
from workspace.artifacts.tables.common import AS_A_FILE, Cell, Row, Unreadable, quoted
from workspace.artifacts.tables.totals import without_totals
from workspace.common.text import counted, shorten

_ABOVE = 30


def table_in(found: Iterable[Row], header_row: int, notes: list[str]) -> tuple[list[str], list[Row]]:
    rows = _within_limits(found)
    start = _given_header(rows, header_row) if header_row else _find_header(rows)
    header, body = rows[start], [row for row in rows[start + 1 :] if not all(map(is_missing, _filled(row)))]
    if start:
        notes.append(f"The column names are in row {header.number}. What is above it was left out.")
    if blank := len(rows) - start - 1 - len(body):
        notes.append(f"Left out {counted(blank, 'row')} with only dashes or other marks for no value.")
    if not body:
        raise Unreadable(f"There are column names in row {header.number}, but no rows below them.")
    if len(body) > common.MAX_ROWS:
        raise common.too_large()
    kept = _columns(header, body)
    if len(kept) * len(body) > common.MAX_CELLS:
        raise common.too_large()
    body = [Row(number, [cells[at] if at < len(cells) else "" for at in kept]) for number, cells in body]
    if not header_row:
        _refuse_second_header(header, body)
        _refuse_footer(body, len(kept))
    return _names([header.cells[at] for at in kept]), without_totals(body, notes)


def is_value(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(numbers.readings(cell) or dates.readings(cell))


def _filled(row: Row) -> list[Cell]:
    return [cell for cell in row.cells if cell != ""]


def _within_limits(found: Iterable[Row]) -> list[Row]:
    rows, cells, chars = [], 0, 0
    for row in found:
        if filled := _filled(row):
            rows.append(row)
            cells, chars = cells + len(filled), chars + sum(len(str(cell)) for cell in filled)
            too_wide = any(cell != "" for cell in row.cells[common.MAX_COLUMNS :])
            too_long = len(rows) > common.MAX_ROWS + _ABOVE or cells > common.MAX_CELLS + common.MAX_COLUMNS
            if too_wide or too_long or chars > common.MAX_CHARS:
                raise common.too_large()
    if not rows:
        raise Unreadable("The file has no rows.")
    return rows


def _given_header(rows: list[Row], number: int) -> int:
    for at, row in enumerate(rows):
        if row.number == number:
            return at
    raise Unreadable(f"Row {number} is empty, so it can't be the header_row.")


def _find_header(rows: list[Row]) -> int:
    widest = max(len(_filled(row)) for row in rows[: 2 * _ABOVE])
    for at, row in enumerate(rows[:_ABOVE]):
        filled, below = _filled(row), _filled(rows[at + 1]) if at + 1 < len(rows) else []
        is_label = len(filled) == 2 and str(filled[0]).endswith(":")
        groups_the_next = len(below) > len(filled) + 1 and not any(map(is_value, below))
        if len(filled) * 2 <= widest or is_label or groups_the_next:
            continue
        if data := [
            cell for cell in filled if is_value(cell) and not re.fullmatch(r"(19|20)\d\d", str(cell))
        ]:
            raise Unreadable(
                f"Row {row.number} should name the columns, but {quoted(data[0])} looks like data. "
                "Add a row of names, or say where it is with header_row=N."
            )
        return at
    raise Unreadable(f"No row names the columns. Say which does with header_row=N. {AS_A_FILE}")


def _columns(header: Row, body: list[Row]) -> list[int]:
    named = [at for at, cell in enumerate(header.cells) if cell != ""]
    # A first column of labels often has no name.
    allowed, corner = {*named, named[0] - 1}, False
    for row in body:
        for at, cell in enumerate(row.cells):
            if cell != "" and at not in allowed:
                raise Unreadable(
                    f"Row {row.number} has {quoted(cell)} in column {at + 1}, which has no name in row "
                    f"{header.number}. Name the column, or put quotes around a value that holds the separator."
                )
            corner = corner or (cell != "" and at < named[0])
    return [named[0] - 1, *named] if corner else named


def _refuse_footer(body: list[Row], width: int) -> None:
    last = _filled(body[-1])
    if (
        width > 2
        and len(last) == 1
        and len(body) > 1
        and all(len(_filled(row)) > 1 for row in body[-_ABOVE:-1])
    ):
        raise Unreadable(
            f"The last row, {body[-1].number}, has only {quoted(last[0])}, like a footer or a file that was cut "
            "off. Remove it, or add header_row=N to take the rows as they are."
        )


def _refuse_second_header(header: Row, body: list[Row]) -> None:
    """Units, more names or a repeated header: words in every column that otherwise holds values."""
    sample = body[1 : 1 + _ABOVE]
    typed = [
        at
        for at in range(len(body[0].cells))
        if sum(is_value(row.cells[at]) for row in sample) * 2 > len(sample)
    ]
    names = _filled(header)
    for row in body:
        if row is body[0] and not any(map(is_value, row.cells)):
            words = [row.cells[at] for at in typed if row.cells[at] != "" and not is_missing(row.cells[at])]
        else:
            words = names if len(names) > 1 and _filled(row) == names else []
        if words:
            raise Unreadable(
                f"Row {row.number} looks like units or a second header, with {quoted(words[0])} among numbers or "
                f"dates. Remove it, or say which row names the columns with header_row=N."
            )


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(
        re.fullmatch(r"n/?a|nan|null|none|[-–—]|#(?:n/a|[a-z/0]+[!?])", cell, re.IGNORECASE)
    )


def _names(cells: list[Cell]) -> list[str]:
    """In small letters with underscores, so that SQL needs no quotes for them."""
    names: list[str] = []
    for at, cell in enumerate(cells, 1):
        text = str(cell).lower().removesuffix("t00:00:00").replace("%", " pct ").replace("#", " no ")
        name = base = (
            shorten(re.sub(r"""[\s_\-./\\()\[\],:;"'`?*]+""", "_", text).strip("_"), 80) or f"column_{at}"
        )
        copy = 1
        while name in names:
            name = f"{base}_{(copy := copy + 1)}"
        names.append(name)
    return names
