from uuid import UUID

from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from agents.actions import get_conversation
from agents.chat.api import MemberView
from agents.chat.views.uploads import Uploads
from workspace.artifacts import actions, reading


class Artifacts(MemberView):
    def get(self, request: Request, id: UUID | None = None) -> Response:
        if id:
            files = reading.of_conversation(self.member, get_conversation(self.member, id).pk)
        else:
            files = reading.of_member(self.member).order_by("-created_at")
        return Response({"results": [reading.describe(file) for file in self.page(files)]})


class ArtifactDetail(MemberView):
    def get(self, request: Request, id: UUID) -> Response:
        return Response(reading.describe(reading.get(self.member, id)))

    def delete(self, request: Request, id: UUID) -> Response:
        actions.delete(self.member, id)
        return Response(status=204)


class ArtifactLink(MemberView):
    def post(self, request: Request, id: UUID) -> Response:
        return Response(reading.describe(actions.relink(self.member, id)))

    def delete(self, request: Request, id: UUID) -> Response:
        return Response(reading.describe(actions.revoke(self.member, id)))


urlpatterns = [
    path("artifacts", Artifacts.as_view()),
    path("artifacts/<uuid:id>", ArtifactDetail.as_view()),
    path("artifacts/<uuid:id>/link", ArtifactLink.as_view()),
    path("conversations/<uuid:id>/artifacts", Artifacts.as_view()),
    path("conversations/<uuid:id>/uploads", Uploads.as_view()),
]
