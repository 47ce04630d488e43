from itertools import islice
from typing import Any, TypeVar
from uuid import UUID

from django.urls import path
from django.utils import timezone
from pydantic import BaseModel, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.base import MemberView
from agents.harness.tools import describe
from agents.runs.spending.accounting import usage_of
from scheduler import actions
from scheduler.forms import ChangeForm, PreviewForm, ScheduleForm
from scheduler.models import Occurrence, Schedule
from scheduler.timing import moment
from workspace.common.errors import Problem
from workspace.tenants.secrets import unseal

Form = TypeVar("Form", bound=BaseModel)
_CAN_BE_EMPTY = {"condition", "email_to", "webhook_url"}


def described_occurrence(occurrence: Occurrence, *, with_answer: bool = True) -> dict[str, Any]:
    run = occurrence.run
    return {
        "due_at": occurrence.schedule.timing.iso(occurrence.due_at),
        "run_id": run and run.pk,
        "status": run.status if run and occurrence.status == Occurrence.Status.OPEN else occurrence.status,
        "answer": run.answer["answer"] if run and run.answer and with_answer else None,
        "cost_usd": usage_of(run)["cost_usd"] if run else None,
        "error": occurrence.error or None,
        "deliveries": [
            {"channel": each.channel, "status": each.status, "error": each.error or None}
            for each in occurrence.deliveries.all()
        ],
    }


class _ScheduleView(MemberView):
    def form(self, kind: type[Form]) -> Form:
        given = self.body(*kind.model_fields)
        # Null clears a field that can be empty, and is otherwise the same as leaving it out.
        cleared = {key: kind.model_fields[key].default for key in given.keys() & _CAN_BE_EMPTY}
        try:
            return kind.model_validate(
                cleared | {key: value for key, value in given.items() if value is not None}
            )
        except ValidationError as error:
            raise Problem(describe(error)) from None

    def described(self, schedule: Schedule) -> dict[str, Any]:
        plain = (
            "id",
            "prompt",
            "condition",
            "cron",
            "every_minutes",
            "at",
            "timezone",
            "email_to",
            "slack",
            "status",
            "paused_because",
        )
        has_webhook = schedule.sealed_webhook_url and schedule.member_id == self.member.pk
        return {
            **{name: getattr(schedule, name) for name in plain},
            "owner": schedule.member.email,
            "summary": actions.in_words(schedule),
            "next_times": [schedule.timing.iso(time) for time in actions.next_times(schedule)],
            "webhook_url": unseal(schedule.sealed_webhook_url) if has_webhook else None,
            "webhook_secret": unseal(schedule.sealed_webhook_secret) if has_webhook else None,
        }


class Schedules(_ScheduleView):
    def get(self, request: Request) -> Response:
        found = (
            actions.visible_to(self.member).exclude(status=Schedule.Status.CANCELLED).order_by("-created_at")
        )
        return Response({"results": [self.described(schedule) for schedule in self.page(found)]})

    def post(self, request: Request) -> Response:
        return Response(
            self.described(actions.create(self.member, self.form(ScheduleForm), detail=self.detail)), 201
        )


class Preview(_ScheduleView):
    def post(self, request: Request) -> Response:
        timing = actions.timing_of(self.member, form := self.form(PreviewForm))
        after = (
            moment(form.after, timing.timezone, "after")
            if form.after
            else timezone.now().replace(microsecond=0)
        )
        if not (times := [timing.iso(time) for time in islice(timing.after(after), form.count)]):
            raise Problem("That time never comes.")
        return Response({"times": times, "summary": timing.in_words()})


class ScheduleDetail(_ScheduleView):
    def get(self, request: Request, id: UUID) -> Response:
        return Response(self.described(actions.get(self.member, id)))

    def patch(self, request: Request, id: UUID) -> Response:
        return Response(self.described(actions.change(self.member, id, self.form(ChangeForm), self.detail)))

    def delete(self, request: Request, id: UUID) -> Response:
        actions.cancel(self.member, id)
        return Response(status=204)


class Occurrences(_ScheduleView):
    def get(self, request: Request, id: UUID) -> Response:
        schedule = actions.get(self.member, id)
        found = schedule.occurrences.select_related("run").prefetch_related("deliveries").order_by("-due_at")
        own = schedule.member_id == self.member.pk  # An answer is part of its owner's conversation.
        return Response(
            {"results": [described_occurrence(each, with_answer=own) for each in self.page(found)]}
        )

    def post(self, request: Request, id: UUID) -> Response:
        return Response(described_occurrence(actions.run_now(self.member, id)), 202)


urlpatterns = [
    path("schedules", Schedules.as_view()),
    path("schedules/preview", Preview.as_view()),
    path("schedules/<uuid:id>", ScheduleDetail.as_view()),
    path("schedules/<uuid:id>/occurrences", Occurrences.as_view()),
]
