"""One connection to an MCP server for one piece of work, so that tenants never share a session."""

import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import AsyncExitStack, suppress
from typing import Any, TypeVar

import anyio
import httpx2
from django.conf import settings
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, OAuthUnavailableError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from mcp.types import INVALID_REQUEST, PARSE_ERROR

from datasources.integrations.attempts import Attempt, retrying
from datasources.integrations.errors import NotSent, Rejected
from datasources.integrations.mcp.listing import mend_listing
from datasources.integrations.mcp.tokens import auth_of, url_of
from datasources.integrations.mcp.transport import RESPONSE_BYTES, Transport
from datasources.integrations.protocol import Link
from workspace.common.errors import OutcomeUnknown
from workspace.common.text import shorten, storable
from workspace.runtime import background
from workspace.runtime.stop import Stop

logger = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[Client, Attempt], Awaitable[T]]

CLOSING_SECONDS = 10


def use(link: Link, work: Work[T], stop: Stop, *, writes: bool) -> T:
    def once() -> T:
        attempt = Attempt(f"the integration `{link.name}`", writes=writes)
        return attempt.wait(lambda: _start(link, work, attempt), stop)

    return retrying(once, stop)


def _start(link: Link, work: Work[T], attempt: Attempt) -> Future[T]:
    # Settled before the connection closes, so that a slow goodbye can't put an answer in doubt.
    outcome: Future[T] = Future()
    task = background.submit(_session(link, work, attempt, outcome))
    outcome.add_done_callback(lambda _: outcome.cancelled() and task.cancel())
    return outcome


async def _session(link: Link, work: Work[T], attempt: Attempt, outcome: Future[T]) -> None:
    transport = None if "command" in link.shared else Transport(link.trusted, attempt)
    try:
        with anyio.move_on_after(settings.DESCANT_INTEGRATION_SECONDS + CLOSING_SECONDS):
            async with AsyncExitStack() as stack:
                server = await _over_http(link, transport, stack) if transport else _process(link)
                # Checking a result would run the server's own patterns, and could lose a write's answer.
                client = Client(server, validate_tool_results=False, cache=None, middleware=[mend_listing])
                outcome.set_result(await work(await stack.enter_async_context(client), attempt))
    except Exception as error:
        with suppress(InvalidStateError):
            if not outcome.done():
                outcome.set_exception(_explained(error, link, attempt, transport))


async def _over_http(link: Link, transport: Transport, stack: AsyncExitStack) -> Any:
    headers, auth = httpx2.Headers(link.shared.get("headers", {})), None
    if "token" in link.own:
        headers["Authorization"] = f"Bearer {link.own['token']}"
    elif "oauth" in (link.shared or link.own):
        auth = auth_of(link)
    origin = httpx2.URL(url_of(link)).netloc

    async def identify(request: httpx2.Request) -> None:
        if request.url.netloc == origin:  # The same client also talks to the OAuth issuer.
            request.headers.update(link.identify())

    http = httpx2.AsyncClient(
        transport=transport,
        headers=headers,
        auth=auth,
        event_hooks={"request": [identify]},
        timeout=None,
        trust_env=False,
    )
    await stack.enter_async_context(http)
    return streamable_http_client(url_of(link), http_client=http, max_sse_event_size=RESPONSE_BYTES)


def _process(link: Link) -> StdioServerParameters:
    command, *arguments = link.shared["command"]
    token = {"MCP_TOKEN": link.own["token"]} if "token" in link.own else {}
    # Of our own environment the SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER.
    env = {**link.shared.get("env", {}), "MCP_TENANT": link.tenant, **token}
    return StdioServerParameters(command=command, args=arguments, env=env)


def _without_secrets(message: str, link: Link) -> str:
    for secret in (link.own.get("token"), *link.shared.get("headers", {}).values()):
        message = message.replace(secret, "…") if secret else message
    return shorten(storable(message), 500)


def _explained(
    error: BaseException, link: Link, attempt: Attempt, transport: Transport | None
) -> NotSent | OutcomeUnknown:
    """In our own words: a library's can quote a URL or a header."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    status = transport.status if transport else 200
    logger.info("%s failed with %s (HTTP %s)", attempt.who, type(error).__name__, status)
    if transport and transport.oversized:
        return attempt.failure(f"its answer was larger than {RESPONSE_BYTES // 2**20} MB", NotSent)
    if isinstance(error, OAuthUnavailableError):
        return attempt.failure("its sign-in service is unavailable")
    if isinstance(error, AuthorizationRequiredError):
        return attempt.failure("an admin must sign in to it again", NotSent)
    if isinstance(error, OAuthError):
        return attempt.failure("its sign-in failed, so an admin must check its settings", NotSent)
    if status in (401, 403):
        return attempt.failure("it refused our credentials, so an admin must connect it again", NotSent)
    if isinstance(error, NotSent) and not attempt.sent:
        return error
    if status >= 500 or status == 429:
        return attempt.failure(f"it answered with HTTP {status}")
    if not status or isinstance(
        error, ConnectionClosedError | RequestTimeoutError | httpx2.HTTPError | OSError
    ):
        return attempt.failure("the connection was cut" if attempt.sent else "it is unreachable")
    # Under a status of success, these two are the SDK's own way to say that it understood nothing.
    if isinstance(error, MCPError) and (status >= 400 or error.code not in (PARSE_ERROR, INVALID_REQUEST)):
        kind = Rejected if attempt.sent else NotSent
        return kind(
            f"The integration `{link.name}` answered with an error: {_without_secrets(error.message, link)}"
        )
    cause = "it redirects, so give its final URL" if 300 <= status < 400 else "its answer was not valid MCP"
    return attempt.failure(cause, NotSent)
