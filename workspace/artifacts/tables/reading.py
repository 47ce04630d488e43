"""From a file's bytes to columns and rows, in the form that a query's result has."""

from dataclasses import dataclass
from typing import Any

from workspace.artifacts.tables import delimited
from workspace.artifacts.tables.columns import Column
from workspace.artifacts.tables.common import Account, Options
from workspace.artifacts.tables.decoding import ENCODINGS, decoded
from workspace.artifacts.tables.layout import table_in

MAX_NOTES = 12


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[Any]]
    #: What was left out or assumed, for the member and the model.
    notes: list[str]


def read_table(data: bytes, ending: str, options: Options, account: Account | None = None) -> Table:
    account = account or Account()
    notes = account.notes
    if ending == "xlsx":
        from workspace.artifacts.tables import workbook  # openpyxl is slow to import.

        rows, separator = workbook.read(data, options.sheet, account), ""
    else:
        text, account.encoding = decoded(data, options.encoding)
        if not (options.encoding or account.encoding.startswith("utf")):
            notes.append(
                f"The text was read as {ENCODINGS[account.encoding]}. If letters look wrong, choose another encoding."
            )
        rows, separator = delimited.read(text)
    names, body, summaries = table_in(rows, options, account, ragged=bool(separator))
    columns = [Column(name, at, body, summaries, notes) for at, name in enumerate(names)]
    # A column that proves nothing itself is spelled like the rest of its file.
    proven = {style for column in columns for style in column.styles}
    decimal = options.decimal or _only(proven & {"point", "comma"}) or ("point" if separator == "," else "")
    order = options.dates or _only(proven & {"dmy", "mdy"})
    values = [column.values(decimal, order) for column in columns]
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES - 1 :] = [f"There are {len(notes) - MAX_NOTES + 1} more such notes."]
    return Table(names, [list(row) for row in zip(*values, strict=True)], notes)


def _only(styles: set[str]) -> str:
    return next(iter(styles)) if len(styles) == 1 else ""
