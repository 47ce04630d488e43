"""A Vega-Lite specification for each kind of chart, and its rendering."""

import textwrap
from dataclasses import replace
from datetime import UTC, datetime

from agents.tools.charting.axes import Spec, along, date_format, figure, measure
from agents.tools.charting.points import Point, Points, plain
from agents.tools.charting.style import COLOURS, CONFIG, HEIGHT, WIDTH
from workspace.common.text import shorten

MAX_SLICES = 7
#: With more, the figures beside the bars would collide.
LABELLED_BARS = 24


def draw(points: Points, title: str) -> dict[str, bytes]:
    """By file ending."""
    import vl_convert  # It starts a JavaScript engine, which most workers never need.

    body = {"bar": _bars, "pie": _pie}.get(points.kind, _plot)(points)
    lines = textwrap.wrap(plain(title[:400]), 72, max_lines=2, placeholder="…")
    spec = {"width": WIDTH, "height": HEIGHT, "config": CONFIG, **({"title": lines} if lines else {}), **body}
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return {"png": vl_convert.svg_to_png(svg, scale=2), "svg": svg.encode()}


def _values(points: Points) -> list[float]:
    return [point.y for point in points.all if point.y is not None]


def _colour(points: Points) -> Spec:
    if len(points.series) == 1:
        return {}
    legend = {"orient": "top", "columns": 5 if max(map(len, points.series)) < 16 else 2}
    return {"color": {"field": "series", "scale": {"domain": points.series}, "legend": legend}}


def _as_categories(points: Points) -> Points:
    if points.scale != "time":
        return points
    pattern = date_format(points.xs)
    title = ""
    if pattern == "%b %Y" and len(years := {x.year for x in points.xs}) == 1:
        pattern, title = "%b", str(*years)  # Short enough for every bar to have its own.
    if len({x.strftime(pattern) for x in points.xs}) < len(points.xs):
        pattern = "%Y-%m-%d %H:%M:%S" + " %Z" * pattern.endswith("%Z")
    in_order = sorted(points.all, key=lambda point: point.x)
    return replace(
        points, x_title=title, all=[point._replace(x=point.x.strftime(pattern)) for point in in_order]
    )


def _milliseconds(moment: datetime, points: Points) -> float:
    """Vega chooses a scatter's ticks and labels them in UTC, so there the tenant's time must pass for that."""
    return (moment.replace(tzinfo=UTC) if points.kind == "scatter" else moment).timestamp() * 1000


def _lone(points: Points) -> list[int]:
    """The positions of values that have a gap or an end on each side, and so no line to show them."""
    found = []
    for name in points.series:
        own = [(at, point.y) for at, point in enumerate(points.all) if point.series == name]
        ys = [None, *(y for _, y in own), None]
        found += [
            at for n, (at, y) in enumerate(own) if y is not None and ys[n] is None and ys[n + 2] is None
        ]
    return found


def _plot(points: Points) -> Spec:
    order = {name: at for at, name in enumerate(points.series)}
    rows = [
        {
            "x": _milliseconds(x, points) if isinstance(x, datetime) else x,
            "y": y,
            "series": name,
            "order": order[name],
        }
        for x, y, name in points.all
    ]
    encoding = {"x": along(points), "y": measure("y", points.y_title, _values(points)), **_colour(points)}
    mark: Spec
    if points.kind == "scatter":
        encoding["y"]["scale"] = {"zero": False, "padding": 12}
        mark = {"type": "circle", "size": 60 if len(rows) < 300 else 22, "opacity": 0.7}
    elif points.kind == "line" or len(points.xs) == 1:  # An area of one point would be invisible.
        mark = {"type": "line", "strokeWidth": 2.2, "strokeJoin": "round", "point": len(points.xs) <= 31}
        if 0 < max(values := _values(points)) < 2 * min(values):  # From zero, it would look flat.
            encoding["y"]["scale"] = {"zero": False, "padding": 12}
    else:
        mark = {"type": "area", "opacity": 0.85}
        encoding["order"] = {"field": "order"}
    layers: list[Spec] = [{"mark": mark}]
    # In a stack, a dot would have to stand on the other series.
    if points.kind == "line" or (points.kind == "area" and len(order) == 1):
        layers.append(
            {"mark": {"type": "circle", "opacity": 1}, "data": {"values": [rows[at] for at in _lone(points)]}}
        )
    return {"data": {"values": rows}, "layer": layers, "encoding": encoding}


def _bars(points: Points) -> Spec:
    points, values = _as_categories(points), _values(points)
    count, bars = len(points.xs), len(points.xs) * len(points.series)
    in_sequence = points.scale in ("time", "period") or all(x.isdecimal() for x in points.xs)
    # Names are read across, so those that wouldn't fit under their bars go beside them.
    upright = in_sequence or count * (max(map(len, points.xs)) + 2) <= 90
    base, height = ("x", "y") if upright else ("y", "x")
    axis = {
        "ticks": False,
        "labelAngle": 0,
        "labelOverlap": "parity" if in_sequence else False,
        "labelSeparation": 8,
    }
    title = (in_sequence and points.x_title) or None
    encoding = {
        base: {"field": "x", "type": "nominal", "sort": None, "title": title, "axis": axis},
        height: measure("y", points.y_title, values),
    }
    axis["domain"] = min(values) >= 0  # Otherwise the line would stand where no bar starts.
    encoding[base]["scale"] = {"paddingInner": 0.28, "paddingOuter": 0.2}
    if len(points.series) > 1:
        encoding[f"{base}Offset"] = {"field": "series", "sort": points.series}
    rows = [
        {"x": x, "y": y, "series": name, "text": figure(y, values) if y is not None else ""}
        for x, y, name in points.all
    ]
    layers: list[Spec] = [{"mark": {"type": "bar", "cornerRadiusEnd": 2}, "encoding": _colour(points)}]
    if bars <= LABELLED_BARS and (not upright or bars * (max(len(row["text"]) for row in rows) + 1) <= 70):
        # The figures say what a grid would, and it would run through them.
        encoding[height]["axis"] = dict.fromkeys(("grid", "labels", "ticks", "domain"), False)
        place = {"baseline": "bottom", "dy": -4} if upright else {"align": "left", "dx": 5}
        # A negative bar's figure stands across the axis from it, clear of the names.
        at = {"text": {"field": "text"}, height: encoding[height] | {"field": "end"}}
        layers.append({"mark": {"type": "text", **place}, "encoding": at})
    size = (
        {"width": min(WIDTH, max(320, 110 * bars))}
        if upright
        else {"height": max(28 * count, (24 if bars <= LABELLED_BARS else 12) * bars)}
    )
    ends = [{"calculate": "max(datum.y, 0)", "as": "end"}]
    return {"data": {"values": rows}, "transform": ends, "encoding": encoding, "layer": layers, **size}


def _pie(points: Points) -> Spec:
    parts = sorted((each for each in _as_categories(points).all if each.y), key=lambda each: -(each.y or 0))
    colours = COLOURS[: len(parts)]
    if len(parts) > MAX_SLICES:
        parts, rest = parts[: MAX_SLICES - 1], parts[MAX_SLICES - 1 :]
        parts.append(Point(f"{len(rest)} others", sum(each.y or 0 for each in rest), ""))
        colours = [*COLOURS[: MAX_SLICES - 1], COLOURS[-1]]
    values = [part.y or 0 for part in parts]
    rows = [
        {
            "order": at,
            "y": value,
            "name": f"{shorten(part.x, 30)}: {figure(value, values)}",
            "share": f"{value / sum(values):.0%}" if value / sum(values) >= 0.03 else "",
        }
        for at, (part, value) in enumerate(zip(parts, values, strict=True))
    ]
    legend = {
        "title": points.y_title,
        "titleFontSize": 13,
        "titlePadding": 10,
        "labelFontSize": 13,
        "rowPadding": 8,
        "labelLimit": 340,
        "offset": 24,
    }
    colour = {"field": "name", "sort": None, "scale": {"range": colours}, "legend": legend}
    return {
        "width": HEIGHT,
        "data": {"values": rows},
        "encoding": {
            "theta": {"field": "y", "type": "quantitative", "stack": True},
            "order": {"field": "order"},
        },
        "layer": [
            {"mark": {"type": "arc", "outerRadius": 138, "stroke": "white"}, "encoding": {"color": colour}},
            {
                "mark": {"type": "text", "radius": 158, "fontSize": 13},
                "encoding": {"text": {"field": "share"}},
            },
        ],
    }
