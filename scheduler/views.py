from itertools import islice
from typing import Any
from uuid import UUID

from django.urls import path
from django.utils import timezone
from pydantic import BaseModel, model_validator

from agents.api.base import MemberView
from agents.api.declaring import Paging, route
from agents.api.plain.shapes import list_of
from scheduler import actions, replies
from scheduler.forms import ChangeForm, PreviewForm, ScheduleForm
from scheduler.models import Schedule
from scheduler.replies import described_occurrence
from scheduler.timing import moment
from workspace.common.errors import Problem
from workspace.tenants.models import Member
from workspace.tenants.secrets import unseal

_CAN_BE_EMPTY = {"title", "condition", "email_to", "webhook_url"}
_AS_STORED = (
    "id prompt title condition cron every_minutes at timezone email_to slack status paused_because".split()
)


class _TakesNull(BaseModel, defer_build=True):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Null clears a field that can be empty, and is otherwise the same as leaving it out."""
        cleared = {key: cls.model_fields[key].default for key in given.keys() & _CAN_BE_EMPTY}
        return cleared | {key: value for key, value in given.items() if value is not None}


class NewSchedule(ScheduleForm, _TakesNull):
    pass


class ScheduleChange(ChangeForm, _TakesNull):
    pass


class PreviewRequest(PreviewForm, _TakesNull):
    pass


def _described(schedule: Schedule, reader: Member) -> dict[str, Any]:
    has_webhook = schedule.sealed_webhook_url and schedule.member_id == reader.pk
    return {
        **{name: getattr(schedule, name) for name in _AS_STORED},
        "owner": schedule.member.email,
        "summary": actions.in_words(schedule),
        "next_times": [schedule.timing.iso(time) for time in actions.next_times(schedule)],
        "webhook_url": unseal(schedule.sealed_webhook_url) if has_webhook else None,
        "webhook_secret": unseal(schedule.sealed_webhook_secret) if has_webhook else None,
    }


class Schedules(MemberView):
    @route("List schedules", list_of(replies.Schedule), plain=True)
    def get(self, query: Paging) -> Any:
        found = actions.visible_to(self.member).exclude(status=Schedule.Status.CANCELLED)
        return {
            "results": [_described(each, self.member) for each in query.page(found.order_by("-created_at"))]
        }

    @route("Create a schedule", replies.Schedule, 201, plain=True)
    def post(self, body: NewSchedule) -> Any:
        return _described(actions.create(self.member, body, detail=self.detail), self.member)


class Preview(MemberView):
    @route("See when a schedule would run", replies.Times, plain=True)
    def post(self, body: PreviewRequest) -> Any:
        timing, now = actions.timing_of(self.member, body), timezone.now().replace(microsecond=0)
        after = moment(body.after, timing.timezone, "after") if body.after else now
        if not (times := [timing.iso(time) for time in islice(timing.after(after), body.count)]):
            raise Problem("That time never comes.")
        return {"times": times, "summary": timing.in_words()}


class ScheduleDetail(MemberView):
    @route("Read a schedule", replies.Schedule, plain=True, find=actions.get)
    def get(self, schedule: Schedule) -> Any:
        return _described(schedule, self.member)

    @route("Change or pause it", replies.Schedule, plain=True, find=actions.get)
    def patch(self, schedule: Schedule, body: ScheduleChange) -> Any:
        return _described(actions.change(self.member, schedule.pk, body, self.detail), self.member)

    @route("Cancel it", status=204, plain=True)
    def delete(self, id: UUID) -> None:
        actions.cancel(self.member, id)


class Occurrences(MemberView):
    @route("List its runs", list_of(replies.Occurrence), plain=True, find=actions.get)
    def get(self, schedule: Schedule, query: Paging) -> Any:
        found = schedule.occurrences.select_related("run").prefetch_related("deliveries").order_by("-due_at")
        return {"results": [described_occurrence(each, self.member) for each in query.page(found)]}

    @route("Run it now", replies.Occurrence, 202, plain=True)
    def post(self, id: UUID) -> Any:
        return described_occurrence(actions.run_now(self.member, id), self.member)


urlpatterns = [
    path("schedules", Schedules.as_view()),
    path("schedules/preview", Preview.as_view()),
    path("schedules/<uuid:id>", ScheduleDetail.as_view()),
    path("schedules/<uuid:id>/occurrences", Occurrences.as_view()),
]
