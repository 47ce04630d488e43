"""The kinds of integration, and the opening of a tenant's connection."""

import json
from importlib import import_module
from typing import Any, cast

from django.conf import settings

from datasources.integrations.errors import NotSent
from datasources.integrations.models import Connection, Integration
from datasources.integrations.protocol import Kind, Link
from workspace.tenants.models import Tenant
from workspace.tenants.secrets import Undecryptable, seal, unseal

MCP, OPENAPI = "mcp", "openapi"
#: The kinds that a tenant connects once, under the kind's own name, and what each is for.
BUILT_IN = {
    "email": "Send an email.",
    "sms": "Send a text message (SMS).",
    "slack": "Post a message to the team's Slack channel.",
    "media": "Generate an image or a short video from a description, or edit an image.",
}
#: It says all that a model needs, so no turn has to select this integration to be shown its tool.
MAIL_TO_MEMBERS = "email.send with {to, subject, body}, but only to members of this account."


def kind_of(connection: Connection) -> Kind:
    # Imported on first use, so that the MCP SDK is loaded only where a server is used.
    return cast(Kind, import_module(f"datasources.integrations.{connection.kind}.integration"))


def mail_to_members(tenant: Tenant) -> Connection | None:
    """What a tenant has in place of an `email` connection, if there is a mail server. It is never saved."""
    if not settings.EMAIL_URL:
        return None
    own = json.dumps({"from": settings.DEFAULT_FROM_EMAIL, "members_only": True})
    return Connection(
        tenant=tenant, name="email", kind="email", description=MAIL_TO_MEMBERS, sealed_settings=seal(own)
    )


def description_of(connection: Connection) -> str:
    text = (connection.server or connection).description or BUILT_IN.get(connection.kind, "")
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


def readable_settings(row: Connection | Integration) -> dict[str, Any] | None:
    try:
        return settings_of(row)
    except NotSent:
        return None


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
