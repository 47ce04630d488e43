"""Cells and tables that the model places by reference, and that code writes out in the reader's locale."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache

from babel import Locale, UnknownLocaleError, dates, numbers, units

from agents.harness import markdown
from agents.harness.figures.columns import Column, is_number
from agents.harness.figures.numbers import EXACT
from agents.harness.results import Result, Results
from workspace.common.durations import seconds_in
from workspace.common.text import shorten

TABLE_ROWS, TABLE_COLUMNS = 100, 20
MOST_REFERENCES = 500
MOST_CHARS = 400
CELL_CHARS = 200
_REFERENCE = re.compile(rf"\{{\{{ *(?P<id>r\d{{1,9}})(?P<rest>[^{{}}\n]{{0,{MOST_CHARS}}})\}}\}}")
_UNFINISHED = re.compile(rf"\{{(?:\{{ *(?:r(?:\d[^{{}}\n]{{0,{MOST_CHARS}}}\}}?)?)?)?$")
_FORMAT = r"(?: *: *(?P<places>\d)?(?P<percent>%)?)?"
_CELL = re.compile(rf"\.(?P<column>[^\[\]:]+?)(?:\[(?P<row>.+)\])?{_FORMAT} *")
_PICKED = re.compile(rf" *(?P<column>[^=:]+?){_FORMAT} *(?:= *(?P<title>.+?))? *")
_DURATIONS = (("day", 86_400), ("hour", 3600), ("minute", 60))
_HOW = "Write {{r1.column[row]}} for a cell, or {{r1}} on a line of its own for a table."


class _Mistake(Exception):
    pass


@dataclass(frozen=True)
class Placed:
    start: int
    end: int
    result: str
    row: int
    column: int
    #: In a whole table, its names are code's too.
    in_table: bool = False


@dataclass
class Resolved:
    text: str = ""
    placed: list[Placed] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


@lru_cache(256)
def locale_named(tag: str) -> Locale:
    """English, for a tag that CLDR doesn't have."""
    for name in (tag.replace("-", "_"), re.split("[-_]", tag)[0]):
        with suppress(ValueError, TypeError, UnknownLocaleError):
            return Locale.parse(name)
    return Locale("en")


def resolve(answer: str, results: Results, locale: Locale) -> Resolved:
    resolved, done = Resolved(), 0
    for count, reference in enumerate(_REFERENCE.finditer(answer)):
        resolved.text += answer[done : reference.start()]
        done = reference.end()
        is_a_cell = reference["rest"].startswith(".")
        try:
            if count >= MOST_REFERENCES:
                raise _Mistake(f"An answer has at most {MOST_REFERENCES} references. Place a table instead.")
            if not (result := results.get(reference["id"])):
                raise _Mistake(f"There is no result {reference['id']}.")
            write = _write_cell if is_a_cell else _write_table
            write(resolved, result, reference["rest"], locale)
            resolved.results[result.id] = result
            if not is_a_cell and answer[done : done + 2].strip():  # The text would join the table's last row.
                resolved.text += "\n\n"[resolved.text.endswith("\n") :]
        except _Mistake as mistake:
            resolved.text += "(not available)"
            resolved.faults.append(f"{shorten(reference[0], 80)} can't be placed. {mistake}")
    resolved.text += answer[done:]
    return resolved


def resolve_draft(draft: str, results: Results, locale: str) -> str:
    """A reference that is still being written is held back."""
    if "{" not in draft:
        return draft
    return resolve(_UNFINISHED.sub("", draft), results, locale_named(locale)).text


def _write_cell(resolved: Resolved, result: Result, rest: str, locale: Locale) -> None:
    if not (parts := _CELL.fullmatch(rest)):
        raise _Mistake(_HOW)
    column, row = _column(result, parts["column"]), _row(result, parts["row"])
    text = _written(column, row, parts, locale)
    resolved.placed.append(
        Placed(len(resolved.text), len(resolved.text) + len(text), result.id, row, column.at)
    )
    resolved.text += text


def _write_table(resolved: Resolved, result: Result, rest: str, locale: Locale) -> None:
    if rest.strip():
        picked = [_PICKED.fullmatch(each) for each in rest.strip().removeprefix(":").split(",")]
        if not rest.strip().startswith(":") or not all(picked):
            raise _Mistake("Choose a table's columns as in {{r1: name=Name, total=Total}}.")
        chosen = [(_column(result, each["column"]), each) for each in picked if each]
    else:
        chosen = [(Column(result, at), None) for at in range(len(result.columns))]  # type: ignore[misc]
    if not result.rows or not 0 < len(chosen) <= TABLE_COLUMNS:
        raise _Mistake(f"A table needs rows, and 1 to {TABLE_COLUMNS} columns.")
    titles = [markdown.text((parts and parts["title"]) or _title(column), 60) for column, parts in chosen]
    rule = ["---:" if column.is_measure else "---" for column, _ in chosen]
    resolved.text += "\n\n"[len(resolved.text) - len(resolved.text.rstrip("\n")) :] if resolved.text else ""
    lines = [f"| {' | '.join(titles)} |\n| {' | '.join(rule)} |\n"]
    at = len(resolved.text) + len(lines[0])
    for row in range(min(len(result.rows), TABLE_ROWS)):
        line = "|"
        for column, parts in chosen:
            text, start = _written(column, row, parts, locale), at + len(line) + 1
            resolved.placed.append(Placed(start, start + len(text), result.id, row, column.at, in_table=True))
            line += f" {text} |"
        lines.append(f"{line}\n")
        at += len(lines[-1])
    is_cut = result.truncated or len(result.rows) > TABLE_ROWS
    resolved.text += "".join(lines) + f"|{' … |' * len(chosen)}\n" * is_cut


def _column(result: Result, name: str) -> Column:
    if (name := name.strip("\"'` ")) not in result.columns:
        raise _Mistake(f"{result.id} has the columns {shorten(', '.join(result.columns), 300)}.")
    return Column(result, result.columns.index(name))


def _row(result: Result, name: str | None) -> int:
    """By its position from 0, or by a label that no other row has."""
    count = len(result.rows)
    if name is None and count == 1:
        return 0
    if name and re.fullmatch(r"-?\d{1,6}", name) and -count <= int(name) < count:
        return int(name) % count
    label = (name or "").strip("\"' ").casefold()
    found = [
        at
        for at, row in enumerate(result.rows)
        if any(isinstance(cell, str) and cell.casefold() == label for cell in row)
    ]
    if len(found) != 1:
        raise _Mistake(
            f"Name one of its {count} rows, by its position from 0 or by a label that only it has."
        )
    return found[0]


def _title(column: Column) -> str:
    words = " ".join(column.words[:-1] if column.is_in_cents and column.words[1:] else column.name.split("_"))
    return words[:1].upper() + words[1:]


def _written(column: Column, row: int, parts: re.Match[str] | None, locale: Locale) -> str:
    if (cell := column.cells[row]) is None:
        return "–"
    if (
        column.is_measure
        and is_number(cell)
        and (number := Decimal(str(cell))).is_finite()
        and abs(number.adjusted()) < 60
    ):
        places = int(parts["places"]) if parts and parts["places"] else None
        with localcontext(EXACT) as context:
            context.rounding = ROUND_HALF_UP
            return _number(number, column, places, bool(parts and parts["percent"]), locale)
    if (seconds := seconds_in(cell)) is not None:
        unit, size = next(
            ((unit, size) for unit, size in _DURATIONS if abs(seconds) >= 2 * size), ("second", 1)
        )
        return units.format_unit(round(seconds / size, 1), f"duration-{unit}", locale=locale)
    if isinstance(cell, str) and re.match(r"\d{4}-\d\d-\d\d(?:T|$)", cell):
        with suppress(ValueError):
            day, time = date.fromisoformat(cell[:10]), datetime.fromisoformat(cell).time()
            return dates.format_date(day, "medium", locale) + f" {time:%H:%M}" * any((time.hour, time.minute))
    return markdown.text(cell, CELL_CHARS)


def _number(number: Decimal, column: Column, places: int | None, as_percent: bool, locale: Locale) -> str:
    """To two decimals unless it says otherwise, or to three significant digits if it is below one."""
    number = number / 100 if column.is_in_cents else number * 100 if as_percent else number
    if places is None:
        is_whole = number == number.to_integral_value() and not column.is_in_cents
        places = 0 if is_whole else 1 if as_percent else 2 if abs(number) >= 1 or column.is_in_cents else None
    if places is None:
        number = round(number, 2 - number.adjusted()).normalize()
        places = max(0, -int(number.as_tuple().exponent))
    pattern = (locale.percent_formats if as_percent else locale.decimal_formats)[None].pattern
    pattern = re.sub(r"0(?:\.#+)?(?![0#,])", "0" + f".{'0' * places}" * bool(places), pattern)
    return numbers.format_decimal(number / 100 if as_percent else number, pattern, locale)
