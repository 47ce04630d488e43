"""The kinds of integration, and the opening of a tenant's connection."""

import json
from importlib import import_module
from typing import Any, cast

from datasources.integrations.errors import NotSent
from datasources.integrations.models import Connection, Integration
from datasources.integrations.protocol import Kind, Link
from workspace.tenants.secrets import Undecryptable, unseal

BUILT_IN = {
    "email": "Send an email.",
    "sms": "Send a text message (SMS).",
    "slack": "Post a message to the team's Slack channel.",
    "media": "Generate an image or a short video from a description, or edit an image.",
}


def kind_name(name: str) -> str:
    return name if name in BUILT_IN else "mcp"


def kind_of(name: str) -> Kind:
    # By name, so that the MCP SDK is imported only where a server is used.
    return cast(Kind, import_module(f"datasources.integrations.{kind_name(name)}.integration"))


def description_of(connection: Connection) -> str:
    text = BUILT_IN.get(connection.name) or (connection.server or connection).description
    return " ".join(text.split()) or f"The tools of {connection.name}."


def declaration_of(connection: Connection) -> Integration | None:
    if connection.name in BUILT_IN:
        return Integration.objects.filter(name=connection.name).first()
    return connection.server


def settings_of(row: Connection | Integration) -> dict[str, Any]:
    try:
        return dict(json.loads(unseal(row.sealed_settings)))
    except Undecryptable as error:
        raise NotSent(f"The configuration of `{row.name}` can't be read: {error}.") from None


def link_to(connection: Connection) -> Link:
    declaration = declaration_of(connection)
    return Link(
        id=connection.pk,
        name=connection.name,
        tenant=connection.tenant.slug,
        own=settings_of(connection),
        shared=settings_of(declaration) if declaration else {},
        trusted=bool(connection.server) or not connection.by_tenant,
    )
