"""A result's cells as points, or the reason why a chart of them would mislead."""

import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

from agents.harness.results import Result
from agents.tools.calculation.lookup import column_of
from agents.tools.charting.sequences import PERIOD, skipped_moments, skipped_periods, skipped_years
from agents.tools.exporting.cells import NUMBER
from workspace.common.durations import UNIT_SECONDS, seconds_in
from workspace.common.errors import Problem
from workspace.common.text import shorten, text_or_json

Kind = Literal["bar", "line", "area", "scatter", "pie"]
Scale = Literal["time", "period", "number", "category"]

MAX_POINTS = 5000
MAX_CATEGORIES = 60
MAX_BARS = 150
MAX_SERIES = 10


class Point(NamedTuple):
    x: Any
    y: float | None
    series: str


@dataclass(frozen=True)
class Points:
    kind: Kind
    scale: Scale
    all: list[Point]
    x_title: str
    y_title: str

    @property
    def xs(self) -> list[Any]:
        return list(dict.fromkeys(point.x for point in self.all))

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(point.series for point in self.all))


def points_of(result: Result, kind: Kind, x: str, ys: list[str], series: str, zone: str) -> Points:
    if result.truncated or result.provenance.partial_count or result.provenance.partial_columns:
        raise Problem(f"{result.id} rests on CUT rows, so its chart would mislead. Aggregate in the query.")
    if (series and len(ys) > 1) or (kind == "pie" and (series or len(ys) > 1)):
        raise Problem("Give one `y` with `series`. A pie takes one `y` and no `series`.")
    _at_most(len(ys), MAX_SERIES, "series")
    _at_most(len(result.rows) * len(ys), MAX_POINTS, "points")
    x_unit, y_unit = _unit_of(_cells(result, x)), _unit_of([cell for y in ys for cell in _cells(result, y)])
    # Bars and slices of durations are named, not measured.
    x_unit = x_unit if kind not in ("bar", "pie") else ""
    scale, xs = _axis(_in_unit(_cells(result, x), x_unit), kind, zone)
    points = []
    for y in ys:
        names = map(_label, _cells(result, series)) if series else [_title(y)] * len(xs)
        numbers = _numbers(_in_unit(_cells(result, y), y_unit), y)
        points += [Point(*each) for each in zip(xs, numbers, names, strict=True)]
    y_title = _title(ys[0], y_unit) if len(ys) == 1 else _title(y_unit)
    found = Points(kind, scale, points, _title(x, x_unit), y_title)
    _check(found, result.id, x)
    if scale == "period":
        found = replace(found, all=sorted(points, key=lambda point: point.x))
    return _with_gaps(found) if kind in ("line", "area") and scale != "category" else found


def plain(text: str) -> str:
    """On one line, and without the characters that XML refuses."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _with_gaps(points: Points) -> Points:
    """With an empty point wherever a line would otherwise be drawn through a place that has no value."""
    skipped_in: Any = {"time": skipped_moments, "period": skipped_periods, "number": skipped_years}[
        points.scale
    ]
    if points.scale == "period":
        xs = sorted(points.xs)
        places = dict.fromkeys(points.series, sorted({*xs, *skipped_in(xs)}))
    else:
        own = {
            name: sorted(point.x for point in points.all if point.series == name) for name in points.series
        }
        places = {name: sorted([*xs, *skipped_in(xs)]) for name, xs in own.items()}
        if points.kind == "area":  # Stacked areas must all have the same places.
            places = dict.fromkeys(own, sorted([*points.xs, *skipped_in(sorted(points.xs))]))
    values = {(point.x, point.series): point.y for point in points.all}
    return replace(
        points, all=[Point(x, values.get((x, name)), name) for name, xs in places.items() for x in xs]
    )


def _check(points: Points, result: str, x: str) -> None:
    values = [point.y for point in points.all if point.y is not None]
    if not values:
        raise Problem(f"{result} has no values to draw.")
    _at_most(len(points.series), MAX_SERIES, "series")
    if points.kind == "bar" or (points.scale == "category" and points.kind != "pie"):
        _at_most(len(points.xs), MAX_CATEGORIES, "categories")
    if points.kind == "bar":
        _at_most(len(points.xs) * len(points.series), MAX_BARS, "bars")
    if points.kind == "pie" and (min(values) < 0 or not max(values)):
        raise Problem("A pie needs parts above zero. Use bars.")
    [((twice, _), count)] = Counter((point.x, point.series) for point in points.all).most_common(1)
    if count > 1 and points.kind != "scatter":
        raise Problem(f"{count} rows have {shorten(str(twice), 60)} as `{x}`. Aggregate, or name a `series`.")


def _at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Problem(
            f"That is {count:,} {what}, and a chart can show {limit:,}. Aggregate, or keep the top few."
        )


def _cells(result: Result, column: str) -> list[Any]:
    at = column_of(result, column)
    return [row[at] for row in result.rows]


def _number(cell: Any) -> float | None:
    is_number = type(cell) in (int, float) or (isinstance(cell, str) and NUMBER.fullmatch(cell))
    return float(cell) if is_number and math.isfinite(float(cell)) else None


def _unit_of(cells: list[Any]) -> str:
    """For durations, the largest unit of which the longest has two or more. Empty for anything else."""
    present = [cell for cell in cells if cell is not None]
    lengths = [abs(length) for cell in present if (length := seconds_in(cell)) is not None]
    if not lengths or len(lengths) < len(present):
        return ""
    longest = max(lengths)
    return next(
        (unit for unit in ("days", "hours", "minutes") if longest >= 2 * UNIT_SECONDS[unit]), "seconds"
    )


def _in_unit(cells: list[Any], unit: str) -> list[Any]:
    if not unit:
        return cells
    return [
        None if (length := seconds_in(cell)) is None else float(length) / UNIT_SECONDS[unit] for cell in cells
    ]


def _numbers(cells: list[Any], column: str) -> list[float | None]:
    for cell in cells:
        if cell is not None and _number(cell) is None:
            raise Problem(
                f"`y` takes numbers or durations, and `{column}` holds {shorten(text_or_json(cell), 60)}."
            )
    return [_number(cell) for cell in cells]


def _axis(cells: list[Any], kind: Kind, zone: str) -> tuple[Scale, list[Any]]:
    labels = [_label(cell) for cell in cells]
    if _are_periods(labels) and not (kind == "scatter" and labels[0].isdecimal()):
        return "period", labels
    with suppress(ValueError, OverflowError):
        return "time", _moments([_as_day(cell) for cell in cells] if kind != "scatter" else cells, zone)
    numbers = [_number(cell) for cell in cells]
    if kind not in ("bar", "pie") and None not in numbers:
        return "number", numbers
    if kind == "scatter" and all(
        cell is None or number is not None for cell, number in zip(cells, numbers, strict=True)
    ):
        return "number", numbers
    return "category", labels


def _are_periods(labels: list[str]) -> bool:
    matches = [match for label in labels if (match := PERIOD.fullmatch(label))]
    if len(matches) < len(labels) or len({match["joint"] for match in matches}) != 1:
        return False
    return all(match["joint"] or 1 <= int(match["part"]) <= 53 for match in matches)


def _as_day(cell: Any) -> Any:
    """20251031 is followed by 20251101, so as numbers they would lie far apart."""
    return re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", str(cell))


def _moments(cells: list[Any], zone: str) -> list[datetime]:
    """As the tenant's clocks show them. What has no zone is marked as UTC, so that the host's has no say."""
    if not all(isinstance(cell, str) and re.match(r"\d{4}-\d\d-\d\d", cell) for cell in cells):
        raise ValueError
    moments = [datetime.fromisoformat(cell) for cell in cells]
    # Midnights are days, in whatever zone the query cut them.
    if any(each.hour or each.minute for each in moments) and any(each.tzinfo for each in moments):
        clock = ZoneInfo(zone)
        moments = [each.astimezone(clock) if each.tzinfo else each.replace(tzinfo=clock) for each in moments]
        if any(each.hour or each.minute for each in moments):
            # With fixed offsets, since Python takes an hour that comes twice in one zone for the same hour.
            return [
                each.replace(tzinfo=timezone(each.utcoffset() or timedelta(), each.tzname() or ""))
                for each in moments
            ]
    return [moment.replace(tzinfo=UTC) for moment in moments]


def _label(cell: Any) -> str:
    return "(none)" if cell is None else shorten(plain(text_or_json(cell)[:300]), 200) or "(empty)"


def _title(column: str, unit: str = "") -> str:
    words = shorten(plain(column.replace("_", " ")), 60)
    return words[:1].upper() + words[1:] + (f" ({unit})" if unit else "")
