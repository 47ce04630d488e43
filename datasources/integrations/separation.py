"""A server must be able to tell tenants apart, unless the operator has said that they share it."""

from urllib.parse import urlsplit

from datasources.integrations.kinds import readable_settings
from datasources.integrations.models import Connection, Integration


def confusion(connection: Connection) -> str:
    """What is wrong, if this tenant's requests would carry the same credential as another's."""
    if not (connection.ready and connection.server and _has_one_credential_for_all(connection.server)):
        return ""
    if _has_its_own_token(connection):
        return ""
    others = connection.server.connections.filter(ready=True).exclude(tenant=connection.tenant_id)
    if all(map(_has_its_own_token, others.only("name", "server", "sealed_settings"))):
        return ""
    return (
        f"`{connection.name}` would get the same credential from several tenants, and can't tell them apart. "
        "Give each tenant a `token`, or declare it with `identity: true`, "
        "or with `shared: true` if they may all see the same."
    )


def _has_one_credential_for_all(server: Integration) -> bool:
    if server.identity or server.shared or server.oauth:
        return False
    declared = readable_settings(server) or {}
    url = urlsplit(declared.get("url", ""))
    return bool(declared.get("headers") or url.query or url.username)


def _has_its_own_token(connection: Connection) -> bool:
    return "token" in (readable_settings(connection) or {})
