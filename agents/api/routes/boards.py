from datetime import date, datetime
from typing import Annotated, Any, Literal, NotRequired, Self
from uuid import UUID

from django.urls import path
from pydantic import Field, Json, model_validator
from typing_extensions import TypedDict

from agents.actions import get_run
from agents.api.base import MemberView
from agents.api.declaring import Body, Paging, Parameters, route
from agents.api.plain.shapes import Plain, ShownBy, as_is, list_of
from agents.boards import actions, models, viewing
from agents.boards.displays import Display, Shown
from agents.boards.outcomes import Reason
from agents.boards.recipes import Dates
from agents.boards.slices import Slice
from agents.metrics.requests import MetricQuery
from agents.tools.charting.sketches import Sketch

Size = Literal["small", "medium", "large"]


class Board(TypedDict):
    id: Plain[UUID]
    title: Plain[str]
    shared: Plain[bool]
    owner: Plain[str]
    mine: Plain[bool]
    period: Plain[str | None]
    start: Plain[date | None]
    end: Plain[date | None]
    filters: Plain[dict[str, list[Any]]]


class Tile(TypedDict):
    id: Plain[UUID]
    title: Plain[str]
    size: Plain[Size]
    position: Plain[int]


class ViewedTile(Tile):
    status: Plain[Literal["loading", "ok", "forbidden", "failed"]]
    dates: Plain[Dates]
    pinned_at: Plain[datetime]
    display: Plain[str]
    reason: NotRequired[Plain[Reason]]
    message: NotRequired[Plain[str]]
    cause: NotRequired[str]
    as_of: NotRequired[Plain[datetime]]
    columns: NotRequired[Plain[list[str]]]
    rows: NotRequired[Plain[list[list[Any]]]]
    truncated: NotRequired[Plain[bool]]
    shown_as: NotRequired[Plain[Shown]]
    chart: NotRequired[Annotated[Sketch | None, ShownBy(as_is)]]
    holds_literals: NotRequired[Plain[bool]]
    unfiltered: NotRequired[Plain[list[str]]]
    metric: NotRequired[Plain[dict[str, Any]]]
    metrics: NotRequired[Plain[list[dict[str, str]]]]
    start: NotRequired[Plain[date | None]]
    end: NotRequired[Plain[date | None]]
    running: NotRequired[Plain[bool]]
    cut_periods: NotRequired[Plain[list[Literal["first", "last"]]]]


class ViewedBoard(Board):
    dimensions: Plain[dict[str, str]]
    tiles: Plain[list[ViewedTile]]


class NewBoard(Body):
    title: str


class Boards(MemberView):
    @route("List your boards, and those shared with you", list_of(Board), plain=True)
    def get(self, query: Paging) -> Any:
        boards = query.page(actions.visible_to(self.member).order_by("title", "created_at"))
        return {"results": [viewing.describe(board, self.member) for board in boards]}

    @route("Start a board", Board, 201, plain=True)
    def post(self, body: NewBoard) -> Any:
        return viewing.describe(actions.create(self.member, body.title), self.member)


class Viewing(Parameters):
    wait: float = Field(2, ge=0, le=20, description="Seconds to wait for tiles that are loading.")
    refresh: bool = Field(False, description="Works out again whatever is more than five seconds old.")
    slice: Json[Slice] | None = Field(
        None, description="JSON with `period`, or `start` and `end`, and `filters`, in place of the board's."
    )


class BoardChanges(Slice):
    """Any of `period`, `start` and `end` replaces all three."""

    title: str | None = Field(None, strict=True)
    shared: bool | None = Field(None, strict=True)

    def slice_over(self, saved: dict[str, Any]) -> Slice | None:
        given = self.model_fields_set & Slice.model_fields.keys()
        replaced = given | ({"period", "start", "end"} if given - {"filters"} else set())
        return Slice.model_validate(saved | self.model_dump(include=replaced)) if given else None


class BoardDetail(MemberView):
    @route("Read its tiles, under your own rights", ViewedBoard, plain=True, find=actions.get)
    def get(self, board: models.Board, query: Viewing) -> Any:
        chosen = (
            actions.checked_slice(self.member, query.slice)
            if query.slice
            else Slice.model_validate(board.slice)
        )
        return viewing.view(board, self.member, chosen, query.wait, is_refresh=query.refresh)

    @route("Rename or share it, or set its period and filters", Board, plain=True, find=actions.get_own)
    def patch(self, board: models.Board, body: BoardChanges) -> Any:
        actions.change(board, title=body.title, shared=body.shared, chosen=body.slice_over(board.slice))
        return viewing.describe(board, self.member)

    @route("Delete it", status=204, plain=True, find=actions.get_own)
    def delete(self, board: models.Board) -> None:
        actions.delete(board)


class ChosenDisplay(Body):
    kind: Literal["auto"] | Shown = "auto"
    x: str = Field("", max_length=500)
    y: list[Annotated[str, Field(max_length=500)]] = Field([], max_length=10)
    series: str = Field("", max_length=500)


class NewTile(Body):
    title: str
    metric: MetricQuery | None = None
    run_id: UUID | None = Field(None, strict=False)
    result: str | None = Field(None, max_length=40)
    cell: list[int] | None = Field(
        None, min_length=2, max_length=2, description="One figure's row and column."
    )
    display: ChosenDisplay = Field(default_factory=ChosenDisplay)
    size: Size | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        is_pinned = bool(self.run_id and self.result)
        if is_pinned == bool(self.metric) or (self.metric and (self.run_id or self.result or self.cell)):
            raise ValueError("Give either `metric`, or `run_id` and `result`")
        return self


class Tiles(MemberView):
    @route("Add a metric, or pin a result", Tile, 201, plain=True, find=actions.get_own)
    def post(self, board: models.Board, body: NewTile) -> Any:
        display = Display.model_validate(body.display.model_dump())
        if body.metric:
            content = actions.metric_content(self.member, body.metric, display)
        else:
            assert body.run_id and body.result
            conversation_id = get_run(self.member, body.run_id).conversation_id
            content = actions.pinned_content(self.member, conversation_id, body.result, display, body.cell)
        return viewing.describe_tile(actions.add_tile(board, body.title, content, body.size))


class TileChanges(Body):
    title: str | None = None
    size: Size | None = None
    position: int | None = Field(None, ge=0, le=1000)
    display: Literal["auto"] | Shown | None = None


class TileDetail(MemberView):
    @route("Rename, resize or move a tile", Tile, plain=True, find=actions.get_own)
    def patch(self, board: models.Board, tile_id: UUID, body: TileChanges) -> Any:
        actions.change_tile(tile := actions.get_tile(board, tile_id), **body.model_dump())
        return viewing.describe_tile(tile)

    @route("Remove a tile", status=204, plain=True, find=actions.get_own)
    def delete(self, board: models.Board, tile_id: UUID) -> None:
        actions.remove_tile(actions.get_tile(board, tile_id))


urlpatterns = [
    path("boards", Boards.as_view()),
    path("boards/<uuid:id>", BoardDetail.as_view()),
    path("boards/<uuid:id>/tiles", Tiles.as_view()),
    path("boards/<uuid:id>/tiles/<uuid:tile_id>", TileDetail.as_view()),
]
