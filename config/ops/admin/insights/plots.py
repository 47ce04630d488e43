"""Weekly figures as the shapes of small SVG plots. Vega would load a JavaScript engine into the web process."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

MOST_WEEKS, LEAST_WEEKS = 52, 4
#: The plot's area inside the template's 380 by 170 view box.
LEFT, RIGHT, TOP, BOTTOM = 48, 374, 10, 146


@dataclass(frozen=True)
class Figure:
    title: str
    key: str
    spelt: Callable[[float], str] = "{:,.0f}".format
    #: Otherwise the tenants' values add up, and are stacked.
    is_line: bool = False
    #: Drawn downwards from zero.
    against: str = ""
    is_count: bool = True


def dollars(usd: float) -> str:
    return f"${usd:,.0f}" if usd >= 100 or not usd else f"${usd:,.2f}" if usd >= 0.01 else f"${usd:.4f}"


FIGURES = (
    Figure("Questions", "questions"),
    Figure("Cost", "cost", dollars, is_count=False),
    Figure("Time to answer (median)", "time", "{:.3g} s".format, is_line=True, is_count=False),
    Figure("Ratings (good above, bad below)", "rated_up_count", against="rated_down_count"),
    Figure("Answers with unverified figures", "unverified_count"),
    Figure("Refusals", "refused_count"),
)


@dataclass
class Plot:
    title: str
    #: Each mark has the number of its `colour`, and a `label`.
    bars: list[dict[str, Any]] = field(default_factory=list)
    dots: list[dict[str, Any]] = field(default_factory=list)
    lines: dict[int, str] = field(default_factory=dict)
    levels: list[dict[str, Any]] = field(default_factory=list)
    dates: list[dict[str, Any]] = field(default_factory=list)


def weeks_until(last: date, first: date) -> list[date]:
    count = min(MOST_WEEKS, max(LEAST_WEEKS, (last - first).days // 7 + 1))
    return [last - timedelta(weeks=ago) for ago in reversed(range(count))]


def plot(
    figure: Figure, rows: Sequence[Mapping[str, Any]], weeks: Sequence[date], names: Mapping[int, str]
) -> Plot:
    """`names` has each series, in the order of the colours."""
    colours, width = {series: at for at, series in enumerate(names)}, (RIGHT - LEFT) / len(weeks)
    middles = {week: round(LEFT + width * (at + 0.5), 1) for at, week in enumerate(weeks)}
    rows = sorted(
        (row for row in rows if row["week"] in middles), key=lambda row: (row["week"], colours[row["series"]])
    )
    high, low = (_extent(figure, rows, key) for key in (figure.key, figure.against))
    high = high or (low if low else 2)

    def y(value: float) -> float:
        return round(TOP + (BOTTOM - TOP) * (high - value) / (high + low), 1)

    def mark(row: Mapping[str, Any], value: float) -> dict[str, Any]:
        label = f"{names[row['series']]}, week of {row['week']:%-d %b %Y}: {figure.spelt(value)}"
        return {"colour": colours[row["series"]], "label": label}

    made = Plot(figure.title)
    levels = (high, 0, -low) if low else (high, high / 2, 0)
    made.levels = [{"y": y(level), "text": figure.spelt(abs(level))} for level in levels]
    made.dates = [
        {"x": middles[week], "text": f"{week:%-d %b}"} for week in weeks[:: math.ceil(len(weeks) / 5)]
    ]
    if figure.is_line:
        for row in (row for row in rows if row[figure.key] is not None):
            x, at, colour = middles[row["week"]], y(row[figure.key]), colours[row["series"]]
            made.dots.append(mark(row, row[figure.key]) | {"x": x, "y": at})
            made.lines[colour] = f"{made.lines.get(colour, '')} {x},{at}"
        return made
    thickness = round(min(width * 0.8, 36), 1)
    for key, sign in ((figure.key, 1), (figure.against, -1)):
        stacked = dict.fromkeys(weeks, 0.0)
        for row in (row for row in rows if row.get(key)):
            start = stacked[row["week"]]
            stacked[row["week"]] += sign * row[key]
            top, bottom = sorted((y(start), y(stacked[row["week"]])))
            place = {
                "x": round(middles[row["week"]] - thickness / 2, 1),
                "y": top,
                "height": round(bottom - top, 1),
            }
            made.bars.append(mark(row, row[key]) | place | {"width": thickness})
    return made


def _extent(figure: Figure, rows: Sequence[Mapping[str, Any]], key: str) -> float:
    """A round number that the tallest mark fits under, and whose half is round too."""
    totals: dict[date, float] = {}
    for row in rows:
        value, so_far = row.get(key) or 0, totals.get(row["week"], 0)
        totals[row["week"]] = max(so_far, value) if figure.is_line else so_far + value
    if not (most := max(totals.values(), default=0)):
        return 0
    unit = 10 ** math.floor(math.log10(most))
    fitting = next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= most)
    return float(fitting + fitting % 2 if figure.is_count else fitting)
