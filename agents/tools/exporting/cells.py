"""What a stored cell is to a spreadsheet. Decimals and times are stored as text, so their shape has to tell."""

import re
from datetime import datetime
from typing import Any, Literal

from workspace.common.durations import seconds_in

Kind = Literal["number", "date", "time", "duration", "flag", "text"]

NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(?:\.([0-9]+))?")
_TIME = re.compile(r"(?:19|[2-8]\d)\d\d-\d\d-\d\d(T\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-]\d\d:\d\d)?)?")
#: A spreadsheet keeps no more.
_DIGITS = 15


def kind_of(cell: Any) -> Kind:
    if isinstance(cell, bool):
        return "flag"
    if isinstance(cell, int | float):
        return "number" if isinstance(cell, float) or abs(cell) < 10**_DIGITS else "text"
    if not isinstance(cell, str):
        return "text"
    if number := NUMBER.fullmatch(cell):
        # An average's endless decimals may be rounded, but not an id's digits or an amount's cents.
        return "number" if len(number[1]) + min(4, len(number[2] or "")) <= _DIGITS else "text"
    if time := _TIME.fullmatch(cell):
        try:
            datetime.fromisoformat(cell)
        except ValueError:
            return "text"
        return "time" if time[1] else "date"
    if (seconds := seconds_in(cell)) is not None:
        return "duration" if seconds >= 0 else "text"  # A spreadsheet shows a negative one as ####.
    return "text"
