"""The SDK's OAuth client, with its records in PostgreSQL. It refreshes under a lock kept there too."""

import asyncio
from collections.abc import Callable, Coroutine
from datetime import timedelta
from typing import Any, TypeVar

import httpx2
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from mcp.client.oauth import (
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from datasources.integrations.attempts import Attempt, in_thread
from datasources.integrations.errors import NotSent
from datasources.integrations.mcp.transport import Transport
from datasources.integrations.models import Connection, OAuthRecord
from datasources.integrations.protocol import Link
from workspace.common.text import shorten, storable
from workspace.runtime import background
from workspace.runtime.stop import Stop
from workspace.tenants.secrets import Undecryptable, seal, unseal

T = TypeVar("T")


def url_of(link: Link) -> str:
    return str(link.shared.get("url") or link.own["url"])


def app_of(link: Link, redirect_uri: str | None = None) -> OAuthApp:
    oauth = (link.shared or link.own)["oauth"]
    client = {key: oauth[key] for key in ("issuer", "client_id", "client_secret") if key in oauth}
    settings = ServerSettings(
        client=RegisteredClient(**client) if "client_id" in client else None,
        issuer=oauth.get("issuer"),
        scopes=oauth.get("scopes"),
        redirect_uri=redirect_uri,
        allow_fixed_redirect_uri=link.trusted,
        # A tenant's server gets plain HTTP past the address rule only where the operator allows its host.
        allow_insecure_http=True,
    )
    return OAuthApp(
        "Descant",
        store=_Store(link.id),
        server_settings={url_of(link): settings},
        http_client_factory=lambda: httpx2.AsyncClient(transport=Transport(link.trusted), trust_env=False),
    )


def auth_of(link: Link, redirect_uri: str | None = None) -> UserAuth:
    return app_of(link, redirect_uri).auth(url_of(link), user_id=link.tenant)


def run_oauth(link: Link, step: Coroutine[Any, Any, T]) -> T:
    """Waits for one step of the SDK's flow. Raises NotSent."""
    try:
        return Attempt(f"the integration `{link.name}`").wait(lambda: background.submit(step), Stop())
    except PreRegistrationRequiredError as error:
        raise NotSent(
            f"`{link.name}` needs `issuer` and `client_id` under `oauth`. "
            f"Register a client with the redirect URI {error.redirect_uri}."
        ) from None
    except OAuthError as error:
        cause = error.__cause__ if isinstance(error.__cause__, NotSent) else error
        raise NotSent(f"Signing in to `{link.name}` failed: {shorten(storable(str(cause)), 300)}") from None


class _Store:
    def __init__(self, connection_id: int) -> None:
        self._id = connection_id

    async def get(self, key: StoreKey, /) -> str | None:
        return await _off_the_loop(lambda: self._get(str(key)))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await _off_the_loop(lambda: self._swap(str(key), expected, value, ttl))

    def _get(self, key: str) -> str | None:
        live = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
        record = OAuthRecord.objects.filter(live, connection_id=self._id, key=key).first()
        try:
            return unseal(record.sealed_value) if record else None
        except Undecryptable:  # Signing in again replaces it.
            return None

    @transaction.atomic
    def _swap(self, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        Connection.objects.select_for_update().only("pk").get(pk=self._id)
        if self._get(key) != expected:
            return False
        now = timezone.now()
        OAuthRecord.objects.filter(Q(key=key) | Q(expires_at__lte=now), connection_id=self._id).delete()
        if value is not None:
            OAuthRecord.objects.create(
                connection_id=self._id,
                key=key,
                sealed_value=seal(value),
                expires_at=None if ttl is None else now + timedelta(seconds=ttl),
            )
        return True


async def _off_the_loop(query: Callable[[], T]) -> T:
    return await asyncio.wrap_future(in_thread(query))
