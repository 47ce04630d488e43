from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from pydantic import ValidationError

from agents.api.plain.shapes import Quoted, pick
from agents.harness.tools import describe
from scheduler import actions
from scheduler.forms import ChangeForm, ScheduleForm
from scheduler.models import Schedule
from scheduler.replies import Occurrence, described_occurrence
from workspace.common.errors import Problem
from workspace.tenants.admin_editing import EditingAdmin, text_area
from workspace.tenants.admin_pages import ALL, BY_TENANT, MembersRowsAdmin, is_plain
from workspace.tenants.models import Member

HISTORY = 50
MOST_CHOICES = 500
_WHEN = ("cron", "every_minutes", "at")
_WRITTEN = ("prompt", "title", *_WHEN, "timezone", "condition", "email_to", "slack")


def _as_typed(schedule: Schedule) -> dict[str, Any]:
    once = f"{schedule.at.astimezone(ZoneInfo(schedule.timezone)):%Y-%m-%dT%H:%M}" if schedule.at else ""
    return {name: getattr(schedule, name) for name in _WRITTEN} | {
        "at": once,
        "email_to": ", ".join(schedule.email_to),
    }


class ScheduleAdminForm(forms.ModelForm):
    prompt = forms.CharField(max_length=4000, widget=text_area(3), help_text="What to ask each time.")
    title = forms.CharField(max_length=80, required=False, help_text="For its emails' subject.")
    condition = forms.CharField(max_length=500, required=False, label="Deliver only if", widget=text_area(1))
    cron = forms.CharField(
        required=False,
        help_text="Such as 0 8 * * 1, for Mondays at 08:00. Fill in this or one of the next two.",
    )
    every_minutes = forms.IntegerField(required=False, min_value=1, label="Every so many minutes")
    at = forms.CharField(required=False, label="Once, at", help_text="Such as 2027-01-31T08:00.")
    timezone = forms.CharField(required=False, label="Time zone", help_text="By default the tenant's.")
    email_to = forms.CharField(
        required=False, widget=text_area(2), help_text="Addresses, with commas between."
    )


@admin.register(Schedule)
class ScheduleAdmin(EditingAdmin, MembersRowsAdmin):
    """It runs with its owner's rights, so only they and a superuser write one. Admins pause, run and cancel."""

    form, tenants_edit, identity = ScheduleAdminForm, True, ("member",)
    list_display = ("__str__", "when", "status", "next_run", "member", "tenant")
    list_filter = ("status", BY_TENANT)
    search_fields = ("prompt",)
    ordering = ("-created_at",)
    for_plain = ALL
    actions = ("run_now", "pause", "resume", "cancel")

    @staticmethod
    def within_rights(member: Member) -> Q:
        return Q(pk__in=actions.visible_to(member))

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        is_writable = not obj or (
            obj.status != Schedule.Status.CANCELLED
            and (request.user.is_superuser or self._is_own_and_readable(request.user, obj))
        )
        return super().has_change_permission(request, obj) and is_writable

    def _is_own_and_readable(self, user: Any, schedule: Schedule) -> bool:
        return schedule.member.email == user.get_username() and schedule.member.rights.covers(schedule.rights)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return ["prompt", "summary", "status", "member", "tenant"]
        return ["member", *_WRITTEN, *self.get_readonly_fields(request, obj)]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["summary", "status"] if obj else []

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change, **options)
        if obj and "member" in form.base_fields:
            form.shown, form.base_fields["member"].queryset = (
                _as_typed(obj),
                Member.objects.filter(pk=obj.member_id),
            )
        return form

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        everyone = Member.objects.filter(active=True, email__contains="@").select_related("tenant")
        owners = (
            everyone.order_by("tenant__slug", "email")
            if request.user.is_superuser
            else self.readers(request.user)
        )
        if owners.count() > MOST_CHOICES:
            options["widget"] = AutocompleteSelect(db_field, self.admin_site)
        field = super().formfield_for_foreignkey(db_field, request, queryset=owners, **options)
        field.label_from_instance = lambda member: f"{member} of {member.tenant}"
        return field

    def save(self, request: HttpRequest, row: Schedule, data: dict[str, Any]) -> Schedule:
        owner, is_new = data["member"], row._state.adding
        owner.login = request.user.get_username()
        before = {} if is_new else _as_typed(row)
        typed = {name: data[name] for name in _WRITTEN if is_new or data[name] != before[name]}
        if typed.keys() & {*_WHEN, "timezone"}:  # They go together, and a time is read in its zone.
            typed |= {name: data[name] for name in _WHEN}
        if "email_to" in typed:
            typed["email_to"] = typed["email_to"].replace(",", " ").split()
        try:
            form = (ScheduleForm if is_new else ChangeForm).model_validate(typed)
        except ValidationError as error:
            raise Problem(describe(error).replace("Value error, ", "")) from None
        if isinstance(form, ChangeForm):
            return actions.change(owner, row.pk, form)
        return actions.create(owner, form)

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
        schedule, user = kwargs.get("obj"), request.user
        if not schedule:
            return super().render_change_form(request, context, *args, **kwargs)
        reader = self.reader(user, schedule.member.tenant)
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
