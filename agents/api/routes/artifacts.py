from uuid import UUID

from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from agents.actions import get_conversation
from agents.api.base import MemberView
from agents.api.routes.uploads import Uploads
from workspace.artifacts import actions, links, reading


class Artifacts(MemberView):
    def get(self, request: Request, id: UUID | None = None) -> Response:
        if id:
            files = reading.of_conversation(self.member, get_conversation(self.member, id).pk)
        else:
            files = reading.of_member(self.member).order_by("-created_at")
        return Response({"results": reading.describe_all(self.page(files))})


class ArtifactDetail(MemberView):
    def get(self, request: Request, id: UUID) -> Response:
        return Response(reading.describe_all([reading.get(self.member, id)])[0])

    def delete(self, request: Request, id: UUID) -> Response:
        actions.delete(self.member, id)
        return Response(status=204)


class ArtifactLink(MemberView):
    def post(self, request: Request, id: UUID) -> Response:
        days = self.body("days").get("days")
        link = links.share(self.member, id, links.DAYS if days is None else days)
        return Response(reading.describe(link.artifact, link))

    def delete(self, request: Request, id: UUID) -> Response:
        return Response(reading.describe(links.revoke(self.member, id)))


urlpatterns = [
    path("artifacts", Artifacts.as_view()),
    path("artifacts/<uuid:id>", ArtifactDetail.as_view()),
    path("artifacts/<uuid:id>/link", ArtifactLink.as_view()),
    path("conversations/<uuid:id>/artifacts", Artifacts.as_view()),
    path("conversations/<uuid:id>/uploads", Uploads.as_view()),
]
