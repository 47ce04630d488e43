import json
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import StreamingHttpResponse
from pydantic import Field
from typing_extensions import TypedDict

from agents import actions, models
from agents.api import conversation_list
from agents.api.base import MemberView, bearer_token
from agents.api.declaring import Body, Paging, Parameters, Text, route
from agents.api.live import feed
from agents.api.origins import origins_of
from agents.api.plain import objects
from agents.api.plain.shapes import Plain, list_of
from agents.models.conversation import TITLE_CHARS
from agents.runs.results import describe_result, load_result
from workspace.common.errors import NotFound
from workspace.tenants.models import Detail


class Started(TypedDict):
    id: Plain[UUID]


class Conversation(Started):
    title: Plain[str | None]
    created_at: Plain[datetime]
    active_at: Plain[datetime]
    count: Plain[int]


class Searching(Paging):
    q: Text = Field("", max_length=200, description="Words that its title or its questions must hold.")
    fold: bool = Field(False, description="Give only the latest of a schedule's runs, with their `count`.")
    like: UUID | None = Field(None, description="Give only the runs that fold into this conversation.")


class Renaming(Body):
    title: Text = Field(max_length=TITLE_CHARS, description="Empty gives it back its first question.")


class NewConversation(Body):
    pass


class Conversations(MemberView):
    @route("List your conversations", list_of(Conversation), plain=True)
    def get(self, query: Searching) -> Any:
        found = conversation_list.of_member(self.member, query.q, fold=query.fold, like=query.like)
        return {"results": list(map(conversation_list.describe, query.page(found)))}

    @route("Start a conversation", Started, 201, plain=True)
    def post(self, body: NewConversation) -> Any:
        return {"id": actions.start_conversation(self.member).pk}


class ConversationDetail(MemberView):
    @route("Rename it", Conversation, plain=True, find=actions.get_conversation)
    def patch(self, conversation: models.Conversation, body: Renaming) -> Any:
        self.member.conversations.filter(pk=conversation.pk).update(title=" ".join(body.title.split()))
        if not (renamed := conversation_list.of_member(self.member).filter(pk=conversation.pk).first()):
            raise NotFound("There is no such conversation.")
        return conversation_list.describe(renamed)

    @route(
        "Delete it, with its results, files and memory", status=204, plain=True, find=actions.get_conversation
    )
    def delete(self, conversation: models.Conversation) -> None:
        actions.delete_conversation(conversation)


class NewMessage(Body):
    text: str
    context: dict[str, Any] | None = Field(None, description="What the member is looking at.")


class Idempotency(Parameters):
    key: str = Field("", alias="Idempotency-Key")


class Accepted(TypedDict):
    run_id: Plain[UUID]


class Messages(MemberView):
    @route("Send a message", Accepted, 202, plain=True, find=actions.get_conversation)
    def post(self, conversation: models.Conversation, headers: Idempotency, body: NewMessage) -> Any:
        return {"run_id": actions.send_message(conversation, body.text, headers.key, body.context).pk}


class Cursor(Parameters):
    after: int = Field(0, ge=0, description="The `seq` of the last event that you have. Last-Event-ID wins.")


class Events(MemberView):
    @route(
        "Follow its events", str, plain=True, find=actions.get_conversation, reply_type="text/event-stream"
    )
    def get(self, conversation: models.Conversation, query: Cursor) -> StreamingHttpResponse:
        after = feed.parse_cursor(self.request.headers.get("Last-Event-ID") or str(query.after), conversation)
        token = bearer_token(self.request.headers["Authorization"])
        stream = _server_sent(conversation, after, token, self.detail)
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)


async def _server_sent(
    conversation: models.Conversation, after: int, token: str, detail: Detail
) -> AsyncIterator[str]:
    yield ": connected\n\n"
    async for events in feed.follow(conversation, after, token, detail):
        frames = [f"id: {event['seq']}\ndata: {json.dumps(event)}\n\n" for event in events]
        yield "".join(frames) or ": quiet\n\n"


class Input(TypedDict):
    id: Plain[str]
    source: Plain[str]


class TracedResult(objects.Result):
    inputs: Plain[list[Input]]
    uploads: Plain[list[objects.Artifact]]


class ResultDetail(MemberView):
    @route("Read a result, such as r3", TracedResult, plain=True, find=actions.get_conversation)
    def get(self, conversation: models.Conversation, result_id: str) -> Any:
        if not (result := load_result(conversation.pk, result_id, self.member.rights.covers)):
            raise NotFound("There is no such result.")
        return describe_result(result) | origins_of(result, conversation.pk, self.member)


class RunDetail(MemberView):
    @route("Read a run and its answer", objects.Run, plain=True, find=actions.get_run)
    def get(self, run: models.Run) -> Any:
        return actions.describe_run(run)


class RunCancel(MemberView):
    @route("Cancel a run", objects.Run, plain=True, find=actions.get_run)
    def post(self, run: models.Run) -> Any:
        actions.cancel(run.conversation_id, run.pk)
        return actions.describe_run(actions.get_run(self.member, run.pk))
