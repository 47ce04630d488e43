"""The brain's tools for schedules and alerts. It reaches only those of the member who asks."""

from typing import Any, Literal
from uuid import UUID

from django.dispatch import receiver
from pydantic import Field, ValidationError

from agents.harness.gate import Gate, GatedTool
from agents.harness.tools import A, Arguments, Tool, ToolCall, ToolReply, describe
from agents.metrics.requests import MetricQuery
from agents.models import Run
from approvals.actions import editing
from approvals.models import Approval
from datasources.stores.errors import StoreError
from scheduler import actions
from scheduler.alerts import actions as alerts
from scheduler.alerts import wording
from scheduler.alerts.forms import AlertForm, Terms
from scheduler.forms import ChangeForm
from scheduler.models import Alert, Schedule
from workspace.common.errors import NotFound, Problem
from workspace.common.text import shorten
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

LISTED = 40


class _ScheduleTool(Tool[A]):
    def __init__(self, run: Run, gate: Gate) -> None:
        self._run, self._member, self.gate = run, run.member, gate


def _own(member: Member, schedule_id: UUID) -> Schedule:
    if schedule := member.schedules.filter(pk=schedule_id).first():
        return schedule
    raise NotFound("This user has no such schedule. Use list_schedules.")


def _shown(schedule: Schedule) -> str:
    return f"{schedule.pk}: {shorten(schedule.prompt, 300)} | {actions.in_words(schedule)}"


def _shown_alert(alert: Alert) -> str:
    return f"{alert.pk}: {alert.status} alert | {wording.in_words(alert)}"


def _for_a_person(schedule: Schedule) -> str:
    return f"“{shorten(schedule.prompt, 300)}” {actions.in_words(schedule)}"


class ListSchedules(_ScheduleTool[Arguments]):
    name = "list_schedules"
    description = "List the user's schedules and alerts, with their ids."
    arguments = Arguments
    only_reads = True

    def run(self, arguments: Arguments, call: ToolCall) -> ToolReply:
        live = self._member.schedules.filter(status__in=actions.LIVE).order_by("-created_at")
        more = f"\n(And {extra} older ones.)" if (extra := live.count() - LISTED) > 0 else ""
        watching = map(_shown_alert, self._member.alerts.order_by("-created_at")[:LISTED])
        return ToolReply(("\n".join([*map(_shown, live[:LISTED]), *watching]) or "There are none.") + more)


class SaveArguments(ChangeForm):
    id: UUID | None = Field(None, description="To change or pause one: its id, with only what changes.")


class SaveSchedule(_ScheduleTool[SaveArguments], GatedTool[SaveArguments]):
    name = "save_schedule"
    description = (
        "Create or change a schedule: a prompt that runs later or regularly. Its answer comes to this conversation, "
        "and to any destinations that you give, so the prompt needn't send anything. The user is asked to approve."
    )
    arguments = SaveArguments

    def summarize(self, arguments: SaveArguments) -> str:
        if self._run.is_scheduled:
            raise Problem(
                "A scheduled run can't make or change schedules. Just do what its prompt asks, now."
            )
        return _summary(self._member, arguments)

    def act(self, arguments: SaveArguments, call: ToolCall) -> ToolReply:
        if arguments.id:
            schedule = actions.change(self._member, _own(self._member, arguments.id).pk, _form(arguments))
        else:
            schedule = actions.create(self._member, _form(arguments), self._run.conversation_id)
        return ToolReply(f"Saved {_shown(schedule)}")


def _summary(member: Member, arguments: SaveArguments) -> str:
    schedule = actions.drafted(member, _form(arguments), _own(member, arguments.id) if arguments.id else None)
    return _for_a_person(schedule)


@receiver(editing)
def _check_edit(approval: Approval, arguments: dict[str, Any], **_: Any) -> str | None:
    try:
        if approval.tool == SaveSchedule.name:
            return _summary(approval.member, SaveArguments.model_validate(arguments))
        if approval.tool == SetAlert.name:
            return _alert_summary(approval.member, AlertArguments.model_validate(arguments))
    except ValidationError as error:
        raise Problem(describe(error)) from None
    return None


def _form(arguments: SaveArguments) -> ChangeForm:
    return ChangeForm(**arguments.model_dump(exclude_unset=True, exclude={"id"}))


class CancelArguments(Arguments):
    id: UUID


class CancelSchedule(_ScheduleTool[CancelArguments], GatedTool[CancelArguments]):
    name = "cancel_schedule"
    description = "End a schedule or an alert for good. The user is asked to approve."
    arguments = CancelArguments

    def risk(self, arguments: CancelArguments) -> Literal["high"]:
        return "high"

    def summarize(self, arguments: CancelArguments) -> str:
        if alert := self._member.alerts.filter(pk=arguments.id).first():
            return f"Cancels the alert for when {wording.in_words(alert)}"
        return f"Cancels {_for_a_person(_own(self._member, arguments.id))}"

    def act(self, arguments: CancelArguments, call: ToolCall) -> ToolReply:
        if self._member.alerts.filter(pk=arguments.id).exists():
            alerts.delete(self._member, arguments.id)
        else:
            actions.cancel(self._member, _own(self._member, arguments.id).pk)
        return ToolReply("Cancelled.")


class AlertArguments(Terms):
    metric: str
    period: str | None = Field(None, description="Such as yesterday or this month.")
    by: list[str] = Field([], description="Dimensions, to watch each value.")
    filters: dict[str, list[Any]] = {}

    def form(self) -> AlertForm:
        watched = self.model_dump(include={"period", "by", "filters"})
        try:
            metric = MetricQuery(metrics=[self.metric], **watched)
        except ValidationError as error:
            raise Problem(describe(error)) from None
        return AlertForm(metric=metric, **self.model_dump(include=set(Terms.model_fields)))


class SetAlert(_ScheduleTool[AlertArguments], GatedTool[AlertArguments]):
    name = "set_alert"
    description = (
        "Email once whenever a defined metric goes above or below a number. The user is asked to approve."
    )
    arguments = AlertArguments

    def summarize(self, arguments: AlertArguments) -> str:
        if self._run.is_scheduled:
            raise Problem("A scheduled run can't set alerts. Just do what its prompt asks, now.")
        return _alert_summary(self._member, arguments)

    def act(self, arguments: AlertArguments, call: ToolCall) -> ToolReply:
        return ToolReply(f"Saved {_shown_alert(alerts.create(self._member, arguments.form()))}")


def _alert_summary(member: Member, arguments: AlertArguments) -> str:
    try:
        return f"Tells when {wording.in_words(alerts.drafted(member, arguments.form()))}"
    except StoreError as error:
        raise Problem(f"The metric could not be worked out: {error}") from None


def tools(run: Run, gate: Gate, stop: Stop) -> list[Tool[Any]]:
    return [ListSchedules(run, gate), SaveSchedule(run, gate), CancelSchedule(run, gate), SetAlert(run, gate)]
