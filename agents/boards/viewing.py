"""A board as one member sees it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.conf import settings
from django.utils import timezone

from agents.boards import displays
from agents.boards.models import Board, Tile
from agents.boards.outcomes import FORBIDDING, NoRows, Outcome
from agents.boards.readings import Viewpoint, outcomes_for
from agents.boards.recipes import Dates, Recipe
from agents.boards.slices import Slice
from agents.harness.results import Result
from datasources.metrics.periods import Grain, first_day
from workspace.common.errors import Problem
from workspace.tenants.models import Member

#: Between two looks at tiles that are loading: a tenth of the time waited so far, within these.
SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.5


@dataclass(frozen=True)
class TileView:
    """A tile with its board's period and filters applied, for one viewer."""

    tile: Tile
    viewpoint: Viewpoint
    recipe: Recipe
    #: The board's filters that it can't follow.
    unfiltered: list[str]

    @classmethod
    def of(cls, tile: Tile, viewpoint: Viewpoint, chosen: Slice) -> "TileView":
        recipe, unfiltered = Recipe.model_validate(tile.recipe), list(chosen.filters)
        if recipe.metric:
            request, unfiltered = chosen.applied_to(recipe.metric, viewpoint.library)
            recipe = Recipe.of_metric(request)
        return cls(tile, viewpoint, recipe, unfiltered)

    @property
    def dates(self) -> Dates:
        return (
            "fixed" if displays.Display.model_validate(self.tile.display).names_a_day else self.recipe.dates
        )

    @property
    def is_covered(self) -> bool:
        return self.tile.is_covered_by(self.viewpoint.member)

    def result(self, outcome: Outcome) -> Result:
        """Its rows, as far as the viewer may have them. Raises NoRows."""
        result = outcome.as_result(self.request)
        if result.provenance.holds_literals and not self.is_covered:
            raise NoRows("literals")
        try:
            return displays.narrowed(displays.Display.model_validate(self.tile.display), result)
        except Problem:
            raise NoRows("moved") from None

    @property
    def request(self) -> dict[str, Any]:
        """For a metric tile, a body for `metrics/query`."""
        return self.recipe.metric.model_dump(mode="json", exclude_defaults=True) if self.recipe.metric else {}


def view(
    board: Board, viewer: Member, chosen: Slice, wait: float, *, is_refresh: bool = False
) -> dict[str, Any]:
    """Waits up to `wait` seconds for tiles that are loading."""
    asked_at, started = timezone.now(), time.monotonic()
    viewpoint, max_age = Viewpoint(viewer), 0 if is_refresh else settings.DESCANT_BOARD_SECONDS
    views = [TileView.of(tile, viewpoint, chosen) for tile in board.tiles.all()]
    keys = [viewpoint.key_for(each.recipe) for each in views]
    loading = {key: each.recipe for key, each in zip(keys, views, strict=True)}
    outcomes: dict[str, Outcome] = {}
    while loading:
        outcomes |= outcomes_for(viewpoint, loading, asked_at, max_age)
        loading = {key: recipe for key, recipe in loading.items() if key not in outcomes}
        if not loading or (waited := time.monotonic() - started) >= wait:
            break
        time.sleep(min(max(SHORTEST_PAUSE, waited / 10), LONGEST_PAUSE, wait - waited))
    return describe(board, viewer) | {
        "dimensions": _dimensions(views),
        "tiles": [_described(each, outcomes.get(key)) for key, each in zip(keys, views, strict=True)],
    }


def describe(board: Board, viewer: Member) -> dict[str, Any]:
    saved = {"period": None, "start": None, "end": None, "filters": {}} | board.slice
    about = {"id": board.pk, "title": board.title, "shared": board.shared, "owner": board.member.email}
    return about | {"mine": board.member_id == viewer.pk} | saved


def describe_tile(tile: Tile) -> dict[str, Any]:
    return {"id": tile.pk, "title": tile.title, "size": tile.size, "position": tile.position}


def _described(each: TileView, outcome: Outcome | None) -> dict[str, Any]:
    tile, display = each.tile, displays.Display.model_validate(each.tile.display)
    about = describe_tile(tile) | {
        "dates": each.dates,
        "pinned_at": tile.created_at,
        "display": display.kind,
    }
    if not outcome:
        return about | {"status": "loading"}
    try:
        result = each.result(outcome)
    except NoRows as error:
        return about | {
            "status": "forbidden" if error.reason in FORBIDDING else "failed",
            "reason": error.reason,
            "message": str(error),
            **({"cause": error.cause} if error.cause and each.is_covered else {}),
        }
    shown_as, chart = displays.shown_as(display, result, each.viewpoint.member.tenant.timezone)
    return about | {
        "status": "ok",
        "as_of": outcome.at,
        "columns": result.columns,
        "rows": result.rows,
        "truncated": result.truncated,
        "shown_as": shown_as,
        "chart": chart,
        "holds_literals": result.provenance.holds_literals,
        "unfiltered": each.unfiltered,
        **_about_its_metric(each, result),
    }


def _about_its_metric(each: TileView, result: Result) -> dict[str, Any]:
    if not (request := each.recipe.metric):
        return {}
    start, end = request.bounds(today := each.viewpoint.today)
    return {
        # Its filters are no secret of the author's: the rows came back, so the viewer can see those values.
        "metric": each.request,
        "metrics": [used.model_dump() for used in result.provenance.metrics],
        "start": start,
        "end": end,
        "running": bool(end and end > today and (not start or start <= today)),
        "cut_periods": _cut_periods(request.grain, start, end, today) if request.grain else [],
    }


def _cut_periods(grain: Grain, start: date | None, end: date | None, today: date) -> list[str]:
    """The ends of a series that hold fewer days than the rest, and so look like a rise or a fall."""
    is_first_cut = bool(start and first_day(start, grain) != start)
    is_last_cut = not end or end > today or first_day(end, grain) != end
    return ["first"] * is_first_cut + ["last"] * is_last_cut


def _dimensions(views: Sequence[TileView]) -> dict[str, str]:
    """What the board can be filtered by, each with a metric that has it."""
    found: dict[str, str] = {}
    for each in views:
        names = each.recipe.metric.metrics if each.recipe.metric else []
        for metric in filter(None, map(each.viewpoint.library.metrics.get, names)):
            found = dict.fromkeys(metric.dimensions, metric.name) | found
    return dict(sorted(found.items()))
