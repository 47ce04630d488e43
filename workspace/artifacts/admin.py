from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest

from workspace.artifacts import actions as artifacts
from workspace.artifacts import links
from workspace.artifacts.models import Artifact
from workspace.artifacts.reading import live_links
from workspace.tenants.admin_pages import ALL, BY_TENANT, PrivateRowsAdmin, covered


@admin.register(Artifact)
class ArtifactAdmin(PrivateRowsAdmin):
    list_display = fields = ("name", "size", "public", "member", "tenant", "created_at", "expires_at")
    for_plain = ALL
    list_filter = (BY_TENANT,)
    ordering = ("-created_at",)
    actions = ("revoke", "erase")
    within_rights = staticmethod(covered)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Artifact]:
        ready = super().get_queryset(request).filter(status=Artifact.Status.READY).exclude(member=None)
        return ready.annotate(is_public=Exists(live_links().filter(artifact=OuterRef("pk"))))

    @admin.display(boolean=True, description="Public link", ordering="is_public")
    def public(self, file: Any) -> bool:
        return bool(file.is_public)

    @admin.action(description="Revoke its public links")
    def revoke(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        for file in chosen:
            self.attempt(
                request, partial(links.revoke, file.member, file.pk), f"Revoked the public links to {file}."
            )

    @admin.action(description="Delete for good")
    def erase(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        for file in chosen:
            self.attempt(request, partial(artifacts.delete, file.member, file.pk), f"Deleted {file}.")
