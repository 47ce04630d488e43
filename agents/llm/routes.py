"""Sends a request to its provider: directly if we know its format, or else through LiteLLM."""

import asyncio
import copy
import logging
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from functools import cache
from typing import Any

from agents.harness.model import ModelError
from agents.llm import chat_completions, direct, responses
from agents.llm.assembly import Assembly
from agents.llm.library import litellm
from agents.llm.providers import (
    Format,
    account_headers,
    address_of,
    format_of,
    key_of,
    missing_key,
    provider_of,
)

logger = logging.getLogger(__name__)

_REHEARSAL = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
    b'event: message_start\ndata: {"type": "message_start", "message": {"usage": {"input_tokens": 1}}}\n\n'
    b'event: message_delta\ndata: {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}\n\n'
    b'event: message_stop\ndata: {"type": "message_stop"}\n\n'
)


@dataclass(frozen=True)
class Route:
    model: str
    #: None if the call goes through LiteLLM.
    endpoint: direct.Endpoint | None
    #: None if LiteLLM translates the request.
    format: Format | None

    def assembly(self) -> Assembly:
        readers = {"chat": chat_completions.ChatAssembly, "responses": responses.ResponsesAssembly}
        return readers.get(self.format or "", Assembly)()

    async def open(self, body: dict[str, Any]) -> AsyncGenerator[bytes]:
        """`body` is in the Messages format. The reply is for `assembly` to read."""
        if not self.endpoint:
            return await _through_litellm(_arguments_for(self.model, body))
        if self.format != "messages":
            body = (chat_completions if self.format == "chat" else responses).body_from(self.model, body)
        return direct.stream(self.endpoint, body)


def route_to(model: str) -> Route:
    """Call it off the loop: importing LiteLLM there would stall every other reply."""
    format = format_of(model)
    if endpoint := direct.endpoint_for(model):
        return Route(model, endpoint, format)
    setting, route = direct.route_setting(model)
    if format and route != "litellm":
        reason = direct.why_litellm(model)
        if route == "direct":
            raise ModelError(
                "model_rejected", f"{setting} is direct, but {model} needs LiteLLM, because {reason}."
            )
        _warn_once(model, reason)
    try:
        litellm()
    except ImportError as error:  # `scripts/demo` leaves its vendors' SDKs out.
        message = f"{model} needs LiteLLM, which lacks `{error.name}`. Run `pip install -r requirements.txt`."
        raise ModelError("model_rejected", message) from None
    return Route(model, None, format if format == "messages" else None)


@cache
def _warn_once(model: str, reason: str) -> None:
    logger.warning("%s goes through LiteLLM, which is slower, because %s.", model, reason)


def _arguments_for(model: str, body: dict[str, Any]) -> dict[str, Any]:
    arguments, provider = body | {"model": model}, provider_of(model)
    if provider == "openrouter" and format_of(model) == "messages":
        # LiteLLM would use OpenRouter's chat completions, where it loses the signatures of thinking blocks.
        key = key_of(provider) or "none"  # Never empty, or LiteLLM would look for Anthropic's.
        return arguments | {
            "model": f"anthropic/{model.removeprefix('openrouter/')}",
            "api_base": address_of(provider).removesuffix("/v1"),
            "api_key": key,
            "extra_headers": {"authorization": f"Bearer {key}"},
        }
    if provider in ("openai", "azure") and "tools" in body:
        arguments["tools"] = [tool | {"strict": False} for tool in body["tools"]]
    if format_of(model) == "responses" and "/responses/" not in model:
        arguments["model"] = model.replace("/", "/responses/", 1)
    elif provider == "azure" and not format_of(model):
        # A deployment's name doesn't say which model it is. All of them take this, and newer ones only this.
        arguments |= {"max_completion_tokens": body["max_tokens"], "additional_drop_params": ["max_tokens"]}
    return arguments | ({"extra_headers": headers} if (headers := account_headers(provider)) else {})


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
        async for _ in await _through_litellm(_arguments_for(model, hello) | ours):
            pass


async def _through_litellm(arguments: dict[str, Any]) -> AsyncGenerator[bytes]:
    arguments = copy.deepcopy(arguments)  # It edits what it is given.
    stream: AsyncGenerator[bytes] = await litellm().anthropic.messages.acreate(
        **arguments, stream=True, max_retries=0
    )
    return stream
