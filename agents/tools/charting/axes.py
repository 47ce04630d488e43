"""Ticks and labels that suit the values."""

import json
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from agents.tools.charting.points import Points
from agents.tools.charting.sequences import are_years

Spec = dict[str, Any]
MAX_TICKS = 8
MAX_PERIOD_TICKS = 12
_SHORT = "abs(datum.value) < 1000 ? format(datum.value, '~g') : replace(format(datum.value, '~s'), 'G', 'B')"


def date_format(moments: Sequence[datetime]) -> str:
    if any(moment.hour or moment.minute for moment in moments):
        clock = "%H:%M" if len({moment.date() for moment in moments}) == 1 else "%-d %b %H:%M"
        # When the clocks go back, only the zone's name tells two hours apart.
        return clock + " %Z" * (len({moment.replace(tzinfo=None) for moment in moments}) < len(set(moments)))
    if all(moment.day == 1 for moment in moments):
        return "%Y" if all(moment.month == 1 for moment in moments) else "%b %Y"
    return "%-d %b" if len({moment.year for moment in moments}) == 1 else "%-d %b %Y"


def figure(value: float, among: Sequence[float]) -> str:
    """With as many decimals as its neighbours, and no more than they need."""
    largest = max(map(abs, among))
    if largest < 0.1:
        return f"{value:.2g}".replace("-", "−")
    decimals = 0 if largest >= 1000 else next((n for n in (0, 1) if all(round(v, n) == v for v in among)), 2)
    return f"{value:,.{decimals}f}".replace("-", "−")


def measure(field: str, title: str, values: Sequence[float]) -> Spec:
    axis: Spec = {"tickCount": 5, "domain": False, "ticks": False, "format": ",~f"}
    if all(value.is_integer() for value in values):
        axis |= {"tickMinStep": 1, "tickCount": min(5, max(1, *map(abs, values)))}
    if max(map(abs, values)) >= 100_000:
        axis["labelExpr"] = _SHORT
    return {"field": field, "type": "quantitative", "title": title or None, "axis": axis}


def along(points: Points) -> Spec:
    """The x of a line, an area or a scatter."""
    xs = [x for x in points.xs if x is not None]
    axis: Spec
    if points.scale == "category":
        axis = {"labelAngle": 0 if len(xs) * max(map(len, xs)) < 80 else -40, "labelOverlap": "parity"}
        return {"field": "x", "type": "ordinal", "sort": None, "title": None, "axis": axis}
    if points.scale == "period":
        axis = {"labelAngle": 0, "values": xs[:: math.ceil(len(xs) / MAX_PERIOD_TICKS)]}
        return {"field": "x", "type": "ordinal", "title": None, "axis": axis}
    if points.scale == "time":
        axis = {"grid": False, "labelOverlap": "greedy", "labelSeparation": 12}
        if points.kind != "scatter":
            # Ticks at the data's own places, so that none falls between two months or two years.
            known = sorted({point.x for point in points.all if point.y is not None})
            ticks, pattern = known[:: math.ceil(len(known) / MAX_TICKS)], date_format(known)
            # Vega knows only UTC and the host's zone, so it is given the labels.
            places, labels = (
                [tick.timestamp() * 1000 for tick in ticks],
                [tick.strftime(pattern) for tick in ticks],
            )
            label = f"{json.dumps(labels)}[indexof({json.dumps(places)}, time(datum.value))]"
            axis |= {"values": places, "labelExpr": label}
        return {"field": "x", "type": "temporal", "scale": {"type": "utc"}, "title": None, "axis": axis}
    spec: Spec = measure("x", points.x_title, xs) | {"scale": {"zero": False, "padding": 12}}
    if points.kind != "scatter":
        spec["scale"] = {"zero": False, "nice": False}
        spec["axis"] |= {"grid": False, "domain": True, "ticks": True, "tickCount": MAX_TICKS}
    # Years, and numbers that differ only in their last digits, such as ids, are names more than amounts.
    if are_years(xs) or (all(x.is_integer() for x in xs) and 100 * (max(xs) - min(xs)) < min(xs)):
        spec["axis"]["format"] = "d"
        spec["axis"].pop("labelExpr", None)
    return spec
