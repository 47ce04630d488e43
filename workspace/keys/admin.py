from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from workspace.keys import actions as keys
from workspace.keys.models import ServerKey
from workspace.tenants import actions
from workspace.tenants.admin_editing import EditingAdmin


@admin.register(ServerKey)
class ServerKeyAdmin(EditingAdmin):
    tenant_path = None
    list_display = ("label", "name", "created_at", "revoked_at")
    list_display_links = None
    ordering = ("-created_at",)
    actions = ("revoke",)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.list_display if obj else ("name",)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save(self, request: HttpRequest, row: ServerKey, data: dict[str, Any]) -> ServerKey:
        key = keys.issue_key(data["name"])
        self.message_user(request, f"Copy the key now; it is not shown again: {key}", "warning")
        return ServerKey.objects.get(label=key[: actions.LABEL_LENGTH])

    @admin.action(description="Revoke, with the tokens that it minted", permissions=["add"])
    def revoke(self, request: HttpRequest, rows: QuerySet[ServerKey]) -> None:
        for key in rows:
            self.attempt(request, partial(keys.revoke_key, key.label), f"Revoked {key}.")
