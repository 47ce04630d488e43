"""The signed statement of who is asking, by which a host applies its own permissions."""

import time
import uuid
from collections.abc import Callable

from datasources.integrations.errors import NotSent
from workspace.keys import signing
from workspace.tenants.logins import public_url
from workspace.tenants.models import Member
from workspace.tenants.secrets import Undecryptable

HEADER = "Descant-Identity"
LIFETIME_SECONDS = 120


def headers_for(member: Member, name: str, audience: str, approved_by: str) -> Callable[[], dict[str, str]]:
    """What it returns needs no database, so it can be called as each request leaves. Raises NotSent."""
    if member.is_operator or member.email.endswith(".invalid"):  # An exam's stand-ins are nobody either.
        raise NotSent(f"`{name}` acts as the member who asks, and this run has no member.")
    try:
        signer = signing.signer()
    except Undecryptable:
        raise NotSent(
            "The signing key was encrypted under another SECRET_KEY. "
            "The operator must restore that, or run `descant rotate_identity --now`."
        ) from None
    claims = {
        "iss": public_url(),
        "aud": audience,
        "sub": member.email,
        "tenant": member.tenant.slug,
        "group": member.group.name if member.group else None,
        "attributes": member.attributes,
        **({"approved_by": approved_by} if approved_by else {}),
    }

    def headers() -> dict[str, str]:
        now = int(time.time())
        fresh = {"iat": now, "exp": now + LIFETIME_SECONDS, "jti": str(uuid.uuid4())}
        return {HEADER: signer.sign(claims | fresh)}

    return headers
