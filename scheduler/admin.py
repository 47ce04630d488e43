from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from agents.api.plain.shapes import Quoted, pick
from scheduler import actions
from scheduler.alerts import actions as alerts
from scheduler.alerts import replies, wording
from scheduler.forms import ChangeForm
from scheduler.models import Alert, Schedule
from scheduler.replies import Occurrence, described_occurrence
from workspace.tenants.admin_pages import ALL, BY_TENANT, MembersRowsAdmin, is_plain
from workspace.tenants.logins import acting_as
from workspace.tenants.models import Member

HISTORY = 50


@admin.register(Schedule)
class ScheduleAdmin(MembersRowsAdmin):
    list_display = ("__str__", "when", "status", "next_run", "member", "tenant")
    list_filter = ("status", BY_TENANT)
    search_fields = ("prompt",)
    ordering = ("-created_at",)
    fields = ("prompt", "summary", "status", "member", "tenant")
    for_plain = ("__str__", "when", "next_run", "prompt", "summary", "status", "member", "tenant")
    actions = ("run_now", "pause", "resume", "cancel")

    @staticmethod
    def within_rights(member: Member) -> Q:
        return Q(pk__in=actions.visible_to(member))

    def when(self, schedule: Schedule) -> str:
        return schedule.timing.in_words()

    def summary(self, schedule: Schedule) -> str:
        return actions.in_words(schedule)

    @admin.display(ordering="next_due_at")
    def next_run(self, schedule: Schedule) -> str | None:
        return schedule.timing.local(schedule.next_due_at) if schedule.next_due_at else None

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        schedule, user = kwargs["obj"], request.user
        reader = acting_as(user, schedule.member.tenant)
        latest = (
            schedule.occurrences.select_related("run")
            .prefetch_related("deliveries")
            .order_by("-due_at")[:HISTORY]
        )
        context["history"] = [
            described_occurrence(each, reader) | {"due_at": schedule.timing.local(each.due_at)}
            for each in latest
        ]
        context["plain"] = is_plain(user)
        if context["plain"]:
            context["history"] = pick([Occurrence], context["history"], Quoted())
        return super().render_change_form(request, context, *args, **kwargs)

    def _each(
        self, request: HttpRequest, schedules: QuerySet[Schedule], done: str, action: Any, **options: Any
    ) -> None:
        for schedule in schedules:
            self.act(
                request, schedule, partial(action, schedule_id=schedule.pk, **options), f"{done}: {schedule}"
            )

    @admin.action(description="Run now")
    def run_now(self, request: HttpRequest, schedules: QuerySet[Schedule]) -> None:
        self._each(request, schedules, "Started", actions.run_now)

    @admin.action(description="Pause")
    def pause(self, request: HttpRequest, schedules: QuerySet[Schedule]) -> None:
        self._each(request, schedules, "Paused", actions.change, form=ChangeForm(paused=True))

    @admin.action(description="Resume")
    def resume(self, request: HttpRequest, schedules: QuerySet[Schedule]) -> None:
        self._each(request, schedules, "Resumed", actions.change, form=ChangeForm(paused=False))

    @admin.action(description="Cancel for good")
    def cancel(self, request: HttpRequest, schedules: QuerySet[Schedule]) -> None:
        self._each(request, schedules, "Cancelled", actions.cancel)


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
        reader = acting_as(request.user, alert.member.tenant)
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
