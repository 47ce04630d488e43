from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import Field
from typing_extensions import TypedDict

from agents import models
from agents.actions import get_conversation
from agents.api.base import MemberView
from agents.api.declaring import Body, route
from agents.api.origins import origins_of
from agents.api.plain import objects
from agents.api.plain.shapes import Plain, Quoted, as_is, list_of, pick
from agents.api.rendering import render
from agents.api.routes.conversations import TracedResult
from agents.harness.results import Result
from agents.runs.results import describe_result, load_result
from agents.sharing import actions, reading
from agents.sharing.models import Share as StoredShare
from workspace.artifacts import reading as artifacts
from workspace.common.errors import NotFound
from workspace.tenants.models import Detail


class Share(TypedDict):
    id: Plain[UUID]
    url: Plain[str]
    run_id: Plain[UUID | None]
    author: Plain[str]
    created_at: Plain[datetime]
    #: What every colleague is shown, to ask for themselves.
    question: Plain[str | None]


def _described(share: StoredShare) -> dict[str, Any]:
    return {
        "id": share.pk,
        "url": actions.url_of(share),
        "run_id": share.run_id,
        "author": share.member.email,
        "created_at": share.created_at,
        "question": reading.offered_question(share),
    }


class NewShare(Body):
    run_id: UUID | None = Field(None, strict=False, description="Without it, every answer so far.")


class Shares(MemberView):
    @route("List its shares", list_of(Share), plain=True, find=get_conversation)
    def get(self, conversation: models.Conversation) -> Any:
        shares = conversation.shares.select_related("member__tenant").order_by("-created_at")
        return {"results": list(map(_described, shares))}

    @route("Share it, or one answer, with colleagues", Share, 201, plain=True, find=get_conversation)
    def post(self, conversation: models.Conversation, body: NewShare) -> Any:
        return _described(actions.share(conversation, body.run_id))


class SharedTurn(objects.Answer):
    run_id: Plain[UUID]
    question: Plain[str]
    created_at: Plain[datetime]
    html: Plain[str]  # It is rendered from the screened answer.


class OpenedShare(Share):
    #: Whether the reader covers its author. If not, there are no turns.
    covered: Plain[bool]
    turns: Plain[list[SharedTurn]]


class ShareDetail(MemberView):
    @route("Read what a colleague has shared", OpenedShare, plain=True, find=reading.get)
    def get(self, share: StoredShare) -> Any:
        covered = reading.is_open_to(self.member, share)
        quoted = Quoted(conversation_id=share.conversation_id)
        turns = [self._turn(share, run, quoted) for run in share.runs] if covered else []
        return _described(share) | {"covered": covered, "turns": turns}

    @route("Revoke it", status=204, plain=True)
    def delete(self, id: UUID) -> None:
        actions.revoke(self.member, id)

    def _turn(self, share: StoredShare, run: models.Run, quoted: Quoted) -> dict[str, Any]:
        shape = objects.ANSWER if self.detail == Detail.PLAIN else as_is
        return {
            "verified_query": None,
            "engine": run.engine,
            **run.answer,
            "run_id": run.pk,
            "question": run.question,
            "created_at": run.created_at,
            "html": render(pick(shape, run.answer, quoted)),
            # Without their public links, which would outlive the share.
            "files": list(map(artifacts.describe, reading.files_of(self.member, share, run))),
        }


class SharedResult(MemberView):
    @route("Read a result that a shared answer rests on", TracedResult, plain=True, find=reading.get_open)
    def get(self, share: StoredShare, result_id: str) -> Any:
        """An upload stays its owner's, since it may hold more than was read from it."""
        if not (self._rests_on(share, result_id) and (result := self._load(share, result_id))):
            raise NotFound("There is no such result.")
        return describe_result(result) | origins_of(result, share.conversation_id, self.member)

    def _rests_on(self, share: StoredShare, result_id: str) -> bool:
        cited = {each["id"] for run in share.runs for each in run.answer["citations"]}
        results = filter(None, (self._load(share, each) for each in cited))
        inputs = (origins_of(each, share.conversation_id, self.member)["inputs"] for each in results)
        return result_id in cited or any(each["id"] == result_id for found in inputs for each in found)

    def _load(self, share: StoredShare, result_id: str) -> Result | None:
        return load_result(share.conversation_id, result_id, reading.covers_of(self.member, share))
