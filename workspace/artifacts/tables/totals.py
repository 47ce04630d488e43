"""Rows of totals. Summed with the rest, they would count everything twice."""

import re
from collections import defaultdict
from decimal import Decimal

from workspace.artifacts.tables import numbers
from workspace.artifacts.tables.common import Cell, Row, quoted
from workspace.common.text import counted

_LABEL = re.compile(r"\b(?:(?:grand |sub-?)?totals?|sum|summe|gesamt)\b:?", re.IGNORECASE)


def without_totals(body: list[Row], notes: list[str]) -> list[Row]:
    """A label that only holds the word may be a name, like "Total Gym", so its row must also add up."""
    kept: list[Row] = []
    totals: list[int] = []
    doubts: list[str] = []
    # By column and decimal mark: of all the rows above, and of those since the last total.
    whole, section = (
        defaultdict[tuple[int, str], Decimal](Decimal),
        defaultdict[tuple[int, str], Decimal](Decimal),
    )
    labels = [next((cell for cell in row.cells if cell != ""), "") for row in body]
    if not any(isinstance(label, str) and _LABEL.search(label) for label in labels):
        return body
    for row, label in zip(body, labels, strict=True):
        values = {
            (at, mark): value for at, cell in enumerate(row.cells) for mark, value in _readings(cell).items()
        }
        if values and isinstance(label, str) and _LABEL.search(label):
            adds_up = len(kept) > 1 and any(
                value and value in (whole[key], section[key]) for key, value in values.items()
            )
            if adds_up or _LABEL.fullmatch(label):
                totals.append(row.number)
                section.clear()
                continue
            doubts.append(
                f"Row {row.number}, {quoted(label)}, was kept. If it is a total, leave it out of sums."
            )
        kept.append(row)
        for key, value in values.items():
            whole[key] += value
            section[key] += value
    if not kept:
        return body
    if totals:
        notes.append(f"Left out {counted(len(totals), 'row')} of totals, the first being row {totals[0]}.")
    notes += doubts[:1]
    return kept


def _readings(cell: Cell) -> dict[str, Decimal]:
    return (
        dict.fromkeys(numbers.readings("1"), cell)
        if isinstance(cell, Decimal)
        else numbers.readings(str(cell))
    )
