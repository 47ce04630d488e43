"""Which pages may open a socket, and who a browser's session says that it is."""

from dataclasses import dataclass, field
from importlib import import_module
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host

from workspace.common.errors import Forbidden
from workspace.tenants.actions import Asker, authenticate
from workspace.tenants.logins import detail_of, memberships


@dataclass(frozen=True)
class Session:
    key: str = field(repr=False)
    #: A login may belong to several tenants, and the conversation says which is meant.
    conversation_id: UUID


#: A token, or a session.
Credential = str | Session


def asker_of(credential: Credential) -> Asker | None:
    if isinstance(credential, str):
        return authenticate(credential)
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(credential.key)
    if not (user := get_user(request)).is_authenticated:
        return None
    own = memberships(user).filter(conversations=credential.conversation_id)
    member = own.select_related("tenant", "group").first()
    return Asker(member, detail_of(user, member)) if member else None


def check_origin(headers: dict[str, str]) -> None:
    """Only browsers send an Origin, and only they can be made to connect by somebody else's page."""
    origin = headers.get("origin")
    if origin is not None and origin not in settings.CORS_ALLOWED_ORIGINS and not _is_ours(headers):
        raise Forbidden("This origin is not in DESCANT_ALLOWED_ORIGINS.")


def session_in(headers: dict[str, str], conversation_id: UUID) -> Session | None:
    """A browser sends the cookie whichever page asks, so it counts only from our own."""
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME, "")
    return Session(key, conversation_id) if key.isalnum() and _is_ours(headers) else None


def _is_ours(headers: dict[str, str]) -> bool:
    origin, host = headers.get("origin"), headers.get("host", "")
    public = urlsplit(settings.DESCANT_PUBLIC_URL)
    if public.netloc and origin == f"{public.scheme}://{public.netloc}":
        return True
    return origin in (f"http://{host}", f"https://{host}") and validate_host(
        split_domain_port(host)[0], settings.ALLOWED_HOSTS
    )
