"""Server keys, and the short-lived member tokens that a key or a login is exchanged for."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from workspace.common.errors import NotFound, Problem
from workspace.common.text import storable
from workspace.keys.models import ServerKey
from workspace.tenants.actions import LABEL_LENGTH, issue_token, secret_digest
from workspace.tenants.models import ApiToken, Detail, Member

KEY_PREFIX = "dsk_"
NAME_CHARS = 100
TOKEN_SECONDS = 900
MOST_TOKEN_SECONDS = 3600


def issue_key(name: str) -> str:
    """The only time that the key itself is seen."""
    if not 0 < len(name := storable(name).strip()) <= NAME_CHARS:
        raise Problem(f"A key's name has 1 to {NAME_CHARS} characters.")
    key = KEY_PREFIX + secrets.token_hex(29)
    ServerKey.objects.create(name=name, label=key[:LABEL_LENGTH], digest=secret_digest(key))
    return key


@transaction.atomic
def revoke_key(key_or_label: str) -> None:
    label = storable(key_or_label.strip()[:LABEL_LENGTH])
    if not (key := ServerKey.objects.filter(label=label).first()):
        raise NotFound(f"No key starts with `{label}`. See `descant key --list`.")
    live_keys().filter(pk=key.pk).update(revoked_at=Now())
    ApiToken.objects.filter(minted__key=key, revoked_at=None).update(revoked_at=Now())


def live_keys() -> QuerySet[ServerKey]:
    return ServerKey.objects.filter(revoked_at=None)


def authenticate(key: str) -> ServerKey | None:
    return live_keys().filter(digest=secret_digest(key)).first()


@transaction.atomic
def mint_token(
    member: Member, detail: Detail, seconds: int = TOKEN_SECONDS, key: ServerKey | None = None
) -> str:
    """Without a key, the member has signed in themselves."""
    member.tokens.filter(expires_at__lt=Now()).delete()  # An open chat leaves one behind at each renewal.
    token = issue_token(member, timedelta(seconds=seconds), str(key or member), detail)
    if key:
        key.minted.create(token=member.tokens.get(label=token[:LABEL_LENGTH]))
    return token
