"""Each item is asked by a member of its own, so that no memory passes between items or reaches a person."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from agents import actions
from agents.models import Conversation
from workspace.files import actions as files
from workspace.tenants import actions as tenants
from workspace.tenants import members
from workspace.tenants.models import Member

#: Reserved, so that no mail can be delivered to it.
DOMAIN = "@exam.descant.invalid"
ABANDONED_AFTER = timedelta(days=1)


@contextmanager
def conversation_in(tenant: str, sitting: str) -> Iterator[Conversation]:
    address = f"{sitting}-{secrets.token_hex(4)}{DOMAIN}"
    member = members.save(tenants.get_tenant(tenant), address, {"role": Member.Role.MEMBER, "group": None})
    try:
        yield actions.start_conversation(member)
    finally:
        _erase(member)


def erase_leftovers(sitting: str) -> None:
    """Of a crash: this sitting's, and any that no live sitting can still be using."""
    old = Q(conversations__created_at__lt=timezone.now() - ABANDONED_AFTER)
    for member in Member.objects.filter(
        Q(email__startswith=f"{sitting}-") | old, email__endswith=DOMAIN
    ).distinct():
        _erase(member)


def _erase(member: Member) -> None:
    for conversation in member.conversations.all():
        actions.delete_conversation(conversation)
    files.erase_own(member)
    tenants.erase_member(member)
