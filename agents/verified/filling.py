"""Puts values into a verified query, and results into its answer.

A value is a date, a number or one of the listed choices, so nothing that a user typed reaches a query.
"""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from agents.harness import markdown
from agents.harness.results import Result, unpadded
from agents.verified.entries import PLACEHOLDER, Entry
from agents.verified.matching import Value
from agents.verified.periods import Period
from datasources.stores.kinds import store_class
from datasources.stores.protocol import Store
from workspace.common.errors import Problem

SHOWN_ROWS = 50
_SENTENCE_END = re.compile(r"((?<=[.!?:])\s+|\n+)")


def filled_query(kind: str, query: Any, values: Mapping[str, Value], zone: str) -> Any:
    """A placeholder that is a whole string becomes a value. One inside a text becomes the store's literal."""
    store = store_class(kind)

    def value_of(slot: re.Match[str]) -> datetime | str | int:
        if isinstance(value := values[slot[1]], Period):
            return datetime.combine(getattr(value, slot[2]), time(), ZoneInfo(zone))
        return value

    def literal(slot: re.Match[str]) -> str:
        if slot[1] not in values:
            return slot[0]
        return str(value) if isinstance(value := value_of(slot), int) else store.literal(value)

    def fill(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(fill, node))
        if isinstance(node, dict):
            return {key: fill(item) for key, item in node.items()}
        if not isinstance(node, str):
            return node
        if (slot := PLACEHOLDER.fullmatch(node)) and slot[1] in values:
            return value.isoformat() if isinstance(value := value_of(slot), datetime) else value
        return PLACEHOLDER.sub(literal, node)

    if isinstance(query, str):
        with suppress(ValueError):  # An object may have been written as JSON text.
            query = json.loads(query)
    return fill(with_typed_times(store, query, [name for name in values if isinstance(values[name], Period)]))


def with_typed_times(store: type[Store], node: Any, periods: Collection[str]) -> Any:
    """Writes each end of a period as the store writes a time, unless the query's author already has."""
    if isinstance(node, list):
        return [with_typed_times(store, item, periods) for item in node]
    if isinstance(node, dict):
        if any(store.time_value(item) == node for item in node.values()):
            return node
        return {key: with_typed_times(store, item, periods) for key, item in node.items()}
    is_time = isinstance(node, str) and (slot := PLACEHOLDER.fullmatch(node)) and slot[1] in periods
    return store.time_value(node) if is_time else node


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
