from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join

from agents.boards import actions as boards
from agents.boards.models import Board
from workspace.tenants.admin_pages import ALL, BY_TENANT, MembersRowsAdmin
from workspace.tenants.models import Member


@admin.register(Board)
class BoardAdmin(MembersRowsAdmin):
    list_display = ("title", "shared", "tile_count", "member", "tenant", "created_at")
    fields = ("title", "shared", "tile_titles", "member", "tenant", "created_at")
    for_plain = ALL
    list_filter = ("shared", BY_TENANT)
    search_fields = ("title",)
    ordering = ("-created_at",)
    actions = ("stop_sharing", "erase")

    @staticmethod
    def within_rights(member: Member) -> Q:
        return Q(pk__in=boards.visible_to(member))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).annotate(tile_count=Count("tiles"))

    @admin.display(description="Tiles", ordering="tile_count")
    def tile_count(self, board: Any) -> int:
        return int(board.tile_count)

    @admin.display(description="Tiles")
    def tile_titles(self, board: Board) -> str:
        return format_html_join("", "<div>{}</div>", ((tile.title,) for tile in board.tiles.all()))

    @admin.action(description="Stop sharing")
    def stop_sharing(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        for board in chosen:
            self.attempt(request, partial(boards.change, board, shared=False), f"No longer shared: {board}")

    @admin.action(description="Delete for good")
    def erase(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        for board in chosen:
            self.attempt(request, partial(boards.delete, board), f"Deleted: {board}")
