"""A chart's points as JSON, from which a browser draws it in its own size, colours and language."""

from datetime import datetime
from typing import Any

from typing_extensions import TypedDict

from agents.tools.charting.points import Kind, Points, Scale, plain
from workspace.artifacts.models import Artifact
from workspace.common.text import shorten


class Series(TypedDict):
    name: str
    #: Pairs of x and y. A null y is a gap.
    points: list[list[Any]]


class Sketch(TypedDict):
    kind: Kind
    scale: Scale
    x_title: str
    y_title: str
    series: list[Series]


def sketch_of(points: Points) -> Sketch:
    """A time is in ISO 8601, as the tenant's clocks show it."""
    series: dict[str, list[list[Any]]] = {name: [] for name in points.series}
    for x, y, name in points.all:
        series[name].append([x.isoformat() if isinstance(x, datetime) else x, y])
    return {
        "kind": points.kind,
        "scale": points.scale,
        "x_title": points.x_title,
        "y_title": points.y_title,
        "series": [{"name": name, "points": pairs} for name, pairs in series.items()],
    }


def sketched(points: Points, title: str, **origin: Any) -> dict[str, Any]:
    """For the details of a chart's file. `origin` is what it takes to pin the chart."""
    return {Artifact.SKETCH: {"title": shorten(plain(title), 200), **sketch_of(points), **origin}}
