"""Every change to integrations and to who has connected them."""

import json
import uuid
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from pydantic import ValidationError

from datasources.integrations import entries, separation
from datasources.integrations.addresses import permitted_addresses
from datasources.integrations.attempts import Attempt, in_thread
from datasources.integrations.errors import NotSent, Unreachable
from datasources.integrations.kinds import BUILT_IN, MCP, OPENAPI, kind_of, link_to, readable_settings
from datasources.integrations.models import ApiOperations, Connection, Integration
from datasources.integrations.protocol import SigningIn
from workspace.common.errors import Forbidden, NotFound, Problem
from workspace.common.text import digest, shorten, storable
from workspace.db.statements import lock
from workspace.runtime.stop import Stop
from workspace.tenants.actions import audit
from workspace.tenants.models import Member, Tenant
from workspace.tenants.secrets import seal

MAX_OWN_SERVERS = 50
_UNSEALED = ("description", "risks", "shows", "identity", "shared", "trust_read_only_hints", "self_service")


def declare(name: str, entry: entries.Server | entries.BuiltIn) -> None:
    row = _declare(name, MCP if isinstance(entry, entries.Server) else name, entry.as_json())
    ApiOperations.objects.filter(integration=row).delete()


def declare_api(name: str, entry: entries.Api, operations: dict[str, Any]) -> None:
    """`operations` are by name, as the `openapi` kind stores them."""
    stored = {"operations": operations, "digest": digest(operations)}
    row = _declare(name, OPENAPI, entry.as_json() | {"digest": stored["digest"]})
    ApiOperations.objects.update_or_create(integration=row, defaults=stored)


def _declare(name: str, kind: str, settings: dict[str, Any]) -> Integration:
    row = Integration.objects.filter(name=name).first() or Integration(name=name)
    before, had_identity = readable_settings(row), row.identity
    row.kind = kind
    for field in _UNSEALED:
        setattr(row, field, settings.pop(field, getattr(Integration(), field)))
    row.sealed_settings, row.oauth = seal(json.dumps(settings)), "oauth" in settings
    row.save()
    if before is not None and (before, had_identity) != (settings, row.identity):
        row.connections.update(kind=kind, version=uuid.uuid4(), tools=None, tools_at=None)
        if row.oauth and (before.get("url"), "oauth" in before) != (settings["url"], True):
            for connection in row.connections.all():  # Tokens are for one URL.
                _save(connection, readable_settings(connection) or {})
    return row


def remove_integration(integration: Integration) -> None:
    for connection in integration.connections.all():
        withdraw(connection)
    integration.delete()


def grant(tenant: Tenant, name: str, entry: entries.Entry, *, by_tenant: bool = False) -> None:
    """Connect a tenant, as descant.yaml says. With `by_tenant`, the settings are held to the rules for a tenant's."""
    row = tenant.connections.filter(name=name).first() or Connection(tenant=tenant, name=name)
    server = None if name in BUILT_IN else Integration.objects.get(name=name)
    settings, same_server = entry.as_json(), row.pk and row.server == server
    # `crm: {}` leaves the credentials to the tenant.
    kept = same_server and row.by_tenant and not settings and readable_settings(row) is not None
    unchanged = same_server and row.by_tenant == by_tenant and readable_settings(row) == settings
    row.declared, row.server, row.kind = True, server, server.kind if server else name
    if kept or unchanged:
        row.ready = row.ready or (not kept and not (server and server.oauth))
        row.save(update_fields=["declared", "ready"])
        return
    row.by_tenant = by_tenant
    _save(row, settings)
    _audit_operator(row, "integration.connect")


def refuse_confusion(tenant: Tenant, name: str) -> None:
    """Call in the transaction that saves the connection, so that a refusal undoes it."""
    # Not through `tenant.connections`, which a caller may have prefetched without their servers.
    connection = Connection.objects.select_related("server").get(tenant=tenant, name=name)
    if trouble := separation.confusion(connection):
        raise Problem(trouble)


@transaction.atomic
def set_by_the_host(tenant: Tenant, name: str, data: dict[str, Any] | None) -> None:
    """As `grant`, and None disconnects it. A URL may come from the host's customer, so it is not trusted."""
    if data is None:
        for connection in tenant.connections.filter(name=name):
            withdraw(connection)
        return
    if name not in BUILT_IN and not Integration.objects.filter(name=name).exists():
        raise Problem("There is no such integration. The operator declares it in descant.yaml.")
    model = entries.CONNECTED.get(name, entries.Credentials)
    settings = _parsed(model, data)
    grant(tenant, name, model.model_validate(settings), by_tenant="webhook_url" in settings)
    refuse_confusion(tenant, name)


def withdraw(connection: Connection) -> None:
    _audit_operator(connection, "integration.disconnect")
    connection.delete()


def connect(member: Member, name: str, data: dict[str, Any]) -> Connection:
    """Connect the member's tenant, or replace its settings."""
    _check_rights(member, name)
    try:
        entries.checked_name(name)
    except ValueError as error:
        raise Problem(f"The name is not valid: {error}.") from None
    rows = member.tenant.connections
    own = rows.filter(name=name, server=None).exists()
    server = None if own or name in BUILT_IN else Integration.objects.filter(name=name).first()
    if server and not server.self_service and not rows.filter(name=name, declared=True).exists():
        raise Forbidden(f"`{name}` is a server of the operator's, who has not given it to this tenant.")
    kind = server.kind if server else name if name in BUILT_IN else MCP
    model = entries.CONNECTED.get(kind) or (entries.Credentials if server else entries.OwnServer)
    settings = _parsed(model, data)
    urls = (settings.get("url"), settings.get("webhook_url"), settings.get("oauth", {}).get("issuer"))
    hosts = [checked_host(url) for url in urls if url]
    with transaction.atomic():
        lock("connections", member.tenant_id)
        row = rows.filter(name=name).first() or Connection(tenant=member.tenant, name=name)
        others = rows.filter(server=None, kind=MCP).exclude(name=name)
        if model is entries.OwnServer and others.count() >= MAX_OWN_SERVERS:
            raise Problem(f"A tenant may have {MAX_OWN_SERVERS} servers of its own. Remove one first.")
        row.server, row.kind, row.by_tenant = server, kind, True
        # It stays the file's to prune only where the tenant needs the operator's permission.
        row.declared = bool(server and not server.self_service)
        row.in_file &= row.declared
        row.description = settings.pop("description", "")
        _save(row, settings)
        refuse_confusion(member.tenant, name)
        audit(member, "integration.connect", name, detail={"host": hosts[0]} if hosts else None)
    return row


def disconnect(member: Member, name: str) -> None:
    row = connection_for(member, name)
    if row.oauth_records.exists() and uses_oauth(row) and isinstance(kind := kind_of(row), SigningIn):
        with suppress(NotSent):  # The tokens are forgotten here whether or not their issuer hears of it.
            kind.sign_out(link_to(row))
    with transaction.atomic():
        if row.declared and row.server:  # The operator's permission stays, so that it can be connected again.
            row.by_tenant = True
            _save(row, {}, ready=False)
        else:
            row.delete()
        audit(member, "integration.disconnect", name)


def connection_for(member: Member, name: str) -> Connection:
    """One that the member may change."""
    _check_rights(member, name)
    if row := member.tenant.connections.filter(name=storable(name)).select_related("server").first():
        return row
    raise NotFound(f"`{shorten(storable(name), 80)}` is not connected.")


@transaction.atomic
def signed_in(member: Member, connection: Connection) -> None:
    Connection.objects.filter(pk=connection.pk).update(
        ready=True, version=uuid.uuid4(), tools=None, tools_at=None
    )
    audit(member, "integration.sign_in", connection.name)


def uses_oauth(row: Connection) -> bool:
    settings = readable_settings(row) or {}
    return "token" not in settings and (row.server.oauth if row.server else "oauth" in settings)


def _check_rights(member: Member, name: str) -> None:
    if not member.is_admin:
        raise Forbidden("Only a tenant's admins may change its integrations.")
    if member.group_id:  # They could point one at themselves, and get what members with wider rights send.
        raise Forbidden(
            "Integrations serve the whole tenant, so only an admin without a group may change them."
        )
    if name == "email":
        raise Forbidden("Only the operator sets up email, in descant.yaml.")


def _save(row: Connection, settings: dict[str, Any], *, ready: bool = True) -> None:
    row.sealed_settings = seal(json.dumps(settings))
    row.ready = ready and not uses_oauth(row)
    row.version, row.tools, row.tools_at = uuid.uuid4(), None, None
    row.save()
    row.oauth_records.all().delete()
    row.sign_ins.all().delete()


def _parsed(model: type[entries.Entry], data: dict[str, Any]) -> dict[str, Any]:
    try:
        return model.model_validate(data).as_json()
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    where = shorten(storable(".".join(map(str, fault["loc"]))), 80)
    if fault["type"] == "extra_forbidden":
        known = (entries.OAuth if len(fault["loc"]) > 1 else model).known_keys()
        raise Problem(f"Unknown key `{where}`. Keys here: {', '.join(known)}.")
    raise Problem(f"{f'`{where}`' if where else 'The body'}: {fault['msg'].removeprefix('Value error, ')}.")


def checked_host(url: str, *, must_exist: bool = True) -> str:
    """Applies the address rule early, for a clear refusal. Each request applies it again."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        Attempt(f"`{host}`").wait(lambda: in_thread(lambda: permitted_addresses(parts.scheme, host)), Stop())
    except NotSent as error:
        if must_exist or not isinstance(error, Unreachable):
            raise Problem(str(error)) from None
    return host


def _audit_operator(row: Connection, action: str) -> None:
    # An unsaved member, so that applying a file adds nobody to the tenant.
    audit(Member(tenant_id=row.tenant_id, email=Member.OPERATOR), action, row.name)
