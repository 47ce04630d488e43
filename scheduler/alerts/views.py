from typing import Any
from uuid import UUID

from django.urls import path

from agents.api.base import MemberView
from agents.api.declaring import Body, Paging, route
from agents.api.plain.shapes import list_of
from scheduler.alerts import actions, replies
from scheduler.alerts.forms import AlertForm
from scheduler.alerts.replies import described
from scheduler.models import Alert


class Alerts(MemberView):
    @route("List alerts", list_of(replies.Alert), plain=True)
    def get(self, query: Paging) -> Any:
        found = actions.visible_to(self.member).order_by("-created_at", "pk")
        return {"results": [described(each, self.member) for each in query.page(found)]}

    @route("Set an alert on a metric", replies.Alert, 201, plain=True)
    def post(self, body: AlertForm) -> Any:
        return described(actions.create(self.member, body), self.member)


class AlertChange(Body):
    paused: bool


class AlertDetail(MemberView):
    @route("Read an alert, with what it last found", replies.Alert, plain=True, find=actions.get)
    def get(self, alert: Alert) -> Any:
        return described(alert, self.member)

    @route("Pause or resume it", replies.Alert, plain=True, find=actions.get)
    def patch(self, alert: Alert, body: AlertChange) -> Any:
        return described(actions.pause(self.member, alert.pk, paused=body.paused), self.member)

    @route("Delete it", status=204, plain=True)
    def delete(self, id: UUID) -> None:
        actions.delete(self.member, id)


class Firings(MemberView):
    @route("List what it has told", list_of(replies.Firing), plain=True, find=actions.get)
    def get(self, alert: Alert, query: Paging) -> Any:
        found = query.page(replies.history_of(alert))
        return {"results": [replies.described_firing(each, self.member) for each in found]}


urlpatterns = [
    path("alerts", Alerts.as_view()),
    path("alerts/<uuid:id>", AlertDetail.as_view()),
    path("alerts/<uuid:id>/firings", Firings.as_view()),
]
