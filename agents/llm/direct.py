"""Posts a request to a provider whose format we write ourselves.

LiteLLM takes several times the CPU of the whole call, and 245 MB a worker.
"""

import atexit
import os
import re
import ssl
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi
from django.conf import settings
from pydantic_core import to_json

from agents.llm.library import is_alias
from agents.llm.providers import account_headers, address_of, format_of, key_of, provider_of, variable
from workspace.runtime import background

if TYPE_CHECKING:
    import aiohttp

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
_PATHS = {"messages": "/v1/messages", "chat": "/chat/completions", "responses": "/responses"}


@dataclass(frozen=True)
class Endpoint:
    url: str
    #: As the provider names it.
    model: str
    headers: dict[str, str] = field(repr=False)


class HttpError(Exception):
    """The provider's refusal, with its body as the text."""

    def __init__(self, response: "aiohttp.ClientResponse", body: bytes) -> None:
        super().__init__(body.decode(errors="replace").strip() or f"HTTP {response.status}")
        self.status_code, self.headers = response.status, response.headers


def endpoint_for(model: str) -> Endpoint | None:
    """None if the call goes through LiteLLM."""
    if not (format := format_of(model)) or why_litellm(model):
        return None
    provider = provider_of(model)
    address, name = address_of(provider), model.removeprefix(f"{provider}/").removeprefix("responses/")
    headers = account_headers(provider)
    if provider == "anthropic" and (key := variable("ANTHROPIC_API_KEY")):
        headers["x-api-key"] = key
    elif provider == "azure":
        address, headers["api-key"] = (
            address.removesuffix("/v1").removesuffix("/openai") + "/openai/v1",
            key_of(provider),
        )
    else:
        headers["authorization"] = f"Bearer {key_of(provider)}"
    if format == "messages":
        address = address.removesuffix("/v1") if provider == "openrouter" else address
        headers["anthropic-version"] = "2023-06-01"
    return Endpoint(address.removesuffix(_PATHS[format]) + _PATHS[format], name, headers)


def route_setting(model: str) -> tuple[str, str]:
    """The name and value of the setting that chooses this model's route."""
    name = "DESCANT_CLAUDE_ROUTE" if format_of(model) == "messages" else "DESCANT_OPENAI_ROUTE"
    return name, getattr(settings, name)


def why_litellm(model: str) -> str:
    """Why a model whose format we know can't be called directly, or nothing if it can."""
    setting, route = route_setting(model)
    if route == "litellm":
        return f"{setting} says so"
    if format_of(model) == "messages" and is_alias(model):
        return "its name has `latest` in it"
    if provider_of(model) == "azure" and not key_of("azure"):
        return "AZURE_API_KEY is not set"
    if name := next(filter(os.environ.get, _LITELLM_VARIABLES), None):
        return f"{name} is set"
    if not _PLAIN_ADDRESS.fullmatch(address := address_of(provider_of(model))):
        return "its address is more than a host name, port and path"
    if _is_proxied(address):
        return "a proxy applies to its address"
    return "its key is a subscription's" if _SUBSCRIPTION_TOKEN in key_of(provider_of(model)) else ""


@cache
def _is_proxied(base: str) -> bool:
    return bool(getproxies().keys() - {"no"}) and not proxy_bypass(urlsplit(base).netloc)


async def stream(endpoint: Endpoint, body: dict[str, Any]) -> AsyncGenerator[bytes]:
    async with session().post(
        endpoint.url,
        data=to_json({"model": endpoint.model, **body, "stream": True}),
        headers=endpoint.headers,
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
def session() -> "aiohttp.ClientSession":
    """Call it on the process's loop. The caller sets the time limits."""
    import aiohttp  # It takes 5 MB, and web seldom calls a model.

    own = variable("SSL_CERT_FILE")
    trusted = ssl.create_default_context(cafile=own if Path(own).is_file() else certifi.where())
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=trusted)
    opened = aiohttp.ClientSession(
        connector=connector,
        headers={"content-type": "application/json"},
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
    )
    atexit.register(lambda: background.submit(opened.close()).result(5))
    return opened
