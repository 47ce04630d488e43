"""Whom a schedule may email, and the link by which a recipient stops it."""

from collections.abc import Sequence

from django.core import signing

from datasources.integrations import executor
from scheduler.models import Schedule
from workspace.common.errors import NotFound
from workspace.common.text import digest
from workspace.tenants.logins import public_link

_SALT = "descant.stop-report"


def out_of_reach(schedule: Schedule) -> list[str]:
    """Without the `email` integration, it reaches its owner, and members if the owner's group allows email."""
    owner = schedule.member
    if "email" in executor.connected(owner):
        return []
    allowed = {owner.email}
    if "email" in executor.offered(owner):
        listed = owner.tenant.members.filter(email__in=[address.lower() for address in schedule.email_to])
        allowed |= set(listed.filter(active=True).values_list("email", flat=True))
    return [address for address in schedule.email_to if address.lower() not in allowed]


def not_covering(schedule: Schedule, stamp: str) -> set[str]:
    """Its recipients who are members, and may not be shown what was made under these rights."""
    addresses = [address.lower() for address in schedule.email_to]
    in_a_group = schedule.member.tenant.members.filter(email__in=addresses, active=True).exclude(group=None)
    return {member.email for member in in_a_group.select_related("group") if not member.rights.covers(stamp)}


def stop_link(schedule: Schedule, addresses: Sequence[str]) -> str:
    """It works for these addresses alone, which its email shows anyway."""
    token = signing.Signer(salt=_SALT).sign_object([schedule.pk.hex, *map(_mark, addresses)])
    return public_link("stop-report", token)


def stoppable_by(token: str) -> tuple[Schedule, list[str]]:
    """With those of the link's addresses that it still emails."""
    try:
        id, *marks = signing.Signer(salt=_SALT).unsign_object(token)
        schedule = Schedule.objects.exclude(status=Schedule.Status.CANCELLED).get(pk=id)
    except (signing.BadSignature, Schedule.DoesNotExist):
        raise NotFound("This report has ended, or the link is not whole.") from None
    return schedule, [address for address in schedule.email_to if _mark(address) in marks]


def _mark(address: str) -> str:
    return digest(address.lower())[:8]
