"""Every change to a board. Only its owner makes one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from agents.boards import displays, pinning
from agents.boards.displays import Display
from agents.boards.models import TITLE_CHARS, Board, Tile
from agents.boards.readings import Viewpoint
from agents.boards.recipes import Recipe
from agents.boards.slices import Slice
from agents.metrics.requests import MetricQuery
from datasources.metrics.querying import checked_filters
from datasources.metrics.reading import Reader
from datasources.stores.errors import StoreError
from workspace.common.errors import Conflict, Forbidden, NotFound, Problem
from workspace.common.text import storable, storable_json
from workspace.runtime.stop import Stopped
from workspace.tenants.actions import audit
from workspace.tenants.models import Member

#: For each member, and for each board.
MAX_BOARDS, MAX_TILES = 100, 30


@dataclass(frozen=True)
class Content:
    """What a new tile shows."""

    recipe: Recipe
    display: Display
    is_one_number: bool


def visible_to(member: Member) -> QuerySet[Board]:
    shared = Q(shared=True, member__tenant=member.tenant_id, member__active=True)
    return Board.objects.filter(Q(member=member) | shared).select_related("member")


def get(member: Member, board_id: UUID) -> Board:
    if not (board := visible_to(member).filter(pk=board_id).first()):
        raise NotFound("There is no such board.")
    return board


def get_own(member: Member, board_id: UUID) -> Board:
    if (board := get(member, board_id)).member_id != member.pk:
        raise Forbidden("Only its owner may change a board.")
    return board


def get_tile(board: Board, tile_id: UUID) -> Tile:
    if not (tile := board.tiles.filter(pk=tile_id).first()):
        raise NotFound("There is no such tile.")
    return tile


@transaction.atomic
def create(member: Member, title: str) -> Board:
    Member.objects.select_for_update(no_key=True).get(pk=member.pk)
    if member.boards.count() >= MAX_BOARDS:
        raise Conflict(f"A member can have {MAX_BOARDS} boards. Delete one first.")
    return Board.objects.create(member=member, title=_checked_title(title))


def change(
    board: Board, *, title: str | None = None, shared: bool | None = None, chosen: Slice | None = None
) -> None:
    """What is None stays."""
    changes: dict[str, Any] = {}
    if title is not None:
        changes["title"] = _checked_title(title)
    if chosen is not None:
        changes["slice"] = storable_json(checked_slice(board.member, chosen).stored())
    if shared is not None and shared != board.shared:
        changes["shared"] = shared
    with transaction.atomic():
        Board.objects.filter(pk=board.pk).update(**changes)
        if "shared" in changes:
            audit(board.member, "share_board" if shared else "unshare_board", str(board.pk))
    vars(board).update(changes)


def checked_slice(member: Member, chosen: Slice) -> Slice:
    start, end = chosen.bounds(Viewpoint(member).today)
    if start and end and start >= end:
        raise Problem("`end` is the day after the period's last, so it must be later than `start`.")
    return chosen


def delete(board: Board) -> None:
    board.delete()


def metric_content(member: Member, request: MetricQuery, display: Display) -> Content:
    reader = Reader(member)
    # A source's trouble is no fault of the tile's, which says so for as long as it lasts.
    with suppress(StoreError, Stopped):
        checked_filters(reader, request.request(reader.today))
    return Content(Recipe.of_metric(request), display, not (request.by or request.grain))


def pinned_content(
    member: Member, conversation_id: UUID, result_id: str, display: Display, cell: list[int] | None = None
) -> Content:
    """`cell` is the row and column of the one figure to show."""
    results = pinning.OwnResults(member, conversation_id)
    recipe, result = pinning.recipe_for(results, result_id), results.require(result_id)
    display = displays.figure_at(result, *cell) if cell else display
    if cell and recipe.metric:
        return metric_content(member, pinning.one_figure(recipe.metric, result, *cell), Display())
    shown_as, _ = displays.shown_as(display, displays.narrowed(display, result), member.tenant.timezone)
    return Content(recipe, display, shown_as == "number")


def add_tile(board: Board, title: str, content: Content, size: str | None = None) -> Tile:
    """One that the board has already is not added again, so a double click or a retry makes one tile."""
    title = _checked_title(title)
    recipe = storable_json(content.recipe.stored())
    display = storable_json(content.display.model_dump(exclude_defaults=True))
    with _tiles_of(board) as tiles:
        for tile in tiles:
            if (tile.title, tile.recipe, tile.display) == (title, recipe, display):
                return tile
        if len(tiles) >= MAX_TILES:
            raise Conflict(f"A board can have {MAX_TILES} tiles. Remove one, or start another board.")
        return board.tiles.create(
            title=title,
            position=len(tiles),
            size=size or (Tile.Size.SMALL if content.is_one_number else Tile.Size.MEDIUM),
            recipe=recipe,
            display=display,
            rights=board.member.rights.stamp,
        )


def change_tile(
    tile: Tile,
    *,
    title: str | None = None,
    size: str | None = None,
    position: int | None = None,
    display: str | None = None,
) -> None:
    """What is None stays."""
    changes: dict[str, Any] = {"size": size} if size else {}
    if title is not None:
        changes["title"] = _checked_title(title)
    if display:
        changes["display"] = tile.display | {"kind": display}
    with _tiles_of(tile.board) as tiles:
        Tile.objects.filter(pk=tile.pk).update(**changes)
        vars(tile).update(changes)
        if position is not None and tile in tiles:
            tiles.remove(tile)
            tiles.insert(position, tile)
            _number(tiles)


def remove_tile(tile: Tile) -> None:
    with _tiles_of(tile.board) as tiles:
        Tile.objects.filter(pk=tile.pk).delete()
        _number([each for each in tiles if each != tile])


@contextmanager
def _tiles_of(board: Board) -> Iterator[list[Tile]]:
    """The board's row is the lock for its tiles' order and count."""
    with transaction.atomic():
        Board.objects.select_for_update().get(pk=board.pk)
        yield list(board.tiles.all())


def _number(tiles: list[Tile]) -> None:
    for position, tile in enumerate(tiles):
        tile.position = position
    Tile.objects.bulk_update(tiles, ["position"])


def _checked_title(title: str) -> str:
    if not 0 < len(title := " ".join(storable(title).split())) <= TITLE_CHARS:
        raise Problem(f"A title has 1 to {TITLE_CHARS} characters.")
    return title
