"""Sends a request to its provider: directly if that speaks the Messages format, or else through LiteLLM."""

import asyncio
import copy
import logging
from collections.abc import AsyncGenerator
from functools import cache
from typing import Any

from django.conf import settings

from agents.harness.model import ModelError
from agents.llm import direct
from agents.llm.library import litellm
from agents.llm.providers import missing_key, route_to, speaks_messages

logger = logging.getLogger(__name__)

_REHEARSAL = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
    b'event: message_start\ndata: {"type": "message_start", "message": {"usage": {"input_tokens": 1}}}\n\n'
    b'event: message_delta\ndata: {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}\n\n'
    b'event: message_stop\ndata: {"type": "message_stop"}\n\n'
)


def load(model: str) -> None:
    """Call before `open_stream`, off the loop: an import there would stall every other reply."""
    if direct.endpoint_for(model):
        return
    if speaks_messages(model) and settings.DESCANT_CLAUDE_ROUTE != "litellm":
        reason = direct.why_litellm(model)
        if settings.DESCANT_CLAUDE_ROUTE == "direct":
            raise ModelError(
                "model_rejected",
                f"DESCANT_CLAUDE_ROUTE is direct, but {model} needs LiteLLM, because {reason}.",
            )
        _warn_once(model, reason)
    litellm()


@cache
def _warn_once(model: str, reason: str) -> None:
    logger.warning("%s goes through LiteLLM, which is slower, because %s.", model, reason)


async def open_stream(model: str, body: dict[str, Any]) -> AsyncGenerator[bytes]:
    """The reply, as the Messages API's server-sent events."""
    if endpoint := direct.endpoint_for(model):
        return direct.stream(endpoint, body)
    return await _through_litellm(route_to(model) | body)


async def rehearse(model: str) -> None:
    """LiteLLM's first call takes over a second, so it is made against a server of our own."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        writer.write(_REHEARSAL)
        writer.write_eof()
        await reader.read()
        writer.close()

    if direct.endpoint_for(model):
        direct.session()
        return
    if missing_key(model) or model.partition("/")[0] not in ("anthropic", "openai", "openrouter"):
        return  # Others may not honour `api_base`.
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        ours = {"api_base": address, "api_key": "none", "extra_headers": {}}
        hello = {
            "max_tokens": 10,
            "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}],
        }
        async for _ in await _through_litellm(route_to(model) | ours | hello):
            pass


async def _through_litellm(arguments: dict[str, Any]) -> AsyncGenerator[bytes]:
    arguments = copy.deepcopy(arguments)  # It edits what it is given.
    stream: AsyncGenerator[bytes] = await litellm().anthropic.messages.acreate(
        **arguments, stream=True, max_retries=0
    )
    return stream
