import json
from collections.abc import AsyncIterator
from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.db.models.functions import Left
from django.http import StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from agents import actions
from agents.api.base import MemberView, bearer_token
from agents.api.live import feed
from agents.models import Run
from agents.runs.results import describe_result, load_result
from workspace.common.errors import NotFound
from workspace.tenants.models import Detail


class Conversations(MemberView):
    def get(self, request: Request) -> Response:
        first = Run.objects.filter(conversation=OuterRef("pk")).order_by("created_at").values("question")[:1]
        found = self.member.conversations.annotate(title=Left(Subquery(first), 120)).order_by("-created_at")
        return Response({"results": list(self.page(found).values("id", "title", "created_at"))})

    def post(self, request: Request) -> Response:
        self.body()
        return Response({"id": actions.start_conversation(self.member).pk}, 201)


class ConversationDetail(MemberView):
    def delete(self, request: Request, id: UUID) -> Response:
        actions.delete_conversation(actions.get_conversation(self.member, id))
        return Response(status=204)


class Messages(MemberView):
    def post(self, request: Request, id: UUID) -> Response:
        conversation = actions.get_conversation(self.member, id)
        key = request.headers.get("Idempotency-Key", "")
        return Response(
            {"run_id": actions.send_message(conversation, self.body("text").get("text"), key).pk}, 202
        )


class Events(MemberView):
    def get(self, request: Request, id: UUID) -> StreamingHttpResponse:
        conversation = actions.get_conversation(self.member, id)
        cursor = request.headers.get("Last-Event-ID") or request.query_params.get("after", "0")
        token = bearer_token(request.headers["Authorization"])
        stream = _server_sent(id, feed.parse_cursor(cursor, conversation), token, self.detail)
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)


async def _server_sent(conversation_id: UUID, after: int, token: str, detail: Detail) -> AsyncIterator[str]:
    yield ": connected\n\n"
    async for events in feed.follow(conversation_id, after, token, detail):
        frames = [f"id: {event['seq']}\ndata: {json.dumps(event)}\n\n" for event in events]
        yield "".join(frames) or ": quiet\n\n"


class ResultDetail(MemberView):
    def get(self, request: Request, id: UUID, result_id: str) -> Response:
        if not (result := load_result(actions.get_conversation(self.member, id).pk, result_id)):
            raise NotFound("There is no such result.")
        return Response(describe_result(result))


class RunDetail(MemberView):
    def get(self, request: Request, id: UUID) -> Response:
        return Response(actions.describe_run(actions.get_run(self.member, id)))


class RunCancel(MemberView):
    def post(self, request: Request, id: UUID) -> Response:
        actions.cancel(actions.get_run(self.member, id).conversation_id, id)
        return Response(actions.describe_run(actions.get_run(self.member, id)))
