"""Puts values into a verified query, and results into its answer.

A value is a date, a number or one of the listed choices, so nothing that a user typed reaches a query.
"""

import json
import re
from collections.abc import Collection, Mapping
from datetime import datetime, time
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from agents.harness import markdown
from agents.harness.results import Result, unpadded
from agents.verified.entries import PLACEHOLDER, Entry
from agents.verified.matching import Value
from agents.verified.periods import Period
from workspace.common.errors import Problem

SHOWN_ROWS = 50
_SENTENCE_END = re.compile(r"((?<=[.!?:])\s+|\n+)")


def filled_query(query: Any, values: Mapping[str, Value], zone: str) -> Any:
    def value_of(slot: re.Match[str]) -> datetime | str | int:
        value = values[slot[1]]
        return (
            datetime.combine(getattr(value, slot[2]), time(), ZoneInfo(zone))
            if isinstance(value, Period)
            else value
        )

    def literal(slot: re.Match[str]) -> str:
        if slot[1] not in values:
            return slot[0]
        if isinstance(value := value_of(slot), int):
            return str(value)
        text = value if isinstance(value, str) else value.isoformat()
        return (
            "'" + text.replace("'", "''") + "'"
            if isinstance(query, str)
            else json.dumps(text, ensure_ascii=False)
        )

    def fill(text: str) -> Any:
        if (slot := PLACEHOLDER.fullmatch(text)) and slot[1] in values:
            return value.isoformat() if isinstance(value := value_of(slot), datetime) else value
        return PLACEHOLDER.sub(literal, text)

    def walk(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(walk, node))
        if isinstance(node, dict):
            return {key: walk(item) for key, item in node.items()}
        return fill(node) if isinstance(node, str) else node

    return walk(with_typed_dates(query, [name for name in values if isinstance(values[name], Period)]))


def with_typed_dates(query: Any, periods: Collection[str]) -> Any:
    """In a pipeline, an end of a period stands for a date, which a plain string never matches."""
    if isinstance(query, list):
        return [with_typed_dates(item, periods) for item in query]
    if isinstance(query, dict) and "$date" not in query:
        return {key: with_typed_dates(item, periods) for key, item in query.items()}
    is_date = isinstance(query, str) and (slot := PLACEHOLDER.fullmatch(query)) and slot[1] in periods
    return {"$date": query} if is_date else query


def has_rows(entry: Entry, results: Mapping[str, Any]) -> bool:
    """Whether every cell and table that the answer shows is there. Raises a Problem for an unknown column."""
    for name, column in PLACEHOLDER.findall(entry.answer):
        if (result := results.get(name)) and not result.rows:
            return False
        if result and column:
            if column not in result.columns:
                raise Problem(f"`{name}` has no column `{column}`.")
            if result.rows[0][result.columns.index(column)] is None:
                return False
    return True


def filled_answer(entry: Entry, values: Mapping[str, Value], results: Mapping[str, Result]) -> str:
    """Each sentence cites the results that it shows, or whose table it introduces."""

    def text_of(slot: re.Match[str]) -> str:
        if slot[1] in values:
            return markdown.text(str(values[slot[1]]), 200)
        result = results[slot[1]]
        if slot[2]:
            return markdown.text(_readable(result.rows[0][result.columns.index(slot[2])]), 200)
        headings = [column.replace("_", " ").capitalize() for column in result.columns]
        table = markdown.table(headings, [list(map(_readable, row)) for row in result.rows[:SHOWN_ROWS]])
        is_cut = result.truncated or len(result.rows) > SHOWN_ROWS
        return table + "\n\nOnly the first rows are shown." * is_cut

    def cited(sentence: str, names: list[str]) -> str:
        marks = "".join(f"[{results[name].id}]" for name in dict.fromkeys(names) if name in results)
        return re.sub(r"[.!?:]?$", rf" {marks}\g<0>", sentence, count=1) if marks else sentence

    def table_in(piece: str) -> list[str]:
        slot = PLACEHOLDER.fullmatch(piece)
        return [slot[1]] if slot and not slot[2] and slot[1] in results else []

    if not has_rows(entry, results):
        return cited(PLACEHOLDER.sub(text_of, entry.empty), list(results))
    pieces = _SENTENCE_END.split(entry.answer)
    filled = [PLACEHOLDER.sub(text_of, piece) for piece in pieces]
    for at in range(0, len(pieces), 2):
        if not (names := table_in(pieces[at])):
            shown = [name for name, _ in PLACEHOLDER.findall(pieces[at])]
            filled[at] = cited(filled[at], [*shown, *table_in("".join(pieces[at + 2 : at + 3]))])
        else:
            introduced = at and not table_in(pieces[at - 2])
            filled[at] = (
                f"\n\n{filled[at]}\n\n" if introduced else f"\n\n{cited('Found:', names)}\n\n{filled[at]}\n\n"
            )
    return re.sub(r"\s*\n\n\s*", "\n\n", "".join(filled)).strip()


def _readable(cell: Any) -> Any:
    """Separators only from five digits, which leaves a year alone."""
    is_number = type(cell) in (int, float) or (
        isinstance(cell, str) and re.fullmatch(r"-?[1-9]\d*\.\d+", cell)
    )
    cell = unpadded(cell)
    if is_number and (abs(number := Decimal(str(cell))) >= 10_000 or type(cell) is not int):
        return f"{number:,f}"
    return "" if cell is None else cell
