"""Posts a request that is already in the provider's format.

LiteLLM would send the same bytes, for several times the CPU of the whole call and 245 MB a worker.
"""

import atexit
import json
import os
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.request import getproxies

import aiohttp
import httpx

from agents.llm.library import is_alias
from agents.llm.providers import route_to, speaks_messages
from workspace import background

IDLE_SECONDS = 60
ERROR_BYTES = 16_384
#: Only LiteLLM knows what these ask for.
_LITELLMS_OWN = (
    "SSL_VERIFY",
    "SSL_CERTIFICATE",
    "SSL_SECURITY_LEVEL",
    "SSL_ECDH_CURVE",
    "LITELLM_USER_AGENT",
    "LITELLM_ANTHROPIC_DISABLE_URL_SUFFIX",
    "DISABLE_AIOHTTP_TRUST_ENV",
)
_SUBSCRIPTION_TOKEN = "sk-ant-oat"


@dataclass(frozen=True)
class Endpoint:
    url: str
    #: As the provider names it.
    model: str
    credentials: dict[str, str] = field(repr=False)


class HttpError(Exception):
    """The provider's refusal, with its body as the text."""

    def __init__(self, response: aiohttp.ClientResponse, body: bytes) -> None:
        super().__init__(body.decode(errors="replace").strip() or f"HTTP {response.status}")
        self.status_code, self.headers = response.status, response.headers


def endpoint_for(model: str) -> Endpoint | None:
    """None if the call needs LiteLLM."""
    if not speaks_messages(model) or is_alias(model) or any(map(os.environ.get, _LITELLMS_OWN)):
        return None
    route, variable = route_to(model), os.environ.get
    if "extra_headers" in route:
        credentials = route["extra_headers"]
    elif key := variable("ANTHROPIC_API_KEY"):
        credentials = {"x-api-key": key}
    else:
        credentials = {"authorization": f"Bearer {variable('ANTHROPIC_AUTH_TOKEN')}"}
    base = route.get("api_base") or variable("ANTHROPIC_API_BASE") or variable("ANTHROPIC_BASE_URL")
    base = (base or "https://api.anthropic.com").rstrip("/")
    if any(mark in base for mark in "@?#") or _SUBSCRIPTION_TOKEN in str(credentials):
        return None
    url = f"{base.removesuffix('/v1/messages')}/v1/messages"
    return Endpoint(url, route["model"].removeprefix("anthropic/"), credentials)


async def stream(endpoint: Endpoint, body: dict[str, Any]) -> AsyncGenerator[bytes]:
    async with session().post(
        endpoint.url,
        data=json.dumps({"model": endpoint.model, **body, "stream": True}, separators=(",", ":")).encode(),
        headers=endpoint.credentials,
        allow_redirects=False,  # The key would follow.
    ) as response:
        if response.status != 200:
            said = b""
            while chunk := await response.content.read(ERROR_BYTES - len(said)):
                said += chunk
            raise HttpError(response, said)
        async for chunk in response.content.iter_any():
            yield chunk


@cache
def session() -> aiohttp.ClientSession:
    """Call it on the process's loop. The caller sets the time limits."""
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=httpx.create_ssl_context())
    opened = aiohttp.ClientSession(
        connector=connector,
        headers={"anthropic-version": "2023-06-01", "content-type": "application/json"},
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        trust_env=bool(getproxies()),  # It costs two trips to a thread for each call.
    )
    atexit.register(lambda: background.submit(opened.close()).result(5))
    return opened
