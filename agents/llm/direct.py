"""Posts a request that is already in the provider's format.

LiteLLM would send the same bytes, for several times the CPU of the whole call and 245 MB a worker.
"""

import atexit
import json
import os
import re
import ssl
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from django.conf import settings

from agents.llm.library import is_alias
from agents.llm.providers import route_to, speaks_messages
from workspace.runtime import background

IDLE_SECONDS = 60
ERROR_BYTES = 16_384
#: Settings of LiteLLM's that this route would ignore.
_LITELLM_VARIABLES = (
    "SSL_VERIFY",
    "SSL_CERTIFICATE",
    "SSL_SECURITY_LEVEL",
    "SSL_ECDH_CURVE",
    "LITELLM_USER_AGENT",
    "LITELLM_ANTHROPIC_DISABLE_URL_SUFFIX",
)
_PLAIN_ADDRESS = re.compile(r"https?://[\w.:-]+(/[\w./~%-]*)?", re.ASCII)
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
    """None if the call goes through LiteLLM."""
    if not speaks_messages(model) or why_litellm(model):
        return None
    url = f"{_address(model).removesuffix('/v1/messages')}/v1/messages"
    return Endpoint(url, route_to(model)["model"].removeprefix("anthropic/"), _credentials(model))


def why_litellm(model: str) -> str:
    """Why this Claude model can't be called directly, or nothing if it can."""
    if settings.DESCANT_CLAUDE_ROUTE == "litellm":
        return "DESCANT_CLAUDE_ROUTE says so"
    if is_alias(model):
        return "its name has `latest` in it"
    if variable := next(filter(os.environ.get, _LITELLM_VARIABLES), None):
        return f"{variable} is set"
    if not _PLAIN_ADDRESS.fullmatch(address := _address(model)):
        return "its address is more than a host name, port and path"
    if _is_proxied(address):
        return "a proxy applies to its address"
    return "its key is a subscription's" if _SUBSCRIPTION_TOKEN in str(_credentials(model)) else ""


def _address(model: str) -> str:
    given = (
        route_to(model).get("api_base") or _variable("ANTHROPIC_API_BASE") or _variable("ANTHROPIC_BASE_URL")
    )
    return (given or "https://api.anthropic.com").rstrip("/")


def _credentials(model: str) -> dict[str, str]:
    if key := route_to(model).get("api_key"):
        return {"authorization": f"Bearer {key.strip()}"}
    if key := _variable("ANTHROPIC_API_KEY"):
        return {"x-api-key": key}
    return {"authorization": f"Bearer {_variable('ANTHROPIC_AUTH_TOKEN')}"}


def _variable(name: str) -> str:
    """Without the line break that a file of secrets leaves."""
    return os.environ.get(name, "").strip()


@cache
def _is_proxied(base: str) -> bool:
    return bool(getproxies().keys() - {"no"}) and not proxy_bypass(urlsplit(base).netloc)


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
    own = _variable("SSL_CERT_FILE")
    trusted = ssl.create_default_context(cafile=own if Path(own).is_file() else certifi.where())
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=trusted)
    opened = aiohttp.ClientSession(
        connector=connector,
        headers={"anthropic-version": "2023-06-01", "content-type": "application/json"},
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
    )
    atexit.register(lambda: background.submit(opened.close()).result(5))
    return opened
