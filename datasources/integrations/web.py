"""One HTTP request that takes effect at most once, under the address rule."""

import asyncio
import logging
import ssl
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any, TypeVar

import httpx

from datasources.integrations.addresses import permitted_addresses
from datasources.integrations.attempts import Attempt, in_thread, retrying
from datasources.integrations.errors import Busy, NotSent
from workspace.common.errors import OutcomeUnknown
from workspace.runtime import background
from workspace.runtime.stop import Stop

T = TypeVar("T")

RESPONSE_BYTES = 2**20

# At INFO they log each URL, and a webhook's URL is its secret.
for _name in ("httpx", "httpx2"):
    logging.getLogger(_name).setLevel(logging.WARNING)


@cache
def tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def post(url: str, *, trusted: bool, stop: Stop, **options: Any) -> httpx.Response:
    """For services whose 429 and 503 mean that they never began. Raises NotSent or OutcomeUnknown."""

    def once() -> httpx.Response:
        response = request("POST", url, trusted=trusted, stop=stop, **options)
        if response.status_code in (429, 503):
            raise busy(response, f"`{response.request.url.host}`")
        return response

    return retrying(once, stop)


def request(
    method: str,
    url: str,
    *,
    trusted: bool,
    stop: Stop,
    attempt: Attempt | None = None,
    most_bytes: int = RESPONSE_BYTES,
    **options: Any,
) -> httpx.Response:
    """One try, which follows no redirect. Returns the response whatever its status, cut to `most_bytes`."""
    try:
        host = httpx.URL(url).host
    except (httpx.InvalidURL, UnicodeError):
        raise NotSent("The URL is not valid.") from None
    attempt = attempt or Attempt(f"`{host}`")
    send = partial(_send, method, url, trusted, attempt, most_bytes, options)
    return attempt.wait(lambda: background.submit(send()), stop)


def busy(response: httpx.Response, who: str) -> Busy:
    pause = response.headers.get("Retry-After", "")
    seconds = int(pause) if pause.isdecimal() and len(pause) < 7 else 0
    advice = f" It asks for a pause of {seconds} seconds." if seconds else ""
    return Busy(f"Could not use {who}: it answered with HTTP {response.status_code}.{advice}", seconds)


async def pinned(request: Any, send: Callable[[Any], Awaitable[T]], refused: type[Exception]) -> T:
    """Send an httpx or httpx2 request to an address that has been checked. TLS still checks the name."""
    url = request.url
    host = url.raw_host.decode()
    *others, last = await asyncio.wrap_future(in_thread(partial(permitted_addresses, url.scheme, host)))
    request.extensions["sni_hostname"] = host
    try:
        for address in others:
            request.url = url.copy_with(host=address)
            try:
                return await send(request)
            except refused:
                continue
        request.url = url.copy_with(host=last)
        return await send(request)
    finally:
        request.url = url


def tracer(attempt: Attempt) -> Callable[[str, Any], Awaitable[None]]:
    async def trace(event: str, details: Any) -> None:
        if event.endswith("send_request_headers.started"):
            attempt.sending()

    return trace


async def _send(
    method: str, url: str, trusted: bool, attempt: Attempt, most_bytes: int, options: dict[str, Any]
) -> httpx.Response:
    options = dict(options)
    auth = options.pop("auth", None)
    try:
        # A proxy would connect on our behalf, where the address can't be checked.
        async with httpx.AsyncClient(verify=tls(), trust_env=False, timeout=None, auth=auth) as client:
            request = client.build_request(method, url, **options, extensions={"trace": tracer(attempt)})
            request.headers["Accept-Encoding"] = "identity"
            send = partial(client.send, stream=True)
            response = await (send(request) if trusted else pinned(request, send, httpx.ConnectError))
            body = bytearray()
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) >= most_bytes:
                    break
            await response.aclose()
    except (NotSent, OutcomeUnknown):
        raise
    except (httpx.HTTPError, OSError):  # Their text can quote the URL.
        raise attempt.failure("the connection was cut" if attempt.sent else "it is unreachable") from None
    response.headers.pop("Content-Encoding", None)
    content = bytes(body[:most_bytes])
    return httpx.Response(response.status_code, headers=response.headers, content=content, request=request)


def doubt_breakdown(response: httpx.Response, who: str) -> None:
    """A service or its gateway can break down after the work is done. 503 says that it never began."""
    if response.is_server_error and response.status_code != 503:
        attempt = Attempt(who)
        attempt.sending()
        raise attempt.failure(f"it answered with HTTP {response.status_code}")
