"""Finds the rows that name a table's columns, under any title, and makes one name for each column."""

import re
from decimal import Decimal

from workspace.artifacts.tables.common import AS_A_FILE, Cell, Row, Unreadable, quoted
from workspace.artifacts.tables.kinds import SAMPLED_ROWS, is_value, kind_of, typed_columns
from workspace.common.text import shorten

#: The header must start within this many rows that are not blank.
ABOVE = 30
MAX_LEVELS = 3


def find(rows: list[Row], number: int) -> range:
    """Their positions. `number` is one of them, if the member has said."""
    first = last = _given(rows, number) if number else _likeliest(rows)
    while last - first + 1 < MAX_LEVELS:
        if last + 2 < len(rows) and _groups(rows, last) and typed_columns(_below(rows, last + 1)):
            last += 1
        elif first and _groups(rows, first - 1):
            first -= 1
        else:
            break
    return range(first, last + 1)


def titles(levels: list[Row]) -> list[str]:
    """For each column, its heading after those of the groups that it is in. Empty if it has none."""
    width = max(len(row.cells) for row in levels)
    parts: list[list[str]] = [[] for _ in range(width)]
    starts: set[int] = set()
    for row in levels:
        text, reach = "", -1
        for at in range(width):
            if (cell := row.cell(at)) != "":
                text = str(cell).removesuffix("T00:00:00")
                # CSV doesn't say which cells were merged, so there a group lasts until the next.
                reach = at if row is levels[-1] else row.spans.get(at, at if row.spans else width)
                starts.add(at)
            elif at in starts or levels[-1].cell(at) == "":
                reach = -1
            if at <= reach and text not in parts[at]:
                parts[at].append(text)
    return [" ".join(each) for each in parts]


def as_names(headings: list[str]) -> list[str]:
    """In small letters with underscores, so that SQL needs no quotes for them."""
    names: list[str] = []
    for at, heading in enumerate(headings, 1):
        text = heading.lower().replace("%", " pct ").replace("#", " no ")
        name = base = (
            shorten(re.sub(r"""[\s_\-./\\()\[\],:;"'`?*]+""", "_", text).strip("_"), 80) or f"column_{at}"
        )
        copy = 1
        while name in names:
            name = f"{base}_{(copy := copy + 1)}"
        names.append(name)
    return names


def _given(rows: list[Row], number: int) -> int:
    for at, row in enumerate(rows):
        if row.number == number:
            return at
    raise Unreadable(f"Row {number} is empty, so it can't be the header_row.")


def _likeliest(rows: list[Row]) -> int:
    """The first wide row of names that no fuller one follows before the data starts."""
    widths = sorted(len(row.filled) for row in rows[: 2 * ABOVE])
    widest = widths[-2 if len(widths) > 2 else -1]  # One row may have notes beside it.
    wide = [at for at, row in enumerate(rows[:ABOVE]) if len(row.filled) * 2 > widest]
    for at in wide:
        row, filled = rows[at], rows[at].filled
        if len(filled) == 2 and str(filled[0]).endswith(":"):
            continue
        if any(_supplants(rows, later, at) for later in wide if at < later <= at + 5):
            continue
        data = _data_in(rows, at)
        is_count = len(data) > 5 and list(map(str, data)) == [
            str(n + 1) for n in range(len(data))
        ]  # Of weeks, say.
        if data and not is_count:
            raise Unreadable(
                f"Row {row.number} should name the columns, but {quoted(data[0])} looks like data. "
                "Add a row of names, or say where it is with header_row=N."
            )
        return at
    raise Unreadable(f"No row names the columns. Say which does with header_row=N. {AS_A_FILE}")


def _supplants(rows: list[Row], later: int, earlier: int) -> bool:
    """Whether the earlier row is only a title, such as `Rent roll | 1 March 2026`."""
    if _data_in(rows, later) or not any(rows[later].cell(at) for at in typed_columns(_below(rows, later))):
        return False
    wider = len(rows[later].filled) - max(len(row.filled) for row in rows[earlier:later])
    apart = rows[later].number > rows[later - 1].number + 1
    has_numbers = any(
        kind_of(cell) == "number" for at in range(earlier + 1, later) for cell in _data_in(rows, at)
    )
    return wider > 0 or (wider == 0 and apart and not has_numbers)


def _below(rows: list[Row], at: int) -> list[Row]:
    return rows[at + 1 : at + 1 + SAMPLED_ROWS]


def _data_in(rows: list[Row], at: int) -> list[Cell]:
    """Its values, but for those that can name a column: years, and dates over anything else."""
    values = {column: cell for column, cell in enumerate(rows[at].cells) if is_value(cell)}
    below = typed_columns(_below(rows, at)) if values else {}
    return [
        cell
        for column, cell in values.items()
        if not (isinstance(cell, str | Decimal) and re.fullmatch(r"(19|20)\d\d", str(cell)))
        and not (kind_of(cell) == "date" and below.get(column) == "number")
    ]


def _groups(rows: list[Row], at: int) -> bool:
    """Whether this row's cells each stand over several names of the next, as Q1 does over Plan and Actual."""
    upper, lower = rows[at], rows[at + 1]
    if lower.number != upper.number + 1 or len(lower.filled) < 2 or _data_in(rows, at + 1):
        return False
    named = [column for column, cell in enumerate(lower.cells) if cell != ""]
    over = [column for column, cell in enumerate(upper.cells) if cell != ""]
    if str(upper.filled[0]).endswith(":") or (len(over) == 1 and over[0] <= named[0]):
        return False  # A title.
    spread = [each for each in over if {each, each + 1} <= {*named} and upper.cell(each + 1) == ""]
    repeats = len(set(lower.filled)) < len(named)
    return bool(spread) and (
        repeats
        or over[0] < named[0]
        or len(spread) > 1
        or any(each in upper.spans for each in spread if each)
    )
