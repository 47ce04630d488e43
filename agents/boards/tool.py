"""The brain's hands on boards."""

from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from pydantic import Field

from agents.boards import actions
from agents.boards.displays import Display
from agents.boards.models import Board, Tile
from agents.boards.outcomes import NoRows
from agents.boards.readings import Viewpoint
from agents.boards.replaying import replay
from agents.boards.slices import Slice
from agents.boards.viewing import TileView
from agents.harness.gate import Gate
from agents.harness.results import Found
from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply
from agents.models import Run
from agents.tools.query import SOURCE
from workspace.common.errors import NotFound, Problem
from workspace.runtime.stop import Stop
from workspace.tenants.members import RightsChanged

_DATES = {
    "fixed": "its dates are FIXED, which you must tell the user",
    "calendar": "it follows the calendar",
    "none": "it has no dates",
}


class NewTile(Arguments):
    title: str
    result: str
    display: Literal["auto", "table", "bar", "line", "pie"] = "auto"


class BoardArguments(Arguments):
    title: str = ""
    add: list[NewTile] = Field([], max_length=actions.MAX_TILES)
    read: UUID | None = None


class BoardTool(Tool[BoardArguments]):
    name = "board"
    description = (
        "Pin results as tiles on the user's board (dashboard) called `title`, made if new. Tiles refresh by "
        "themselves: to follow the calendar, get them with `metric` and a `period`, or with CURRENT_DATE. "
        "Or `read` the tile whose id the user's context gives, as a citable result."
    )
    arguments = BoardArguments
    needs = SOURCE
    waits_for_earlier = True

    def __init__(self, run: Run, stop: Stop) -> None:
        self._run, self._member, self._stop = run, run.member, stop

    def run(self, arguments: BoardArguments, call: ToolCall) -> Found | ToolReply:
        if arguments.read and not arguments.add:
            return self._read(arguments.read)
        if arguments.read or not (arguments.title and arguments.add):
            own = ", ".join(self._member.boards.values_list("title", flat=True)) or "none"
            raise Problem(f"Give `title` and `add`, or `read` alone. The user's boards: {own}.")
        contents = [
            actions.pinned_content(
                self._member, self._run.conversation_id, each.result.lower(), Display(kind=each.display)
            )
            for each in arguments.add
        ]
        with transaction.atomic():
            board = self._board_called(arguments.title)
            for each, content in zip(arguments.add, contents, strict=True):
                actions.add_tile(board, each.title, content)
        lines = [
            f"{each.result}: {_DATES[content.recipe.dates]}."
            for each, content in zip(arguments.add, contents, strict=True)
        ]
        told = "Pinned. The user finds the board under Boards, and only they see it until they share it."
        return ToolReply("\n".join([told, *lines]), data={"board": str(board.pk)})

    def _board_called(self, title: str) -> Board:
        board = self._member.boards.filter(title__iexact=title).order_by("shared", "created_at").first()
        # Colleagues would read the titles, and text in the data could have talked the model into choosing them.
        if board and board.shared:
            raise Problem("That board is shared, so only the user can add to it, with Pin under your answer.")
        return board or actions.create(self._member, title)

    def _read(self, tile_id: UUID) -> Found | ToolReply:
        tiles = Tile.objects.filter(board__in=actions.visible_to(self._member)).select_related("board")
        if not (tile := tiles.filter(pk=tile_id).first()):
            raise NotFound("There is no such tile.")
        view = TileView.of(tile, Viewpoint(self._member), Slice.model_validate(tile.board.slice))
        outcome = replay(view.recipe, view.viewpoint.member, self._stop)
        if Viewpoint(self._member).member.rights.stamp != self._member.rights.stamp:
            raise RightsChanged  # The rows would be stored under the wrong stamp.
        try:
            view.result(outcome)
        except NoRows as error:
            return ToolReply(f"The tile shows nothing to this user. It tells them: {error}", True)
        return Found(
            source=self.name,
            query=view.request or {"tile": tile.title},
            columns=outcome.columns,
            rows=outcome.rows,
            truncated=outcome.truncated,
            provenance=outcome.provenance,
            told=f"This is the tile “{tile.title}”, pinned on {tile.created_at:%Y-%m-%d}: {_DATES[view.dates]}.",
        )


def tools(run: Run, gate: Gate, stop: Stop) -> list[Tool[Any]]:
    return [BoardTool(run, stop)]
