"""`compute` picks rows by position, as in `r1.total[2]`. On another day, another row may stand there."""

import re
from collections.abc import Mapping

from agents.boards.displays import A_PERIOD, is_amount
from agents.harness.results import Result, Results
from workspace.common.text import digest

_PICK = re.compile(r"\b(r\d+)\s*(?:\.\s*\w+|\[[^\]]+\])\s*\[\s*(-?\d+)\s*\]", re.IGNORECASE)
_A_CODE = re.compile(r"(^|_)(id|status|kind|type|code)$", re.IGNORECASE)


def picks_of(expressions: Mapping[str, str], results: Results) -> str:
    """A digest that stays the same for as long as each position means the same row."""
    picks = sorted(set(_PICK.findall(" ".join(expressions.values()).lower())))
    return digest(
        [_identity(result, int(position)) for name, position in picks if (result := results.get(name))]
    )


def _identity(result: Result, position: int) -> object:
    row = result.rows[position] if -len(result.rows) <= position < len(result.rows) else []
    names, has_period = [], False
    for column, cell in zip(result.columns, row, strict=False):
        if isinstance(cell, str) and A_PERIOD.match(cell):
            has_period = True
        elif not (cell is None or is_amount(cell)) or (len(result.rows) > 1 and _A_CODE.search(column)):
            names.append(cell)
    # Periods move on with the calendar, so such a row is known by how many rows there are.
    return names, len(result.rows) if has_period or not names else None
