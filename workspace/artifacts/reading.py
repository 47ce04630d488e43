"""Finding a member's files, opening them, and their links."""

import re
from typing import IO, Any
from urllib.parse import quote
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from workspace.artifacts import storage
from workspace.artifacts.models import Artifact
from workspace.artifacts.names import type_of
from workspace.compiled import compiled
from workspace.errors import NotFound
from workspace.tenants.logins import public_link
from workspace.tenants.models import Member
from workspace.text import shorten, storable


def _live() -> QuerySet[Artifact]:
    return Artifact.objects.filter(Q(expires_at=None) | Q(expires_at__gt=Now()), status=Artifact.Status.READY)


def of_member(member: Member) -> QuerySet[Artifact]:
    return _live().filter(member=member)


def of_conversation(member: Member, conversation_id: UUID) -> QuerySet[Artifact]:
    return of_member(member).filter(conversation_id=conversation_id).order_by("number")


#: The same as a list, given the member's id and the conversation's.
all_in_conversation = compiled(of_conversation)


def of_run(member: Member, run_id: UUID) -> QuerySet[Artifact]:
    return of_member(member).filter(run_id=run_id).order_by("number")


def get(member: Member, artifact_id: UUID) -> Artifact:
    if artifact := of_member(member).filter(pk=artifact_id).first():
        return artifact
    raise NotFound("There is no such file.")


def find(member: Member, conversation_id: UUID, ref: str) -> Artifact:
    """By its short id, such as `f1`, or else the newest of that name."""
    files, ref = of_conversation(member, conversation_id), storable(ref)
    number = re.fullmatch(r"\[?f(\d{1,9})\]?", ref, re.IGNORECASE)
    if artifact := (files.filter(number=int(number[1])) if number else files.filter(name=ref)).last():
        return artifact
    choice = ", ".join(f"{each.ref} ({each.name})" for each in files.reverse()[:10]) or "none"
    raise NotFound(f"There is no file {shorten(ref, 60)}. This conversation's files: {choice}.")


def by_token(token: str) -> Artifact | None:
    return _live().exclude(token="").filter(token=token, member__active=True).first()


def open_file(artifact: Artifact) -> IO[bytes]:
    """Seekable. Close it."""
    return storage.read(artifact.path)


def link(artifact: Artifact) -> str | None:
    """None once revoked."""
    # Quoted here, because Django would leave the brackets that end a Markdown link.
    return (
        public_link("download", artifact.token, "") + quote(artifact.name, safe="")
        if artifact.token
        else None
    )


def describe(artifact: Artifact) -> dict[str, Any]:
    return {
        "id": str(artifact.pk),
        "ref": artifact.ref,
        "name": artifact.name,
        "content_type": type_of(artifact.name),
        "size": artifact.size,
        "url": link(artifact),
        "conversation_id": str(artifact.conversation_id),
        "run_id": artifact.run_id and str(artifact.run_id),
        "created_at": artifact.created_at.isoformat(),
        "expires_at": artifact.expires_at and artifact.expires_at.isoformat(),
        "details": artifact.details,
    }
