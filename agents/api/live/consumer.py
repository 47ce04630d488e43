"""The WebSocket: /ws/v1/conversations/{id}?after=N."""

import asyncio
import json
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

from channels.generic.websocket import AsyncWebsocketConsumer
from django.db import InterfaceError, OperationalError

from agents import actions
from agents.api import rates
from agents.api.base import BAD_TOKEN, DATABASE_DOWN, bearer_token
from agents.api.live import browsers, feed, rendered_feed
from agents.models import Conversation
from approvals import actions as approvals
from workspace.common.errors import NotFound, Problem
from workspace.tenants.models import Detail

AUTH_SECONDS = 5


class ConversationConsumer(AsyncWebsocketConsumer):
    # The feed listens for the whole process, and a socket must open while Redis is down.
    channel_layer_alias = None
    token: browsers.Credential = ""
    task: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        try:
            browsers.check_origin(headers)
            if "authorization" in headers:
                await self._start(bearer_token(headers["authorization"]), accept=True)
                return
        except Problem as problem:
            await self._deny(problem)
            return
        # A browser can't set the header. Unless its session will do, its first frame carries the token.
        if session := browsers.session_in(headers, self.scope["url_route"]["kwargs"]["id"]):
            with suppress(Problem):
                await self._start(session, accept=True)
                return
        await self.accept()
        self.task = asyncio.create_task(self._close_unless_authenticated())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        frame: dict[str, Any] = {}
        try:
            frame = _parse(text_data)
            if self.token:
                await _using_database(self._act, frame)
            else:
                await self._start(str(frame.get("token", "")))
        except Problem as problem:
            gone = problem.status == 404 and frame.get("type") != "decision"
            await self._complain(
                problem, frame.get("key"), close=not self.token or problem.status == 401 or gone
            )

    async def disconnect(self, code: int) -> None:
        if self.task:
            self.task.cancel()

    async def _start(self, token: browsers.Credential, accept: bool = False) -> None:
        conversation, detail = await _using_database(self._conversation, token)
        after = feed.parse_cursor(self._option("after") or "0", conversation)
        if accept:
            await self.accept()
        elif self.task:
            self.task.cancel()
        self.token, self.task = token, asyncio.create_task(self._relay(conversation, after, token, detail))

    def _option(self, name: str) -> str:
        return str(parse_qs(self.scope["query_string"].decode("latin-1")).get(name, [""])[0])

    def _conversation(self, token: browsers.Credential) -> tuple[Conversation, Detail]:
        asker = browsers.asker_of(token)
        rates.count_request(asker.member if asker else None, (self.scope.get("client") or [""])[0])
        if not asker:
            raise _unauthenticated(BAD_TOKEN)
        return actions.get_conversation(asker.member, self.scope["url_route"]["kwargs"]["id"]), asker.detail

    def _act(self, frame: dict[str, Any]) -> None:
        conversation, _ = self._conversation(self.token)  # Again, in case the token has been revoked.
        match frame.get("type"):
            case "message":
                actions.send_message(
                    conversation, frame.get("text"), frame.get("key", ""), frame.get("context")
                )
            case "cancel":
                actions.cancel(conversation.pk)
            case "decision":
                approval_id = _uuid(frame.get("approval_id"))
                approvals.decide(
                    conversation.member, approval_id, *map(frame.get, ("decision", "arguments", "reason"))
                )
            case "auth":
                pass
            case _:
                raise Problem("A frame's `type` must be `message`, `cancel` or `decision`.")

    async def _relay(
        self, conversation: Conversation, after: int, token: browsers.Credential, detail: Detail
    ) -> None:
        follow = rendered_feed.follow if self._option("render") == "html" else feed.follow
        try:
            async for events in follow(conversation, after, token, detail):
                for event in events:
                    await self.send(json.dumps(event))
            await self._complain(_unauthenticated(BAD_TOKEN), close=True)
        except OSError:  # The client has gone.
            pass

    async def _close_unless_authenticated(self) -> None:
        await asyncio.sleep(AUTH_SECONDS)
        await self._complain(_unauthenticated('Send {"type": "auth", "token": "…"} first.'), close=True)

    async def _complain(self, problem: Problem, key: object = None, *, close: bool) -> None:
        """A fault in what the client sent belongs to no run and is not in the log, so it has no `seq`."""
        data = {"code": problem.code, "message": str(problem), "key": key if isinstance(key, str) else None}
        await self.send(json.dumps({"seq": None, "run_id": None, "type": "error", "data": data}))
        if close:
            await self.close(4000 + problem.status)

    async def _deny(self, problem: Problem) -> None:
        body = json.dumps({"error": {"code": problem.code, "message": str(problem)}}).encode()
        headers = [(b"content-type", b"application/json")]
        await self.base_send(
            {"type": "websocket.http.response.start", "status": problem.status, "headers": headers}
        )
        await self.base_send({"type": "websocket.http.response.body", "body": body})


class NoSuchSocket(AsyncWebsocketConsumer):
    channel_layer_alias = None

    async def connect(self) -> None:
        await self.close()


async def _using_database(function: Any, *arguments: Any) -> Any:
    try:
        return await asyncio.to_thread(function, *arguments)
    except Conversation.DoesNotExist:
        raise NotFound("The conversation has been deleted.") from None
    except (OperationalError, InterfaceError):
        raise Problem(DATABASE_DOWN, code="database_unreachable", status=503) from None


def _parse(text: str | None) -> dict[str, Any]:
    try:
        frame = json.loads(text or "")
    except (ValueError, RecursionError):
        frame = None
    if not isinstance(frame, dict):
        raise Problem("A frame must be a JSON object, sent as text.")
    return frame


def _uuid(text: object) -> UUID:
    try:
        return UUID(str(text))
    except ValueError:
        raise NotFound("There is no such approval.") from None


def _unauthenticated(message: str) -> Problem:
    return Problem(message, code="unauthenticated", status=401)
