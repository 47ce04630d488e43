"""Finding a member's files, opening them, and their links."""

import re
from collections.abc import Iterable
from typing import IO, Any
from urllib.parse import quote
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext_noop

from workspace.artifacts import storage
from workspace.artifacts.models import Artifact, PublicLink
from workspace.artifacts.names import type_of
from workspace.artifacts.redaction import TOKEN
from workspace.common.errors import NotFound
from workspace.common.text import shorten, storable
from workspace.db.compiled import compiled
from workspace.tenants.logins import public_link
from workspace.tenants.models import Member


def _live() -> QuerySet[Artifact]:
    return Artifact.objects.filter(Q(expires_at=None) | Q(expires_at__gt=Now()), status=Artifact.Status.READY)


def of_member(member: Member) -> QuerySet[Artifact]:
    """All that they may open: not what was made under rights that they no longer have."""
    return _live().filter(member.rights.covering(), member=member)


def of_conversation(member: Member, conversation_id: UUID) -> QuerySet[Artifact]:
    """Those that a turn may use."""
    files = of_member(member).filter(member.rights.covering_now(), conversation_id=conversation_id)
    return files.order_by("number")


def all_in_conversation(member: Member, conversation_id: UUID) -> list[Artifact]:
    """The same as a list, which every turn reads."""
    rights = member.rights
    return [file for file in _in_conversation(member.pk, conversation_id) if rights.covers_now(file.rights)]


@compiled
def _in_conversation(member_id: int, conversation_id: UUID) -> QuerySet[Artifact]:
    return _live().filter(member=member_id, conversation_id=conversation_id).order_by("number")


def of_run(member: Member, run_id: UUID) -> QuerySet[Artifact]:
    return of_member(member).filter(run_id=run_id).order_by("number")


def get(member: Member, artifact_id: UUID) -> Artifact:
    if artifact := of_member(member).filter(pk=artifact_id).first():
        return artifact
    raise NotFound(gettext_noop("There is no such file."))


def find(member: Member, conversation_id: UUID, ref: str) -> Artifact:
    """By its short id, such as `f1`, or else the newest of that name."""
    files, ref = of_conversation(member, conversation_id), storable(ref)
    number = re.fullmatch(r"\[?f(\d{1,9})\]?", ref, re.IGNORECASE)
    if artifact := (files.filter(number=int(number[1])) if number else files.filter(name=ref)).last():
        return artifact
    choice = ", ".join(f"{each.ref} ({each.name})" for each in files.reverse()[:10]) or "none"
    raise NotFound(f"There is no file {shorten(ref, 60)}. This conversation's files: {choice}.")


def by_token(token: str) -> Artifact | None:
    """By its own address. The caller must still find that its member is the one who asks."""
    return _if_covered(_live().exclude(token="").filter(token=token, member__active=True).first())


def by_public_token(token: str) -> Artifact | None:
    links = live_links().filter(token=token, member__active=True)
    return _if_covered(_live().filter(pk__in=links.values("artifact")).first())


def _if_covered(file: Artifact | None) -> Artifact | None:
    """No address opens a file that is withheld from its owner."""
    return file if file and file.member and file.member.rights.covers(file.rights) else None


def addressed_in(member: Member, text: str) -> list[Artifact]:
    """The member's files whose own addresses are in the text."""
    tokens = TOKEN.findall(text)
    return list(of_member(member).filter(token__in=tokens).order_by("created_at")) if tokens else []


def live_links() -> QuerySet[PublicLink]:
    return PublicLink.objects.filter(Q(expires_at=None) | Q(expires_at__gt=Now()))


def open_file(artifact: Artifact) -> IO[bytes]:
    """Seekable. Close it."""
    return storage.read(artifact.path)


def link(artifact: Artifact, public: PublicLink | None = None) -> str:
    """Its own address, or that of one of its public links."""
    # Quoted here, because Django would leave the brackets that end a Markdown link.
    return public_link("download", (public or artifact).token, "") + quote(artifact.name, safe="")


def describe_all(artifacts: Iterable[Artifact]) -> list[dict[str, Any]]:
    """For their member: each with the public link that lasts longest, if it has any."""
    files = list(artifacts)
    links = live_links().filter(artifact__in=files).order_by("expires_at")
    longest = {each.artifact_id: each for each in links}
    return [describe(file, longest.get(file.pk)) for file in files]


def describe(artifact: Artifact, public: PublicLink | None = None) -> dict[str, Any]:
    """Without `public` it holds no secret, and so may be kept in an event."""
    return {
        "id": str(artifact.pk),
        "ref": artifact.ref,
        "name": artifact.name,
        "content_type": type_of(artifact.name),
        "size": artifact.size,
        "url": link(artifact),
        "public_url": public and link(artifact, public),
        "public_until": public and public.expires_at and public.expires_at.isoformat(),
        "conversation_id": str(artifact.conversation_id),
        "run_id": artifact.run_id and str(artifact.run_id),
        "created_at": artifact.created_at.isoformat(),
        "expires_at": artifact.expires_at and artifact.expires_at.isoformat(),
        "details": {key: each for key, each in artifact.details.items() if key != Artifact.SKETCH},
    }
