from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from scheduler.alerts import actions as alerts
from scheduler.alerts import replies, wording
from scheduler.models import Alert
from workspace.tenants.admin_pages import ALL, BY_TENANT, MembersRowsAdmin
from workspace.tenants.models import Member

HISTORY = 50


@admin.register(Alert)
class AlertAdmin(MembersRowsAdmin):
    list_display = ("title", "status", "is_failing", "checked_at", "member", "tenant")
    list_filter = ("status", BY_TENANT)
    search_fields = ("title",)
    ordering = ("-created_at",)
    fields = (
        "title",
        "tells_when",
        "status",
        "paused_because",
        "checked_at",
        "next_due_at",
        "member",
        "tenant",
    )
    for_plain = ALL
    actions = ("pause", "resume", "delete")

    @staticmethod
    def within_rights(member: Member) -> Q:
        return Q(pk__in=alerts.visible_to(member))

    def tells_when(self, alert: Alert) -> str:
        return wording.in_words(alert)

    @admin.display(description="Checks", ordering="failures")
    def is_failing(self, alert: Alert) -> str:
        return "Failing" if alert.failures else "Working"

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        alert = kwargs["obj"]
        reader = self.reader(request.user, alert.member.tenant)
        context["found"] = replies.described(alert, reader)
        context["history"] = [
            replies.described_firing(each, reader) for each in replies.history_of(alert)[:HISTORY]
        ]
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.action(description="Pause")
    def pause(self, request: HttpRequest, chosen: QuerySet[Alert]) -> None:
        for alert in chosen:
            self.act(request, alert, partial(alerts.pause, alert_id=alert.pk), f"Paused: {alert}")

    @admin.action(description="Resume")
    def resume(self, request: HttpRequest, chosen: QuerySet[Alert]) -> None:
        for alert in chosen:
            self.act(
                request, alert, partial(alerts.pause, alert_id=alert.pk, paused=False), f"Resumed: {alert}"
            )

    @admin.action(description="Delete for good")
    def delete(self, request: HttpRequest, chosen: QuerySet[Alert]) -> None:
        for alert in chosen:
            self.act(request, alert, partial(alerts.delete, alert_id=alert.pk), f"Deleted: {alert}")
