"""What a chat needs in order to draw itself."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal
from uuid import UUID

from django.conf import settings
from pydantic import Field
from typing_extensions import TypedDict

from agents import actions
from agents.api import history, suggesting
from agents.api.base import MemberView
from agents.api.declaring import Parameters, route
from agents.api.plain import events, objects
from agents.api.plain.shapes import Plain, Prose, Quoted, ShownBy, list_of, pick
from agents.harness.figures.locating import cells_with
from agents.languages.catalogues import TAG
from agents.models import Conversation, Run
from agents.runs.results import load_result
from workspace.common.errors import NotFound


class TenantSummary(TypedDict):
    slug: Plain[str]
    name: Plain[str]
    timezone: Plain[str]


class Caller(TypedDict):
    email: Plain[str]
    role: Plain[Literal["admin", "member"]]
    group: Plain[str | None]
    detail: Plain[Literal["plain", "full"]]
    tenant: Plain[TenantSummary]
    suggestions: Plain[list[str]]
    limits: Plain[dict[str, int]]


class Profile(MemberView):
    @route("Who you are, with suggested questions and limits", Caller, plain=True)
    def get(self) -> Any:
        member, tenant = self.member, self.member.tenant
        return {
            "email": member.email,
            "role": member.role,
            "group": member.group.name if member.group else None,
            "detail": self.detail,
            "tenant": {"slug": tenant.slug, "name": tenant.name, "timezone": tenant.timezone},
            "suggestions": settings.DESCANT_SUGGESTED_QUESTIONS,
            "limits": {
                "message_chars": settings.DESCANT_MESSAGE_CHARS,
                "upload_bytes": settings.DESCANT_UPLOAD_BYTES,
            },
        }


class Suggesting(Parameters):
    run: UUID | None = Field(None, description="The answer to follow on from.")
    locale: str = Field("en", pattern=f"^{TAG}$", description="Such as `de-CH`.")


class Suggestion(TypedDict):
    text: Plain[str]


class Suggestions(MemberView):
    @route("List questions that you could ask next", list_of(Suggestion), plain=True)
    def get(self, query: Suggesting) -> Any:
        run = actions.get_run(self.member, query.run) if query.run else None
        return {"results": [{"text": text} for text in suggesting.questions(self.member, run, query.locale)]}


def _known_warnings(warnings: list[dict[str, Any]], quoted: Quoted) -> list[dict[str, Any]]:
    return list(filter(None, pick([objects.warning], warnings, quoted)))


class Turn(TypedDict):
    run_id: Plain[UUID]
    question: Plain[str]
    status: Plain[str]
    created_at: Plain[datetime]
    answer: Prose[str | None]
    html: Plain[str | None]  # `history` renders it from the screened answer.
    draft_html: Plain[str | None]
    deleted_files: Plain[list[str]]
    engine: Plain[str | None]
    rating: Plain[str | None]
    options: Prose[list[str] | None]
    partial: Plain[bool | None]
    error: Annotated[objects.Failure | None, ShownBy(objects.error)]
    warnings: Annotated[list[dict[str, Any]], ShownBy(_known_warnings)]
    approvals: Plain[list[objects.Approval]]
    files: Plain[list[objects.Artifact]]


class Turns(TypedDict):
    results: Plain[list[Turn]]
    before: Plain[UUID | None]
    after: Plain[int]


class TurnPaging(Parameters):
    limit: int = Field(25, ge=1, le=history.MOST_TURNS)
    before: UUID | None = Field(None, description="Use the one that the last page gave.")


class History(MemberView):
    @route("Read its latest turns, with answers as HTML", Turns, plain=True, find=actions.get_conversation)
    def get(self, conversation: Conversation, query: TurnPaging) -> Any:
        before = actions.get_run(self.member, query.before) if query.before else None
        return history.page(conversation, query.limit, before, self.detail)


class RunEvents(TypedDict):
    results: Annotated[list[dict[str, Any]], ShownBy(partial(pick, [events.event]))]
    truncated: Plain[bool]


class Activity(MemberView):
    @route("Read how a run was worked out", RunEvents, plain=True, find=actions.get_run)
    def get(self, run: Run) -> Any:
        return history.activity(run)


class FigureDetail(MemberView):
    @route("Find the cells that a figure came from", objects.Figure, plain=True, find=actions.get_run)
    def get(self, run: Run, index: int) -> Any:
        if not run.answer or index >= len(figures := run.answer["figures"]):
            raise NotFound("There is no such figure.")
        figure = figures[index]
        if "cells" in figure:
            return figure
        result = load_result(run.conversation_id, figure["result"] or "", self.member.rights.covers)
        return figure | {"cells": cells_with(figure["text"], result) if result else []}
