"""Calls an API's operations, at the declared `url` and nowhere else."""

import re
import uuid
from functools import lru_cache
from typing import Any

import httpx

from datasources.integrations import web
from datasources.integrations.attempts import Attempt, retrying
from datasources.integrations.errors import NotSent
from datasources.integrations.models import ApiOperations
from datasources.integrations.openapi.operations import Operation
from datasources.integrations.openapi.replies import reply_to
from datasources.integrations.protocol import Link, RemoteTool, Reply
from workspace.runtime.stop import Stop

_SECRET_HEADER = re.compile("auth|key|token|secret|cookie|identity", re.IGNORECASE)
#: A shorter one could be an ordinary word or number in a reply.
SHORTEST_SECRET = 8


def tools(link: Link, stop: Stop) -> list[RemoteTool]:
    return [
        RemoteTool(f"{link.name}.{name}", operation.description, operation.arguments, "high")
        for name, operation in _operations(link.shared["digest"]).items()
    ]


def call(link: Link, tool: RemoteTool, arguments: dict[str, Any], stop: Stop) -> Reply:
    if not (operation := _operations(link.shared["digest"]).get(tool.own_name)):
        raise NotSent(f"`{tool.name}` is no longer offered.")
    writes = tool.risk != "read"
    headers = httpx.Headers({"Accept": "application/json, */*;q=0.1", **operation.headers(arguments)})
    if writes:
        headers["Idempotency-Key"] = _idempotency_key(link)

    def once() -> Reply:
        credentials = _credentials(link)
        headers.update(credentials)
        attempt = Attempt(f"the integration `{link.name}`", writes=writes)
        response = web.request(
            operation.method,
            operation.url(link.shared["url"], arguments),
            trusted=True,
            stop=stop,
            attempt=attempt,
            headers=headers,
            **operation.body(arguments),
        )
        return reply_to(response, attempt, _secrets_in(credentials), writes=writes)

    return retrying(once, stop)


@lru_cache(maxsize=16)
def _operations(digest: str) -> dict[str, Operation]:
    if not (stored := ApiOperations.objects.filter(digest=digest).first()):
        raise NotSent("The integration has just been changed. Try again.")
    return {name: Operation.model_validate(each) for name, each in stored.operations.items()}


def _credentials(link: Link) -> httpx.Headers:
    headers = httpx.Headers(link.shared.get("headers", {}))
    if "token" in link.own:
        headers["Authorization"] = f"Bearer {link.own['token']}"
    headers.update(link.identify())
    return headers


def _secrets_in(credentials: httpx.Headers) -> list[str]:
    values = (value.rpartition(" ")[2] for name, value in credentials.items() if _SECRET_HEADER.search(name))
    return [value for value in values if len(value) >= SHORTEST_SECRET]


def _idempotency_key(link: Link) -> str:
    """The same for every try of one approved action."""
    return str(uuid.uuid5(link.caller.run_id, link.caller.call_id) if link.caller else uuid.uuid4())
