"""The kinds of integration, and the opening of a tenant's connection."""

import json
from importlib import import_module
from typing import Any, cast

from datasources.integrations.errors import NotSent
from datasources.integrations.models import Connection, Integration
from datasources.integrations.protocol import Kind, Link
from workspace.tenants.secrets import Undecryptable, unseal

MCP = "mcp"
#: The kinds that a tenant connects once, under the kind's own name, and what each is for.
BUILT_IN = {
    "email": "Send an email.",
    "sms": "Send a text message (SMS).",
    "slack": "Post a message to the team's Slack channel.",
    "media": "Generate an image or a short video from a description, or edit an image.",
}


def kind_of(connection: Connection) -> Kind:
    # Imported on first use, so that the MCP SDK is loaded only where a server is used.
    return cast(Kind, import_module(f"datasources.integrations.{connection.kind}.integration"))


def description_of(connection: Connection) -> str:
    text = BUILT_IN.get(connection.kind) or (connection.server or connection).description
    return " ".join(text.split()) or f"The tools of {connection.name}."


def declaration_of(connection: Connection) -> Integration | None:
    """What the operator has said about it for all tenants."""
    if connection.kind in BUILT_IN:
        return Integration.objects.filter(kind=connection.kind).first()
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
