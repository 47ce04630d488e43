"""Gives a column one type, from all of its cells."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from workspace.artifacts.tables import dates, durations, numbers
from workspace.artifacts.tables.common import Cell, Row, Uncalculated, Unreadable, is_missing, quoted
from workspace.common.durations import as_iso, parts_of, seconds_in

#: The years 2000 to 2040, as a spreadsheet counts days.
_SERIAL_DAYS = range(36_526, 51_502)
_DOTTED = re.compile(r"\d{1,2}\.")
_FIXES = {"point": "decimal=point or decimal=comma", "dmy": "dates=dmy or dates=mdy"}


class Column:
    def __init__(self, name: str, at: int, body: list[Row], summaries: list[Row], notes: list[str]) -> None:
        self.name, self._notes = name, notes
        self._summaries = [_text(row.cells[at]) for row in summaries]
        self._cells = self._calculated(body, at)
        #: Each distinct text, and the first row that has it.
        self._rows: dict[str, int] = {}
        for row, cell in zip(body, self._cells, strict=True):
            if cell != "":
                self._rows.setdefault(_text(cell), row.number)
        self._typed = {_text(cell): cell for cell in self._cells if isinstance(cell, Decimal)}
        self._present = [text for text in self._rows if not is_missing(text)]
        self._numbers = self._read_all(self._number, "numbers")
        self._dates = {} if self._numbers else self._read_all(dates.readings, "dates")

    @property
    def styles(self) -> set[str]:
        """The decimal mark or date order that this column proves, if any."""
        return {next(iter(each)) for each in (self._numbers or self._dates).values() if len(each) == 1}

    def values(self, decimal: str, order: str) -> list[Any]:
        read: Mapping[str, Any]
        if self._numbers:
            decimal = decimal or self._style_that_adds_up() or self._style_of_thousands()
            settled = self._settle(self._numbers, "point", "comma", decimal)
            read = {text: numbers.as_json(number) for text, number in settled.items()}
            self._remark_on(read)
        elif self._dates:
            # Those who write dots put the day first.
            order = order or ("dmy" if all(map(_DOTTED.match, self._dates)) else "")
            read = _as_iso(self._settle(self._dates, "dmy", "mdy", order))
        elif spans := self._durations():
            read = spans
        elif self._present and all(text.lower() in ("true", "false") for text in self._present):
            read = {text: text.lower() == "true" for text in self._present}
        else:
            return [_text(cell) or None for cell in self._cells]
        if missing := [text for text in self._rows if text not in read]:
            self._notes.append(f"In `{self.name}`, {self._where(missing[0])} and its like count as empty.")
        return [read.get(_text(cell)) for cell in self._cells]

    def _calculated(self, body: list[Row], at: int) -> list[Cell]:
        cells = [row.cells[at] for row in body]
        if not (lacking := [row.number for row in body if isinstance(row.cells[at], Uncalculated)]):
            return cells
        advice = "Open the file in a spreadsheet, and save it."
        if len(lacking) + cells.count("") < len(cells):  # A sum of the rest would pass for the whole.
            raise Unreadable(f"In `{self.name}`, row {lacking[0]} has a formula but no value. {advice}")
        self._notes.append(f"`{self.name}` is empty, since its formulas were saved without values. {advice}")
        return [""] * len(cells)

    def _durations(self) -> dict[str, str]:
        """8:00 may be a time of day, unless its column has a total or a value that no clock shows."""
        found, is_sure = {}, any(durations.reading(text) or seconds_in(text) for text in self._summaries)
        for text in self._present:
            if (span := durations.reading(text)) is None and parts_of(text) is None:
                return {}
            found[text] = text if span is None else as_iso(span)
            is_sure = is_sure or span is None or not durations.is_time_of_day(span)
        if is_sure and (text := next((text for text in found if text.count(":") == 1), "")):
            self._notes.append(f"`{self.name}` holds durations: {self._where(text)} is hours and minutes.")
        return found if is_sure else {}

    def _number(self, text: str) -> dict[str, Decimal]:
        return (
            dict.fromkeys(("point", "comma"), self._typed[text])
            if text in self._typed
            else numbers.readings(text)
        )

    def _read_all(self, read: Callable[[str], dict[str, Any]], kind: str) -> dict[str, dict[str, Any]]:
        found = {text: read(text) for text in self._present}
        odd = [text for text, readings in found.items() if not readings]
        # Beside 01234, 90210 is a code too, and there is nothing to remark on.
        if odd and len(odd) * 2 <= len(found) and not odd[0].isdecimal():
            self._notes.append(
                f"`{self.name}` stays text, since {self._where(odd[0])} is not like its {kind}."
            )
        if kind == "numbers" and not odd and len({numbers.unit_of(text) for text in found} - {""}) > 1:
            self._notes.append(f"`{self.name}` stays text, since it mixes currencies or percentages.")
            return {}
        return {} if odd else found

    def _settle(self, found: dict[str, dict[str, Any]], one: str, other: str, hint: str) -> dict[str, Any]:
        proofs = {next(iter(each)): text for text, each in found.items() if len(each) == 1}
        if len(proofs) > 1:
            raise Unreadable(
                f"`{self.name}` mixes two spellings: {self._where(proofs[one])} and {self._where(proofs[other])}. "
                "Write them one way."
            )
        if not (style := next(iter(proofs), hint)):
            for text, each in found.items():
                if each[one] != each[other]:
                    raise Unreadable(
                        f"In `{self.name}`, {self._where(text)} can be read in two ways. Add {_FIXES[one]}."
                    )
        return {text: each[style or one] for text, each in found.items()}

    def _style_that_adds_up(self) -> str:
        """1.200 and 950 make 2.150 only if the point marks thousands."""
        if self.styles or not self._summaries:
            return ""
        found = [each for cell in self._cells if (each := self._numbers.get(_text(cell)))]
        totals = [numbers.readings(text) for text in self._summaries]
        sums = {style: sum(each.get(style, 0) for each in found) for style in ("point", "comma")}
        fitting = [style for style, total in sums.items() if any(each.get(style) == total for each in totals)]
        return fitting[0] if found and len(fitting) == 1 else ""

    def _style_of_thousands(self) -> str:
        """Beside 950, 1,200 and £1,205 are thousands: a column of decimals would have 1,2 or 950,000."""
        doubtful = {text: each for text, each in self._numbers.items() if len(set(each.values())) > 1}
        if self.styles or len(doubtful) == len(self._numbers):
            return ""
        for text, each in doubtful.items():
            if text.endswith("0") or numbers.unit_of(text) not in ("", "%"):
                style = max(each, key=lambda style: abs(each[style]))
                self._notes.append(f"In `{self.name}`, {self._where(text)} was read as {each[style]:f}.")
                return style
        return ""

    def _remark_on(self, read: Mapping[str, Any]) -> None:
        if unit := next(filter(None, map(numbers.unit_of, read)), ""):
            meaning = "holds fractions: 12% became 0.12" if unit == "%" else f"is in {unit}"
            self._notes.append(f"`{self.name}` {meaning}.")
        elif all(isinstance(number, int) and number in _SERIAL_DAYS for number in read.values()):
            self._notes.append(f"`{self.name}` was read as numbers. If they are dates, format them as dates.")
        if rounded := next((text for text in read if re.search(r"[eE]\+(1[1-9]|[2-9]\d)$", text)), ""):
            self._notes.append(
                f"In `{self.name}`, {self._where(rounded)} may be an id that a spreadsheet rounded."
            )

    def _where(self, text: str) -> str:
        return f"{quoted(text)} in row {self._rows[text]}"


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return str(cell).lower() if isinstance(cell, bool) else str(numbers.as_json(cell))


def _as_iso(moments: dict[str, datetime]) -> dict[str, str]:
    days = all(each.time() == datetime.min.time() and not each.tzinfo for each in moments.values())
    return {text: (each.date() if days else each).isoformat() for text, each in moments.items()}
