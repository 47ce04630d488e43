"""A connection's tools: the list is cached for all workers, the risks never are."""

from dataclasses import asdict, replace
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from datasources.integrations.kinds import BUILT_IN, declaration_of, kind_of, link_to
from datasources.integrations.models import Connection
from datasources.integrations.protocol import RemoteTool
from workspace.runtime.stop import Stop


def tools_of(connection: Connection, stop: Stop) -> list[RemoteTool]:
    built_in = connection.kind in BUILT_IN
    tools = kind_of(connection).tools(link_to(connection), stop) if built_in else _kept(connection, stop)
    declaration = declaration_of(connection)
    risks = declaration.risks if declaration else {}
    believed = built_in or (declaration and declaration.trust_read_only_hints)
    return [replace(tool, risk=risks.get(tool.own_name, tool.risk if believed else "high")) for tool in tools]


def _kept(connection: Connection, stop: Stop) -> list[RemoteTool]:
    oldest = timezone.now() - timedelta(seconds=settings.DESCANT_MCP_TOOLS_SECONDS)
    if connection.tools_at and connection.tools_at > oldest:
        return [RemoteTool(**tool) for tool in connection.tools]
    tools = kind_of(connection).tools(link_to(connection), stop)
    Connection.objects.filter(pk=connection.pk, version=connection.version).update(
        tools=[asdict(tool) for tool in tools], tools_at=timezone.now()
    )
    return tools
