"""Whom a schedule or an alert may email, and the link by which a recipient stops it."""

from collections.abc import Sequence

from django.conf import settings
from django.core import signing
from django.db import transaction

from datasources.integrations import executor
from datasources.integrations.email.sending import Attachment, send_email
from datasources.integrations.errors import NotSent
from scheduler.models import Alert, Schedule, kind_of
from workspace.common.errors import NotFound, Problem
from workspace.common.text import digest, listed
from workspace.tenants.actions import audit
from workspace.tenants.logins import public_link

_SALT = "descant.stop-report"

Sender = Schedule | Alert


def check(sender: Sender) -> None:
    """Raises a Problem if it may not be given these recipients."""
    if sender.email_to and not settings.EMAIL_URL:
        raise Problem("Email can't be sent: the operator has not set EMAIL_URL.")
    if strangers := _out_of_reach(sender):
        raise Problem(
            f"Without the `email` integration, this {kind_of(sender)} can't email {listed(strangers)}."
        )
    if barred := sorted(_not_covering(sender, sender.member.rights.stamp)):
        raise Problem(
            f"It can't email {listed(barred)}, whose rights don't reach all that its owner may see."
        )


def allowed_now(sender: Sender, stamp: str) -> list[str]:
    """Those who may be sent what was made under these rights. Raises NotSent if there are none."""
    removed = set(sender.member.tenant.members.filter(active=False).values_list("email", flat=True))
    if any(address.lower() not in removed for address in _out_of_reach(sender)):
        raise NotSent("The `email` integration is no longer connected.")
    barred = removed | _not_covering(sender, stamp)
    if not (recipients := [address for address in sender.email_to if address.lower() not in barred]):
        raise NotSent(
            "Everybody that it is addressed to has been removed from the tenant, or has narrower rights."
        )
    return recipients


def _out_of_reach(sender: Sender) -> list[str]:
    """Without the `email` integration, it reaches its owner, and members if the owner's group allows email."""
    owner = sender.member
    if "email" in executor.connected(owner):
        return []
    allowed = {owner.email}
    if "email" in executor.offered(owner):
        named = owner.tenant.members.filter(email__in=[address.lower() for address in sender.email_to])
        allowed |= set(named.filter(active=True).values_list("email", flat=True))
    return [address for address in sender.email_to if address.lower() not in allowed]


def _not_covering(sender: Sender, stamp: str) -> set[str]:
    """Its recipients who are members, and may not be shown what was made under these rights."""
    addresses = [address.lower() for address in sender.email_to]
    in_a_group = sender.member.tenant.members.filter(email__in=addresses, active=True).exclude(group=None)
    return {member.email for member in in_a_group.select_related("group") if not member.rights.covers(stamp)}


def mail(
    sender: Sender,
    recipients: Sequence[str],
    subject: str,
    text: str,
    attachments: Sequence[Attachment] = (),
    html: str | None = None,
) -> list[str]:
    """Ends the text with the link that stops it. Returns and raises as `send_email` does."""
    owner, stop = sender.member, stop_link(sender, recipients)
    address = executor.sender_of(owner.tenant) if "email" in executor.connected(owner) else None
    one_click = {"List-Unsubscribe-Post": "List-Unsubscribe=One-Click"} if len(recipients) == 1 else {}
    return send_email(
        address or settings.DEFAULT_FROM_EMAIL,
        recipients,
        subject,
        f"{text}\nStop these emails: {stop}",
        attachments,
        html=html,
        headers={"List-Unsubscribe": f"<{stop}>", **one_click},
    )


def fail_if_any(refused: Sequence[str]) -> None:
    if refused:
        raise NotSent(f"The mail server refused {', '.join(refused)}, and took it for the others.")


def stop_link(sender: Sender, addresses: Sequence[str]) -> str:
    """It works for these addresses alone, which its email shows anyway."""
    token = signing.Signer(salt=_SALT).sign_object([sender.pk.hex, *map(_mark, addresses)])
    return public_link("stop-report", token)


def stoppable_by(token: str) -> tuple[Sender, list[str]]:
    """With those of the link's addresses that it still emails."""
    ended = NotFound("These emails have ended, or the link is not whole.")
    try:
        id, *marks = signing.Signer(salt=_SALT).unsign_object(token)
    except signing.BadSignature:
        raise ended from None
    schedules = Schedule.objects.exclude(status=Schedule.Status.CANCELLED)
    if not (sender := schedules.filter(pk=id).first() or Alert.objects.filter(pk=id).first()):
        raise ended
    return sender, [address for address in sender.email_to if _mark(address) in marks]


@transaction.atomic
def stop_emailing(sender: Sender, address: str) -> None:
    """For a recipient, who may have no login."""
    if current := type(sender).objects.select_for_update().filter(pk=sender.pk).first():
        current.email_to = [each for each in current.email_to if each != address]
        current.save(update_fields=["email_to"])
        action = f"{kind_of(current)}.unsubscribe"
        audit(current.member, action, str(current.pk), actor=address, rights=current.rights)


def _mark(address: str) -> str:
    return digest(address.lower())[:8]
