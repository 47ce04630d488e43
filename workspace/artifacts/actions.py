"""Every change to a conversation's files."""

import tempfile
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import timedelta
from typing import IO, Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils import timezone

from workspace.artifacts import links, reading, storage
from workspace.artifacts.models import Artifact, PublicLink, UploadedTable, new_token
from workspace.artifacts.names import safe_name
from workspace.common.errors import Problem
from workspace.common.text import digest
from workspace.db.statements import lock
from workspace.tenants.actions import audit
from workspace.tenants.models import Member
from workspace.tenants.rights import FOR_EVERYONE

Status = Artifact.Status
#: A transaction that commits only while the conversation, or the step, is still the caller's.
Owning = Callable[[], AbstractContextManager[object]]

FILES_PER_CONVERSATION = 500
#: After this, a file that is still being written has lost its writer.
WRITING_TIME = timedelta(hours=1)
SWEPT_AT_A_TIME = 200


def save(
    member: Member,
    conversation_id: UUID,
    run_id: UUID | None,
    name: str,
    content: IO[bytes],
    *,
    key: str = "",
    owning: Owning = nullcontext,
    details: dict[str, Any] | None = None,
    table: UploadedTable | None = None,
) -> Artifact:
    """Stores what is left of the stream. Saving again under a `key` gives the first file back."""
    if earlier := saved(member, conversation_id, run_id, key):
        return earlier
    with tempfile.TemporaryFile() as copy:
        size = _copy_within_limit(content, copy)
        artifact = _reserve(member, conversation_id, run_id, safe_name(name), size, details or {})
        try:
            storage.write(artifact.path, copy)
            with owning(), transaction.atomic():
                return _publish(member, artifact, key, table)
        except Exception:
            _delete(Artifact.objects.filter(pk=artifact.pk, status=Status.WRITING))
            raise


def saved(member: Member, conversation_id: UUID, run_id: UUID | None, key: str) -> Artifact | None:
    """What an earlier attempt saved under this key, so that a retry can skip the work."""
    files = Artifact.objects.filter(member=member, conversation_id=conversation_id)
    return files.filter(key=digest(run_id, key)).first() if key else None


def check_room(member: Member, conversation_id: UUID, size: int = 1) -> None:
    """`save` checks for itself. This is for refusing before costly work."""
    held = Artifact.objects.filter(status__in=[Status.WRITING, Status.READY])
    used = held.filter(member__tenant=member.tenant_id).aggregate(bytes=Sum("size"))["bytes"] or 0
    if used + size > (limit := settings.DESCANT_TENANT_FILE_BYTES):
        message = f"There is no room: this tenant's files take {used:,} of {limit:,} bytes. Delete some."
    elif held.filter(conversation_id=conversation_id).count() >= FILES_PER_CONVERSATION:
        message = f"A conversation can hold {FILES_PER_CONVERSATION} files. Delete some, or start another."
    else:
        return
    raise Problem(message, code="quota_exceeded", status=413)


@transaction.atomic
def delete(member: Member, artifact_id: UUID) -> None:
    _delete(Artifact.objects.filter(pk=reading.get(member, artifact_id).pk))
    audit(member, "artifact.delete", str(artifact_id))


def delete_all(conversation_id: UUID) -> None:
    """For a conversation that is being deleted. The links end now, and `sweep` removes the bytes."""
    files = Artifact.objects.filter(conversation_id=conversation_id)
    # One that is being written is its writer's to give up, or its bytes could arrive after the sweep.
    _delete(files.exclude(status=Status.WRITING), number=None)


def sweep() -> None:
    """Removes the bytes of what is deleted, expired, abandoned half-way or without an owner."""
    links.sweep()
    due = Artifact.objects.filter(Q(expires_at__lte=Now()) | Q(member=None)).exclude(status=Status.ERASED)
    with suppress(storage.StorageDown):  # It has been logged, and the next sweep tries again.
        for artifact in due.order_by("expires_at")[:SWEPT_AT_A_TIME]:
            _delete(row := Artifact.objects.filter(pk=artifact.pk))
            storage.remove(artifact.path)
            row.filter(Q(number=None) | Q(member=None)).delete()
            row.update(status=Status.ERASED)


def _copy_within_limit(content: IO[bytes], copy: IO[bytes]) -> int:
    while chunk := content.read(2**20):
        copy.write(chunk)
        if copy.tell() > (limit := settings.DESCANT_FILE_BYTES):
            raise Problem(
                f"The file is too large: the limit is {limit:,} bytes.", code="too_large", status=413
            )
    size = copy.tell()
    copy.seek(0)
    return size


@transaction.atomic
def _reserve(
    member: Member, conversation_id: UUID, run_id: UUID | None, name: str, size: int, details: dict[str, Any]
) -> Artifact:
    lock("artifacts", member.tenant_id)
    check_room(member, conversation_id, size)
    return Artifact.objects.create(
        id=(id := uuid.uuid4()),
        path=f"{member.tenant_id}/{id.hex}",
        member=member,
        conversation_id=conversation_id,
        run_id=run_id,
        rights=member.rights.stamp if run_id else FOR_EVERYONE,
        name=name,
        size=size,
        details=details,
        expires_at=timezone.now() + WRITING_TIME,
    )


def _publish(member: Member, artifact: Artifact, key: str, table: UploadedTable | None) -> Artifact:
    lock("artifact numbers", artifact.conversation_id)
    row = Artifact.objects.filter(pk=artifact.pk, status=Status.WRITING)
    if earlier := saved(member, artifact.conversation_id, artifact.run_id, key):
        _delete(row)
        return earlier
    last = Artifact.objects.filter(conversation_id=artifact.conversation_id).aggregate(last=Max("number"))
    days = settings.DESCANT_FILE_DAYS
    if not row.update(
        status=Status.READY,
        number=(last["last"] or 0) + 1,
        key=key and digest(artifact.run_id, key),
        token=new_token(),
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    ):
        raise storage.StorageDown("The file took too long to store.")
    if table:
        table.artifact = artifact
        table.save(force_insert=True)
    detail = {"name": artifact.name, "bytes": artifact.size}
    audit(member, "artifact.save", str(artifact.pk), run_id=artifact.run_id, detail=detail)
    artifact.refresh_from_db()
    return artifact


def _delete(files: QuerySet[Artifact], **fields: Any) -> None:
    for model in (UploadedTable, PublicLink):
        model.objects.filter(artifact__in=files).delete()
    files.update(status=Status.DELETED, expires_at=Now(), name="", token="", key="", details={}, **fields)
