"""One GET into a file, within a size and the address rule. It carries only the headers that it is given."""

from functools import partial
from typing import IO

import httpx

from datasources.integrations import web
from datasources.integrations.attempts import Attempt
from datasources.integrations.errors import NotSent, Unreachable
from workspace.runtime import background
from workspace.runtime.stop import Stop


def fetch(
    url: str, into: IO[bytes], limit: int, *, trusted: bool, headers: dict[str, str] | None = None
) -> httpx.Response:
    """The response's head. Raises Unreachable if trying again may help, and otherwise NotSent."""
    attempt = Attempt("Replicate", writes=False)

    async def get() -> httpx.Response:
        try:
            trace = {"trace": web.tracer(attempt)}
            async with httpx.AsyncClient(verify=web.tls(), trust_env=False, timeout=None) as client:
                request = client.build_request(
                    "GET", url, headers={"Accept-Encoding": "identity", **(headers or {})}, extensions=trace
                )
                send = partial(client.send, stream=True)
                response = await (send(request) if trusted else web.pinned(request, send, httpx.ConnectError))
                async for chunk in response.aiter_raw():
                    into.write(chunk)
                    if into.tell() > limit:
                        raise _TooLarge
                return response
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, OSError):  # Their text can quote the URL.
            raise attempt.failure("it is unreachable") from None

    try:
        return attempt.wait(lambda: background.submit(get()), Stop())
    except _TooLarge:
        raise NotSent(f"What Replicate sent is larger than the limit of {limit:,} bytes.") from None
    except NotSent as error:  # Once sent, it can only have been slow or cut off.
        raise Unreachable(str(error)) if attempt.sent else error from None


class _TooLarge(Exception):
    pass
