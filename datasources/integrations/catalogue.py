"""A connection's tools. A server's list is cached, but the risks never are."""

import threading
from dataclasses import asdict, replace
from datetime import datetime, timedelta

from cachetools import LRUCache
from django.conf import settings
from django.utils import timezone

from datasources.integrations.kinds import MCP, declaration_of, kind_of
from datasources.integrations.models import Connection
from datasources.integrations.protocol import Link, RemoteTool
from workspace.common.text import digest
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

_lock = threading.Lock()
#: A server that knows who is asking may offer each member other tools.
_by_member: LRUCache[str, tuple[datetime, list[RemoteTool]]] = LRUCache(200)


def tools_of(connection: Connection, link: Link, member: Member, stop: Stop) -> list[RemoteTool]:
    declaration = declaration_of(connection)
    if connection.kind != MCP:
        tools = kind_of(connection).tools(link, stop)
    elif declaration and declaration.identity:
        tools = _kept_for_member(connection, link, member, stop)
    else:
        tools = _kept_for_tenant(connection, link, stop)
    risks, shows = (declaration.risks, declaration.shows) if declaration else ({}, {})
    is_believed = connection.kind != MCP or (declaration and declaration.trust_read_only_hints)
    return [
        replace(
            tool,
            risk=risks.get(tool.own_name, tool.risk if is_believed else "high"),
            shows=f"{connection.name}.{shows[tool.own_name]}" if tool.own_name in shows else "",
        )
        for tool in tools
    ]


def _is_fresh(fetched_at: datetime | None) -> bool:
    oldest = timezone.now() - timedelta(seconds=settings.DESCANT_MCP_TOOLS_SECONDS)
    return bool(fetched_at and fetched_at > oldest)


def _kept_for_tenant(connection: Connection, link: Link, stop: Stop) -> list[RemoteTool]:
    if _is_fresh(connection.tools_at):
        return [RemoteTool(**tool) for tool in connection.tools]
    tools = kind_of(connection).tools(link, stop)
    Connection.objects.filter(pk=connection.pk, version=connection.version).update(
        tools=[asdict(tool) for tool in tools], tools_at=timezone.now()
    )
    return tools


def _kept_for_member(connection: Connection, link: Link, member: Member, stop: Stop) -> list[RemoteTool]:
    key = digest(connection.version, member.pk, member.group_id, member.attributes)
    with _lock:
        fetched_at, tools = _by_member.get(key, (None, []))
    if not _is_fresh(fetched_at):
        tools = kind_of(connection).tools(link, stop)
        with _lock:
            _by_member[key] = timezone.now(), tools
    return tools
