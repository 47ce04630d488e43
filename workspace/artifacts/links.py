"""The ways in which a file opens without a login: a public link, or a ticket for one look."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from workspace.artifacts import reading
from workspace.artifacts.models import Artifact, PublicLink, Ticket
from workspace.common.errors import Forbidden, NotDone, Problem
from workspace.tenants.actions import audit
from workspace.tenants.models import Member

DAYS, MOST_DAYS = 30, 3650
TICKET_TIME = timedelta(minutes=1)


@transaction.atomic
def share(member: Member, artifact_id: UUID, days: object = DAYS) -> PublicLink:
    """Replaces the link that the member last asked for. Those that messages carried go on."""
    if type(days) is not int or not 1 <= days <= MOST_DAYS:
        raise Problem(f"`days` is a whole number from 1 to {MOST_DAYS:,}.")
    link = _make(member, reading.get(member, artifact_id), days, sent=False)
    link.artifact.public_links.filter(sent=False).exclude(pk=link.pk).delete()
    return link


@transaction.atomic
def revoke(member: Member, artifact_id: UUID) -> Artifact:
    """Ends all of the file's public links."""
    file = reading.get(member, artifact_id)
    file.public_links.all().delete()
    audit(member, "artifact.revoke", str(artifact_id))
    return file


@contextmanager
def sending(member: Member, files: Iterable[Artifact]) -> Iterator[list[PublicLink]]:
    """Links for one message. They are taken back if the block raises an error which says that it never left."""
    with transaction.atomic():
        links = [_make(member, file, DAYS, sent=True) for file in files]
    try:
        yield links
    except (NotDone, Problem):
        take_back(links)
        raise


def take_back(links: Iterable[PublicLink]) -> None:
    PublicLink.objects.filter(pk__in=[link.pk for link in links]).delete()


def made_public(text: str, links: Iterable[PublicLink]) -> str:
    """The text with these links in place of their files' own addresses."""
    for link in links:
        text = text.replace(f"/d/{link.artifact.token}/", f"/d/{link.token}/")
    return text


def issue_ticket(file: Artifact) -> str:
    return Ticket.objects.create(artifact=file, expires_at=timezone.now() + TICKET_TIME).token


def spend_ticket(file: Artifact, token: str) -> bool:
    """It is true once, so whatever logs the address logs a dead ticket."""
    return bool(file.tickets.filter(token=token, expires_at__gt=Now()).delete()[0])


def sweep() -> None:
    for model in (PublicLink, Ticket):
        model.objects.filter(expires_at__lte=Now()).delete()


def _make(member: Member, file: Artifact, days: int, *, sent: bool) -> PublicLink:
    # Under the member's lock, or a link made during their removal would be missed by it.
    if not Member.objects.select_for_update(no_key=True).filter(pk=member.pk, active=True).first():
        raise Forbidden("The file's owner has been removed.")
    expires_at = timezone.now() + timedelta(days=days)
    audit(member, "artifact.link", str(file.pk), detail={"name": file.name, "days": days})
    return file.public_links.create(member=member, expires_at=expires_at, sent=sent)
