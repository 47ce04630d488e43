"""The chat's tokens last no longer than the session that they came from."""

from typing import Any, cast

from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_out
from django.db import transaction
from django.db.models.functions import Now
from django.db.models.signals import pre_delete, pre_save
from django.dispatch import receiver
from django.http import HttpRequest

from workspace.common.text import digest
from workspace.keys.actions import mint_token
from workspace.keys.models import SignedInToken
from workspace.tenants.actions import LABEL_LENGTH
from workspace.tenants.logins import detail_of
from workspace.tenants.models import ApiToken, Member


@transaction.atomic
def token_for(request: HttpRequest, member: Member) -> str:
    token = mint_token(member, detail_of(request.user, member))
    row = member.tokens.get(label=token[:LABEL_LENGTH])
    SignedInToken.objects.create(
        user=cast(User, request.user), token=row, session=digest(request.session.session_key)
    )
    return token


@receiver(user_logged_out)
def _signed_out(request: HttpRequest, **_: Any) -> None:
    _end(signed_in__session=digest(request.session.session_key))


@receiver(pre_save, sender=User)
def _changed(instance: User, **_: Any) -> None:
    """Django ends a login's sessions on the same conditions."""
    has_same_password = User.objects.filter(pk=instance.pk, password=instance.password).exists()
    if instance.pk and not (instance.is_active and has_same_password):
        _end(signed_in__user=instance)


@receiver(pre_delete, sender=User)
def _deleted(instance: User, **_: Any) -> None:
    _end(signed_in__user=instance)


def _end(**which: Any) -> None:
    ApiToken.objects.filter(revoked_at=None, **which).update(revoked_at=Now())
