from functools import partial

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from agents.sharing import actions, reading
from agents.sharing.models import Share
from workspace.common.text import shorten
from workspace.tenants.admin_pages import ALL, BY_TENANT, PrivateRowsAdmin
from workspace.tenants.models import Member


@admin.register(Share)
class ShareAdmin(PrivateRowsAdmin):
    list_display = ("__str__", "question", "member", "tenant", "created_at")
    list_filter = (BY_TENANT,)
    ordering = ("-created_at",)
    fields = ("question", "link", "member", "tenant", "created_at")
    for_plain = ALL
    actions = ("revoke",)

    @staticmethod
    def within_rights(member: Member) -> Q:
        """It shows only the question, which stays its asker's."""
        return Q()

    def question(self, share: Share) -> str:
        return shorten(reading.offered_question(share) or "", 200)

    def link(self, share: Share) -> str:
        return actions.url_of(share)

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, chosen: QuerySet[Share]) -> None:
        for share in chosen:
            self.act(request, share, partial(actions.revoke, share_id=share.pk), "Revoked.")
