"""Finds the results and columns that a model names, or tells it what there is."""

from collections.abc import Sequence

from agents.harness.results import Result, Results
from workspace.common.errors import Problem
from workspace.common.text import shorten


def result_of(results: Results, name: str) -> Result:
    if result := results.get(name.strip("[]").lower()):
        return result
    raise Problem(f"There is no result {shorten(name, 40)}. Use the id of a result that you were shown.")


def distinct(columns: Sequence[str]) -> list[str]:
    """A second `id` becomes `id_2`. Case makes no difference, as in DuckDB."""
    own = {column.lower() for column in columns}
    names: dict[str, str] = {}
    for column in columns:
        name, copy = column or "column", 1
        while name.lower() in names or (name != column and name.lower() in own):
            copy += 1
            name = f"{column or 'column'}_{copy}"
        names[name.lower()] = name
    return list(names.values())


def column_of(result: Result, name: str) -> int:
    if name in result.columns:
        return result.columns.index(name)
    names = distinct(result.columns)
    for at, column in enumerate(names):
        if column.lower() == name.lower():
            return at
    raise Problem(
        f"{result.id} has no column `{shorten(name, 60)}`. It has: {shorten(', '.join(names), 600)}."
    )
