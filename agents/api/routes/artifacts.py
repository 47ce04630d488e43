from typing import Any
from uuid import UUID

from pydantic import Field

from agents.actions import get_conversation
from agents.api.base import MemberView
from agents.api.declaring import Body, Paging, route
from agents.api.plain import objects
from agents.api.plain.shapes import list_of
from agents.models import Conversation
from workspace.artifacts import actions, links, reading
from workspace.artifacts.models import Artifact


class Artifacts(MemberView):
    @route("List your exports, charts and uploads", list_of(objects.Artifact), plain=True)
    def get(self, query: Paging) -> Any:
        files = reading.of_member(self.member).order_by("-created_at")
        return {"results": reading.describe_all(query.page(files))}


class ConversationArtifacts(MemberView):
    @route("List its files", list_of(objects.Artifact), plain=True, find=get_conversation)
    def get(self, conversation: Conversation, query: Paging) -> Any:
        files = reading.of_member(self.member).filter(conversation_id=conversation.pk).order_by("number")
        return {"results": reading.describe_all(query.page(files))}


class ArtifactDetail(MemberView):
    @route("Describe one", objects.Artifact, plain=True, find=reading.get)
    def get(self, file: Artifact) -> Any:
        return reading.describe_all([file])[0]

    @route("Delete it", status=204, plain=True)
    def delete(self, id: UUID) -> None:
        actions.delete(self.member, id)


class NewLink(Body):
    days: int | None = Field(links.DAYS, ge=1, le=links.MOST_DAYS)


class ArtifactLink(MemberView):
    @route("Give it a `public_url`, which needs no login", objects.Artifact, plain=True, find=reading.get)
    def post(self, file: Artifact, body: NewLink) -> Any:
        link = links.share(self.member, file.pk, body.days or links.DAYS)
        return reading.describe(link.artifact, link)

    @route("Revoke all of its public links", objects.Artifact, plain=True)
    def delete(self, id: UUID) -> Any:
        return reading.describe(links.revoke(self.member, id))
