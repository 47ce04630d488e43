"""The only way to an integration's tools. Synchronous, and safe to use from any thread."""

import difflib
import time
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from datasources.integrations import catalogue, identity, separation, usage
from datasources.integrations.bounds import bounded
from datasources.integrations.errors import NotSent, Rejected
from datasources.integrations.kinds import (
    BUILT_IN,
    description_of,
    kind_of,
    link_to,
    mail_to_members,
    settings_of,
)
from datasources.integrations.models import Connection
from datasources.integrations.protocol import Caller, Checking, Link, RemoteTool, Reply
from workspace.common.errors import NotFound, OutcomeUnknown
from workspace.common.schemas import validate
from workspace.common.text import shorten, storable, storable_json
from workspace.db.compiled import compiled
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member, Tenant


def connected(member: Member) -> dict[str, str]:
    """The tenant's connections that the member may use, each with its description."""
    return {row.name: description_of(row) for row in _ready(member.tenant_id) if _allows(member, row)}


def offered(member: Member) -> dict[str, str]:
    """Those, and email to colleagues, which needs no connection."""
    found = connected(member)
    if "email" not in found and (mail := mail_to_members(member.tenant)) and _allows(member, mail):
        found["email"] = description_of(mail)
    return found


def _allows(member: Member, connection: Connection, tool: str | None = None) -> bool:
    """Whether their group allows this tool of the integration, or without `tool`, any of them."""
    if not member.group:
        return True
    if (allowed := member.group.definition.get("tools")) is None:
        # Any other can't tell who is asking, so it may read all of the tenant's data.
        return connection.kind in BUILT_IN or bool(connection.server and connection.server.identity)
    if tool:
        return not {tool, connection.name, f"{connection.name}.*"}.isdisjoint(allowed)
    return any(name.partition(".")[0] == connection.name for name in allowed)


@compiled
def _ready(tenant_id: int) -> QuerySet[Connection]:
    rows = Connection.objects.filter(tenant=tenant_id, ready=True).select_related("server")
    return rows.only("name", "kind", "description", "server__description", "server__identity").order_by(
        "name"
    )


def sender_of(tenant: Tenant) -> str | None:
    row = tenant.connections.filter(name="email", ready=True).first()
    return settings_of(row)["from"] if row else None


def tools_of(member: Member, name: str, stop: Stop) -> list[RemoteTool]:
    """Raises NotSent."""
    if not _allows(member, connection := _connection(member.tenant, name)):
        raise NotSent(f"`{connection.name}` is not connected.")
    tools = catalogue.tools_of(connection, _link(connection, member), member, stop)
    return [tool for tool in tools if _allows(member, connection, tool.name)]


def find_tool(member: Member, full_name: str, stop: Stop) -> RemoteTool:
    """Raises NotFound or NotSent."""
    full_name = shorten(storable(full_name), 200)
    name = full_name.partition(".")[0]
    if not ((row := _named(member.tenant, name)) and _allows(member, row)):
        choice = _nearest(name, list(offered(member)))
        hint = f"A name starts with its integration: {choice}." if choice else "No integration is connected."
        raise NotFound(f"There is no tool `{full_name}`. {hint}")
    tools = {tool.name: tool for tool in tools_of(member, name, stop)}
    if full_name not in tools:
        choice = _nearest(full_name, list(tools))
        raise NotFound(f"There is no tool `{full_name}`. Nearest: {choice or 'none'}.")
    return tools[full_name]


def check(tenant: Tenant, tool: RemoteTool, arguments: dict[str, Any]) -> None:
    """Raises a Problem that says what to mend, or NotSent."""
    validate(tool.schema, arguments)
    check_beyond_schema(tenant, tool.integration, arguments)


def check_beyond_schema(tenant: Tenant, name: str, arguments: dict[str, Any]) -> None:
    if name in BUILT_IN and isinstance(kind := kind_of(connection := _connection(tenant, name)), Checking):
        kind.check(link_to(connection), arguments)


def call(
    member: Member, tool: RemoteTool, arguments: dict[str, Any], stop: Stop, caller: Caller | None = None
) -> Reply:
    """Runs a tool whose arguments have passed `check`. Raises NotSent or OutcomeUnknown."""
    tenant, connection = member.tenant, _connection(member.tenant, tool.integration)
    # Read again, because a turn may outlast a change of rights.
    now = Member.objects.select_related("tenant", "group").filter(pk=member.pk, active=True).first()
    if not (now and _allows(now, connection, tool.name)):
        raise NotSent(f"The user may no longer use `{tool.name}`.")
    link = _link(connection, now, caller)
    started = time.monotonic()
    try:
        reply = kind_of(connection).call(link, tool, storable_json(arguments), stop)
    except Rejected as error:
        reply = Reply(str(error), failed=True)
    except (NotSent, OutcomeUnknown) as error:
        usage.record(tenant, tool.name, error.code, time.monotonic() - started)
        raise
    usage.record(tenant, tool.name, "failed" if reply.failed else "ok", time.monotonic() - started)
    return bounded(reply)


def _named(tenant: Tenant, name: str) -> Connection | None:
    row = tenant.connections.filter(name=name).select_related("server").first()
    return row or (mail_to_members(tenant) if name == "email" else None)


def _connection(tenant: Tenant, name: str) -> Connection:
    row = _named(tenant, name := shorten(storable(name), 80))
    if not row or not row.ready:
        raise NotSent(f"`{name}` is not connected.{' An admin must connect it or sign in.' if row else ''}")
    if separation.confusion(row):
        raise NotSent(
            f"`{name}` can't tell this tenant from others. `descant doctor` tells the operator why."
        )
    return row


def _link(connection: Connection, member: Member, caller: Caller | None = None) -> Link:
    link = replace(link_to(connection), caller=caller)
    if not (connection.server and connection.server.identity):
        return link
    approved_by = caller.approved_by if caller else ""
    return replace(link, identify=identity.headers_for(member, link.name, link.shared["url"], approved_by))


def _nearest(word: str, names: list[str]) -> str:
    return ", ".join(difflib.get_close_matches(word, names, n=5, cutoff=0))
