"""The only way to an integration's tools. Synchronous, and safe to use from any thread."""

import difflib
import json
import time
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from datasources.integrations import catalogue, usage
from datasources.integrations.errors import NotSent, Rejected
from datasources.integrations.kinds import BUILT_IN, description_of, kind_of, link_to, settings_of
from datasources.integrations.models import Connection
from datasources.integrations.protocol import Caller, RemoteTool, Reply
from workspace.common.errors import NotFound, OutcomeUnknown
from workspace.common.schemas import validate
from workspace.common.text import shorten, storable, storable_json
from workspace.db.compiled import compiled
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member, Tenant

__all__ = ["call", "connected", "find_tool", "sender_of", "tools_of", "validate"]

REPLY_CHARS = 20_000
STRUCTURED_CHARS = 200_000


def connected(member: Member) -> dict[str, str]:
    """The integrations that the member may use, each with its description."""
    return {row.name: description_of(row) for row in _ready(member.tenant_id) if _allows(member, row)}


def _allows(member: Member, connection: Connection, tool: str | None = None) -> bool:
    """Whether their group allows this tool of the integration, or without `tool`, any of them."""
    if not member.group:
        return True
    if (allowed := member.group.definition.get("tools")) is None:
        return connection.kind in BUILT_IN  # Any other may read all of the tenant's data.
    if tool:
        return not {tool, connection.name, f"{connection.name}.*"}.isdisjoint(allowed)
    return any(name.partition(".")[0] == connection.name for name in allowed)


@compiled
def _ready(tenant_id: int) -> QuerySet[Connection]:
    rows = Connection.objects.filter(tenant=tenant_id, ready=True).select_related("server")
    return rows.only("name", "kind", "description", "server__description").order_by("name")


def sender_of(tenant: Tenant) -> str | None:
    row = tenant.connections.filter(name="email", ready=True).first()
    return settings_of(row)["from"] if row else None


def tools_of(member: Member, name: str, stop: Stop) -> list[RemoteTool]:
    """Raises NotSent."""
    if not _allows(member, connection := _connection(member.tenant, name)):
        raise NotSent(f"`{connection.name}` is not connected.")
    return [tool for tool in catalogue.tools_of(connection, stop) if _allows(member, connection, tool.name)]


def find_tool(member: Member, full_name: str, stop: Stop) -> RemoteTool:
    """Raises NotFound or NotSent."""
    full_name = shorten(storable(full_name), 200)
    name = full_name.partition(".")[0]
    if not any(_allows(member, row) for row in member.tenant.connections.filter(name=name)):
        choice = _nearest(name, list(connected(member)))
        hint = f"A name starts with its integration: {choice}." if choice else "No integration is connected."
        raise NotFound(f"There is no tool `{full_name}`. {hint}")
    tools = {tool.name: tool for tool in tools_of(member, name, stop)}
    if full_name not in tools:
        choice = _nearest(full_name, list(tools))
        raise NotFound(f"There is no tool `{full_name}`. Nearest: {choice or 'none'}.")
    return tools[full_name]


def call(
    tenant: Tenant, tool: RemoteTool, arguments: dict[str, Any], stop: Stop, caller: Caller | None = None
) -> Reply:
    """Run a tool whose arguments have passed `validate`. Raises NotSent or OutcomeUnknown."""
    connection = _connection(tenant, tool.integration)
    link = replace(link_to(connection), caller=caller)
    started = time.monotonic()
    try:
        reply = kind_of(connection).call(link, tool, storable_json(arguments), stop)
    except Rejected as error:
        reply = Reply(str(error), failed=True)
    except (NotSent, OutcomeUnknown) as error:
        usage.record(tenant, tool.name, error.code, time.monotonic() - started)
        raise
    usage.record(tenant, tool.name, "failed" if reply.failed else "ok", time.monotonic() - started)
    return _bounded(reply)


def _connection(tenant: Tenant, name: str) -> Connection:
    name = shorten(storable(name), 80)
    row = tenant.connections.filter(name=name).select_related("server").first()
    if not row or not row.ready:
        raise NotSent(f"`{name}` is not connected.{' An admin must connect it or sign in.' if row else ''}")
    return row


def _nearest(word: str, names: list[str]) -> str:
    return ", ".join(difflib.get_close_matches(word, names, n=5, cutoff=0))


def _bounded(reply: Reply) -> Reply:
    text = storable(reply.text[:REPLY_CHARS])
    if len(reply.text) > REPLY_CHARS:
        note = f"\n(Cut short: the reply had {len(reply.text):,} characters.)"
        text = text[: -len(note)] + note
    try:
        fits = len(json.dumps(reply.structured, allow_nan=False)) <= STRUCTURED_CHARS
        return replace(reply, text=text, structured=storable_json(reply.structured) if fits else None)
    except (ValueError, RecursionError):
        return replace(reply, text=text, structured=None)
