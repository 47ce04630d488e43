"""HTTP for the MCP SDK: under the address rule, bounded, and aware of when a tool call leaves."""

import json
import re
from collections.abc import AsyncIterator
from typing import Any

import httpx2

from datasources.integrations import web
from datasources.integrations.attempts import Attempt
from datasources.integrations.errors import NotSent

RESPONSE_BYTES = 8 * 2**20

_ESCAPE = re.compile(rb"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")


class Transport(httpx2.AsyncHTTPTransport):
    """Keeps what the SDK's errors leave out."""

    def __init__(self, trusted: bool, attempt: Attempt | None = None) -> None:
        super().__init__(verify=web.tls())
        self._trusted, self._attempt = trusted, attempt
        #: Of the latest POST, or 0 while it has no answer.
        self.status = 0
        self.oversized = False

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        attempt = self._attempt if await _calls_a_tool(request) else None
        sent_before = bool(attempt and attempt.sent)
        if attempt:
            request.extensions["trace"] = web.tracer(attempt)
        # A compressed body could grow past the limit after it has been counted.
        request.headers["Accept-Encoding"] = "identity"
        if request.method == "POST":
            self.status = 0
        send = super().handle_async_request
        response = await (send(request) if self._trusted else web.pinned(request, send, httpx2.ConnectError))
        if request.method == "POST":
            self.status = response.status_code
        if attempt and response.status_code in (401, 403, 429):  # Turned away at the door.
            attempt.sent = sent_before
        response.headers.pop("Content-Encoding", None)
        if not self._trusted:  # The SDK would follow a redirect within the origin.
            response.headers.pop("Location", None)
        response.stream = _Body(response.stream, self)
        return response


async def _calls_a_tool(request: httpx2.Request) -> bool:
    if not request.headers.get("Content-Type", "").startswith("application/json"):
        return False
    return bool(json.loads(await request.aread()).get("method") == "tools/call")


class _Body(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, transport: Transport) -> None:
        self._stream, self._transport = stream, transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size, line = 0, bytearray()
        async for chunk in self._stream:
            if (size := size + len(chunk)) > RESPONSE_BYTES:
                self._transport.oversized = True
                raise NotSent("The answer is too large.")
            # Whole lines, so that no escape is split.
            if end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1:
                yield _parsable(bytes(line) + chunk[:end])
                line.clear()
            line += chunk[end:]
        yield _parsable(bytes(line))

    async def aclose(self) -> None:
        await self._stream.aclose()


def _parsable(data: bytes) -> bytes:
    """The SDK would discard a whole answer for one lone surrogate."""
    return _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], data)
