"""How a tile shows its rows: as a number, a table or a chart."""

import re
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from agents.harness.results import Result
from agents.tools.charting.points import Kind, points_of
from agents.tools.charting.sketches import Sketch, sketch_of
from agents.tools.exporting.cells import NUMBER
from workspace.common.durations import seconds_in
from workspace.common.errors import Problem

Shown = Literal["number", "table"] | Kind
#: With more, a tile that chooses for itself is a table.
MOST_NUMBERS, MOST_BARS = 4, 12
A_PERIOD = re.compile(r"\d{4}-(\d\d|[QW]\d)")


class Display(BaseModel, extra="forbid"):
    kind: Literal["auto"] | Shown = "auto"
    #: A chart's columns, as the `chart` tool takes them. What is left out is chosen from the rows.
    x: str = Field("", max_length=500)
    y: list[str] = Field([], max_length=10)
    series: str = Field("", max_length=500)
    #: For one figure of a table: the cells that tell its row from the others. Its column is `y`.
    row: dict[str, Any] | None = None

    @property
    def names_a_day(self) -> bool:
        return any(A_PERIOD.match(str(cell)) for cell in (self.row or {}).values())


def is_amount(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(NUMBER.fullmatch(cell)) or seconds_in(cell) is not None
    return type(cell) in (int, float)


def figure_at(result: Result, row: int, column: int) -> Display:
    """The row is remembered by what it says, since its position may change."""
    if not (0 <= row < len(result.rows) and 0 <= column < len(result.columns)):
        raise Problem(f"{result.id} has no such cell.", status=422)
    amounts, name = _amounts(result), result.columns[column]
    labels = dict(zip(result.columns, result.rows[row], strict=True))
    labels = {key: cell for key, cell in labels.items() if key not in amounts and key != name}
    display = Display(kind="number", y=[name], row=labels if len(result.rows) > 1 else {})
    if result.columns.count(name) > 1 or len(_matching(display, result)) > 1:
        raise Problem("Nothing tells that figure's row from the others, so pin the whole table.", status=422)
    return display


def narrowed(display: Display, result: Result) -> Result:
    """To the pinned figure, if there is one. Raises a Problem if it can no longer be told which that is."""
    if display.row is None:
        return result
    wanted = [*display.row, *display.y]
    if not set(wanted) <= set(result.columns) or len(rows := _matching(display, result)) > 1:
        raise Problem("The figure is no longer in one row.")
    if result.truncated and not rows:
        raise Problem("The figure may be among the rows that were cut.")
    places = list(map(result.columns.index, wanted))
    return replace(result, columns=wanted, rows=[[row[at] for at in places] for row in rows], truncated=False)


def shown_as(display: Display, result: Result, zone: str) -> tuple[Shown, Sketch | None]:
    """Rows that don't suit the display are shown as a table, which can't mislead."""
    amounts = display.y or _amounts(result)
    labels = [column for column in result.columns if column not in amounts]
    kind = _suited(result, amounts, labels) if display.kind == "auto" else display.kind
    if kind == "number":
        return ("number" if len(result.rows) <= 1 else "table"), None
    if kind == "table" or not (amounts and (display.x or labels)):
        return "table", None
    x, series = (display.x, display.series) if display.x else (*labels, "")[:2]
    if result.provenance.basis == "metric" and len(labels) == 1 and not result.query.get("grain"):
        result = _largest_first(result)
    try:
        return kind, sketch_of(points_of(result, kind, x, amounts, series, zone))
    except Problem:
        return "table", None


def _largest_first(result: Result) -> Result:
    if not all(NUMBER.fullmatch(str(row[-1] or 0)) for row in result.rows):
        return result
    return replace(result, rows=sorted(result.rows, key=lambda row: -float(row[-1] or 0)))


def _suited(result: Result, amounts: list[str], labels: list[str]) -> Shown:
    if len(result.rows) == 1 and not labels and len(amounts) <= MOST_NUMBERS:
        return "number"
    # Only of a metric is it known what its columns mean. Two would share an axis that suits neither.
    if result.provenance.basis != "metric" or len(amounts) != 1 or not labels:
        return "table"
    if result.query.get("grain"):
        return "line" if len(labels) <= 2 else "table"
    return "bar" if len(labels) == 1 and len(result.rows) <= MOST_BARS else "table"


def _amounts(result: Result) -> list[str]:
    if result.provenance.basis == "metric":
        return [each.name for each in result.provenance.metrics]
    return [
        column
        for at, column in enumerate(result.columns)
        if all(row[at] is None or is_amount(row[at]) for row in result.rows)
    ]


def _matching(display: Display, result: Result) -> list[list[Any]]:
    wanted = {result.columns.index(column): cell for column, cell in (display.row or {}).items()}
    return [row for row in result.rows if all(row[at] == cell for at, cell in wanted.items())]
