"""The HTTP server: admits a request, asks the script, and sends the reply with its pauses and faults."""

import asyncio
import json
import logging
import random
import socket
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import responses
from typing import NoReturn, Self

from aiohttp import web

from agents.evals.scripted.answer import compose
from agents.evals.scripted.anthropic_wire import AnthropicWire
from agents.evals.scripted.embeddings import answer_embeddings
from agents.evals.scripted.gemini_wire import GeminiWire
from agents.evals.scripted.meter import PromptCache
from agents.evals.scripted.openai_wire import OpenAIWire
from agents.evals.scripted.profile import INSTANT, Profile
from agents.evals.scripted.responses_wire import ResponsesWire
from agents.evals.scripted.rules import Rejected
from agents.evals.scripted.script import Fail, Prompt, Say, Script
from agents.evals.scripted.wire import Frame, Json, Wire

logger = logging.getLogger(__name__)

_MAX_REQUEST_BYTES = 32 * 1024 * 1024
_MAX_RUNNING_SCRIPTS = 512


class ScriptedServer:
    """Serves on 127.0.0.1 from a background thread, for the length of a `with` block."""

    def __init__(
        self,
        script: Script,
        port: int = 0,
        api_key: str | None = None,
        record: bool = True,
        profile: Profile = INSTANT,
    ) -> None:
        #: May be replaced while the server runs.
        self.script, self.profile = script, profile
        #: When set, a request in the Messages format must name it, as with a key of several workspaces.
        self.workspace: str | None = None
        #: How many requests the profile's limit has turned away.
        self.turned_away = 0
        #: The requests that reached the script, when `record` is on.
        self.requests: list[Prompt] = []
        #: The bodies of the embedding requests that were answered, when `record` is on.
        self.embedding_requests: list[Json] = []
        #: Why each of the others was refused, when `record` is on.
        self.rejections: list[str] = []
        #: Replies still being prepared or sent.
        self.open_streams = 0
        self.port = port
        self._api_key = api_key
        self._record = record
        self._cache = PromptCache()
        self._chance = random.Random(0)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._scripts = ThreadPoolExecutor(_MAX_RUNNING_SCRIPTS, thread_name_prefix="descant-script")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True, name="descant-scripted")
        self._thread.start()
        self._runner = asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()
        return self

    def __exit__(self, *exception: object) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._scripts.shutdown(wait=False, cancel_futures=True)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self, listener: socket.socket) -> web.AppRunner:
        app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
        for prefix in (
            "",
            "/v1",
            "/v1beta",
            "/api/v1",
            "/openai",
            "/openai/v1",
            "/openai/deployments/{name}",
        ):
            app.router.add_post(f"{prefix}/messages", partial(self._handle, AnthropicWire()))
            app.router.add_post(f"{prefix}/chat/completions", partial(self._handle, OpenAIWire()))
            app.router.add_post(f"{prefix}/responses", partial(self._handle, ResponsesWire()))
            app.router.add_post(
                f"{prefix}/models/{{model}}:streamGenerateContent", partial(self._handle, GeminiWire())
            )
            app.router.add_post(f"{prefix}/embeddings", partial(self._embed, OpenAIWire()))
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        return runner

    async def _handle(self, wire: Wire, request: web.Request) -> web.StreamResponse:
        if (refusal := self._check_key(wire, request)) is not None:
            return refusal
        try:
            body = _parse(await request.read())
            with _checking_fields():
                if model := request.match_info.get("model"):  # Google says these in the path.
                    body |= {"model": model, "stream": True}
                prompt = wire.read(body)
                bill = wire.admit(prompt, self._cache)
        except Rejected as error:
            return self._reject(wire, Fail(400, str(error)))
        if self.profile.calls_at_once is not None and self.open_streams >= self.profile.calls_at_once:
            self.turned_away += 1
            return _failure(wire, Fail(429, "Too many requests at once.", self.profile.retry_after))
        self.open_streams += 1
        if self._record:
            self.requests.append(prompt)
        try:
            reply = await self._loop.run_in_executor(self._scripts, self._play, prompt)
            if isinstance(reply, Fail):
                return _failure(wire, reply)
            reply = self.profile.applied_to(reply, prompt, self._chance)
            await asyncio.sleep(reply.delay)
            self._cache.commit(bill)
            answer = compose(reply, prompt)
            if prompt.body.get("stream"):
                return await _stream(request, wire, reply, wire.frames(prompt, answer, bill))
            return await _send_whole(request, wire, reply, wire.whole(prompt, answer, bill))
        finally:
            self.open_streams -= 1

    async def _embed(self, wire: Wire, request: web.Request) -> web.Response:
        if (refusal := self._check_key(wire, request)) is not None:
            return refusal
        try:
            body = _parse(await request.read())
            with _checking_fields():
                answer = await self._loop.run_in_executor(self._scripts, answer_embeddings, body)
        except Rejected as error:
            return self._reject(wire, Fail(400, str(error)))
        if self._record:
            self.embedding_requests.append(body)
        return web.json_response(answer)

    def _check_key(self, wire: Wire, request: web.Request) -> web.Response | None:
        if self._api_key is not None and wire.key(request.headers) != self._api_key:
            return self._reject(wire, Fail(401, "Incorrect API key provided."))
        if self.workspace and request.headers.get("anthropic-workspace-id") != self.workspace:
            message = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
            return self._reject(wire, Fail(400, message)) if isinstance(wire, AnthropicWire) else None
        return None

    def _reject(self, wire: Wire, failure: Fail) -> web.Response:
        if self._record:
            self.rejections.append(failure.message)
        return _failure(wire, failure)

    def _play(self, prompt: Prompt) -> Say | Fail:
        # A broken script gives 400, which clients don't retry.
        try:
            reply = self.script(prompt)
        except Exception as error:
            logger.exception("The script raised")
            return Fail(400, f"The script raised {error!r}")
        if isinstance(reply, Say | Fail):
            return reply
        return Fail(400, f"The script returned {reply!r}, not a Say or a Fail")


def _parse(raw: bytes) -> Json:
    try:
        body: Json = json.loads(raw, parse_constant=_refuse_constant)
        # Python's parser lets lone surrogates through. The vendors' don't.
        json.dumps(body, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise Rejected(f"The request body is not valid JSON: {error}") from error
    return body


@contextmanager
def _checking_fields() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise Rejected(f"{error.args[0]}: Field required") from error
    except (TypeError, AttributeError) as error:
        raise Rejected(f"A field of the request has the wrong type: {error}") from error


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _failure(wire: Wire, failure: Fail) -> web.Response:
    message = failure.message or responses.get(failure.status, "Overloaded")
    headers = {} if failure.retry_after is None else {"Retry-After": f"{failure.retry_after:g}"}
    return web.json_response(
        wire.error(failure.status, message, failure.code), status=failure.status, headers=headers
    )


async def _send_whole(request: web.Request, wire: Wire, say: Say, body: Json) -> web.Response:
    if say.overloaded_after is not None:
        return _failure(wire, Fail(529))
    if say.stall_after is not None:
        await asyncio.Event().wait()
    if (say.cut_after is not None or say.end_after is not None) and request.transport:
        request.transport.close()
    return web.json_response(body)


async def _stream(request: web.Request, wire: Wire, say: Say, frames: Iterable[Frame]) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})
    faults = (say.cut_after, say.overloaded_after, say.end_after, say.stall_after)
    chunks, held = 0, b""
    try:
        await response.prepare(request)
        for frame in frames:
            if frame.is_chunk and chunks and say.chunk_delay:
                await asyncio.sleep(say.chunk_delay)
            chunks, held = chunks + frame.is_chunk, held + frame.encode()
            if not frame.is_held or chunks in faults:
                await response.write(held)
                held = b""
            if chunks in faults:
                break
        if chunks == say.cut_after and request.transport:
            request.transport.close()
        elif chunks == say.overloaded_after:
            await response.write(wire.overloaded().encode())
        elif chunks == say.stall_after:
            await asyncio.Event().wait()
    except ConnectionError:
        logger.debug("The client left in mid-reply")
    return response
