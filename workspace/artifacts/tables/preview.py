"""What a member needs in order to check how a table is read, and to choose otherwise."""

from typing import Any

from workspace.artifacts.tables.common import Account, Cell, Options, Row, Uncalculated, Unreadable
from workspace.artifacts.tables.decoding import ENCODINGS
from workspace.artifacts.tables.reading import Table, read_table
from workspace.common.text import shorten

FIRST_ROWS, LAST_ROWS = 40, 10
#: Of those in between that were left out, or perhaps should be.
NOTABLE_ROWS = 150
COLUMNS = 30
CELL_CHARS = 80


def preview(data: bytes, ending: str, options: Options) -> dict[str, Any]:
    """A file that can't be read with these options has a `problem`, and as much of the rest as was found."""
    account, table, problem = Account(), Table([], [], []), None
    try:
        table = read_table(data, ending, options, account)
    except Unreadable as error:
        problem = str(error)
    rows, notable = account.rows, {*account.left_out, *account.doubts, *options.keep}
    shown = {row.number for row in rows[:FIRST_ROWS] + rows[-LAST_ROWS:]} | {*sorted(notable)[:NOTABLE_ROWS]}
    read = [
        row.number for row in rows if row.number > account.header_row and row.number not in account.left_out
    ]
    values = dict(zip(read, table.rows, strict=False))
    return {
        "problem": problem,
        "sheets": account.sheets,
        "sheet": account.sheet or None,
        "encodings": {} if ending == "xlsx" else ENCODINGS,
        "encoding": account.encoding or None,
        "header_row": account.header_row or None,
        "hidden_rows": sum(row.hidden for row in rows),
        "columns": table.columns,
        "row_count": len(table.rows),
        "notes": table.notes,
        "lines": [_line(row, values.get(row.number), account) for row in rows if row.number in shown],
    }


def _line(row: Row, values: list[Any] | None, account: Account) -> dict[str, Any]:
    return {
        "number": row.number,
        "cells": [_text(cell) for cell in row.cells[:COLUMNS]],
        "values": values
        and [shorten(each, CELL_CHARS) if isinstance(each, str) else each for each in values[:COLUMNS]],
        "left_out": account.left_out.get(row.number),
    }


def _text(cell: Cell) -> str:
    return (
        "=…" if isinstance(cell, Uncalculated) else shorten(str(cell).removesuffix("T00:00:00"), CELL_CHARS)
    )
