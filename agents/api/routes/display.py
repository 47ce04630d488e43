"""What a chat needs in order to draw itself."""

from uuid import UUID

from django.conf import settings
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from agents import actions
from agents.api import history
from agents.api.base import MemberView
from agents.harness.figures.locating import cells_of, locate
from agents.runs.results import load_result
from workspace.common.errors import NotFound, Problem


class Profile(MemberView):
    def get(self, request: Request) -> Response:
        member, tenant = self.member, self.member.tenant
        return Response(
            {
                "email": member.email,
                "role": member.role,
                "detail": self.detail,
                "tenant": {"slug": tenant.slug, "name": tenant.name, "timezone": tenant.timezone},
                "suggestions": settings.DESCANT_SUGGESTED_QUESTIONS,
                "limits": {
                    "message_chars": settings.DESCANT_MESSAGE_CHARS,
                    "upload_bytes": settings.DESCANT_UPLOAD_BYTES,
                },
            }
        )


class History(MemberView):
    def get(self, request: Request, id: UUID) -> Response:
        conversation, before = actions.get_conversation(self.member, id), None
        if text := request.query_params.get("before"):
            try:
                before = actions.get_run(self.member, UUID(text))
            except ValueError:
                raise Problem("`before` is the one that the last page gave.") from None
        return Response(
            history.page(conversation, self.number("limit", 25, most=history.MOST_TURNS), before, self.detail)
        )


class Activity(MemberView):
    def get(self, request: Request, id: UUID) -> Response:
        return Response(history.activity(actions.get_run(self.member, id)))


class FigureDetail(MemberView):
    def get(self, request: Request, id: UUID, index: int) -> Response:
        run = actions.get_run(self.member, id)
        if not run.answer or index >= len(figures := run.answer["figures"]):
            raise NotFound("There is no such figure.")
        found = next((each for each in locate(run.answer["answer"], figures) if each.index == index), None)
        result = load_result(run.conversation_id, figures[index]["result"] or "")
        return Response(figures[index] | {"cells": cells_of(found.claim, result) if found and result else []})


urlpatterns = [
    path("profile", Profile.as_view()),
    path("conversations/<uuid:id>/history", History.as_view()),
    path("runs/<uuid:id>/activity", Activity.as_view()),
    path("runs/<uuid:id>/figures/<int:index>", FigureDetail.as_view()),
]
