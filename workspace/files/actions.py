"""Every change to files. Writes to one owner's files take turns, so none is lost and quotas hold."""

from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Sum
from django.dispatch import Signal
from django.utils import timezone

from workspace.common.errors import Conflict, Forbidden, NotFound, Problem
from workspace.common.text import storable
from workspace.db.statements import lock
from workspace.files.models import File, Version
from workspace.files.reading import MEMORY, SCRATCH, SHARED, Files
from workspace.tenants.actions import audit
from workspace.tenants.models import Member
from workspace.tenants.rights import FOR_EVERYONE

FILE_BYTES = 256 * 2**10
#: For the tenant, for each member and for each conversation.
OWNER_BYTES = 5 * 2**20
OWNER_FILES = 200
VERSIONS = 20

#: Sent in the change's transaction when `lines` leave a note, with the `member`, the `file` and the `runs` that
#: wrote them or only took them out.
lines_removed = Signal()

#: From the file as it is, with no content if there is none, to its new content; None deletes it.
Revision = Callable[[File], str | None]


@dataclass(frozen=True)
class AgentCall:
    run_id: UUID
    call_id: str
    #: A person has approved this very write.
    approved: bool = False


def write(
    files: Files, path: str, content: str, *, version: int | None = None, by: AgentCall | None = None
) -> File:
    """With `version`, only if the file is still at it; 0 means that it must not exist."""

    def revision(file: File) -> str:
        current = 0 if file.content is None else file.version
        if version is not None and version != current:
            state = f"is at version {current}" if current else "does not exist"
            raise Conflict(f"`{file.path}` {state}. Read it, and write again with its version.")
        return content

    return _revise(files, path, revision, by)


def append(files: Files, path: str, content: str, by: AgentCall | None = None) -> File:
    def revision(file: File) -> str:
        old = file.content or ""
        return old + ("\n" if old and not old.endswith("\n") else "") + content

    return _revise(files, path, revision, by)


def edit(files: Files, path: str, old: str, new: str, by: AgentCall | None = None) -> File:
    def revision(file: File) -> str:
        if (count := _existing(file).count(old)) != 1:
            advice = "Give more of the text around it." if count else "Read the file again."
            raise Conflict(f"That text occurs {count} times in `{file.path}`, not once. {advice}")
        return _existing(file).replace(old, new)

    return _revise(files, path, revision, by)


def delete_reversibly(files: Files, path: str, by: AgentCall) -> File:
    def revision(file: File) -> None:
        _existing(file)

    return _revise(files, path, revision, by)


def restore(files: Files, path: str, number: int) -> File:
    def revision(file: File) -> str | None:
        kept = files.versions_of(file).exclude(content=None) if file.pk else Version.objects.none()
        if not (version := kept.filter(number=number).first()):
            raise NotFound(f"`{file.path}` has no version {number} to restore.")
        file.rights = version.rights
        return version.content

    return _revise(files, path, revision, None)


@transaction.atomic
def erase(files: Files, path: str) -> None:
    """A member's own deletion, which takes every version with it."""
    file = files.get(path, deleted_too=True)
    _check_rights(files, file.path, None)
    lock("files", file.tenant_id, file.owner)
    if not file.path.startswith(f"{SCRATCH}/"):
        _tell_of_removed(files, file, None, None)
    file.delete()
    audit(files.member, "file.erase", file.path)


def erase_own(member: Member) -> None:
    File.objects.filter(tenant=member.tenant_id, owner=Files(member).owner_of(MEMORY)).delete()


def erase_scratch(files: Files) -> None:
    File.objects.filter(tenant=files.member.tenant_id, owner=files.owner_of(SCRATCH)).delete()


@transaction.atomic
def _revise(files: Files, path: str, revision: Revision, by: AgentCall | None) -> File:
    path = files.spell(path)
    _check_rights(files, path, by)
    where = {"tenant_id": files.member.tenant_id, "owner": files.owner_of(path)}
    lock("files", *where.values())
    file = File.objects.filter(**where, path=path).first() or File(**where, path=path)
    if by and file.pk and file.versions.filter(run_id=by.run_id, call_id=by.call_id).exists():
        return file
    if not files.member.rights.covers(file.rights):
        if path.startswith(f"{SHARED}/"):
            raise Conflict(
                f"The name `{path}` is taken by a file that your rights don't reach. Choose another."
            )
        # Their own, from when they had other rights. It starts again, and its old versions stay withheld.
        file.content, file.rights = None, FOR_EVERYONE
    content = revision(file)
    if file.pk and path.removeprefix(f"{SHARED}/").startswith(f"{MEMORY}/"):
        _tell_of_removed(files, file, content, by)
    if by:
        file.rights = files.member.rights.stamp
    file.content, file.size = content and storable(content), len(storable(content or "").encode())
    file.version, file.run_id, file.updated_at = file.version + 1, by.run_id if by else None, timezone.now()
    _check_quota(file)
    file.save()
    Version.objects.create(
        file=file,
        number=file.version,
        content=file.content,
        rights=file.rights,
        author=files.member.email,
        **({"run_id": by.run_id, "call_id": by.call_id} if by else {}),
    )
    file.versions.filter(number__lte=file.version - VERSIONS).delete()
    if not path.startswith(f"{SCRATCH}/"):
        action = "file.delete" if content is None else "file.write"
        audit(files.member, action, path, run_id=file.run_id, detail={"version": file.version})
    return file


def writers_of(file: File) -> dict[str, UUID | None]:
    """Each line of the versions that are kept, with the run that first wrote it."""
    versions = file.versions.order_by("-number").values_list("content", "run_id")
    return {line: run_id for content, run_id in versions for line in _lines_of(content)}


def _lines_of(content: str | None) -> set[str]:
    return set(filter(None, map(str.strip, (content or "").splitlines())))


def _tell_of_removed(files: Files, file: File, content: str | None, by: AgentCall | None) -> None:
    before, after = _lines_of(file.content), _lines_of(content)
    if lines := before - after:
        writers = writers_of(file)
        runs = {*map(writers.get, lines), by.run_id if by and after <= before else None} - {None}
        lines_removed.send(File, member=files.member, file=file, lines=lines, runs=runs)


def _existing(file: File) -> str:
    if file.content is None:
        raise NotFound(f"There is no file `{file.path}`.")
    return file.content


def _check_rights(files: Files, path: str, by: AgentCall | None) -> None:
    if path.startswith(f"{SHARED}/") and not (by.approved if by else files.member.is_admin):
        raise Forbidden(
            f"Files under {SHARED}/ are read by the whole tenant, so only its admins can change them."
        )


def _check_quota(file: File) -> None:
    if file.size > FILE_BYTES:
        raise Problem(
            f"A file holds at most {FILE_BYTES:,} bytes, not {file.size:,}.", code="too_large", status=413
        )
    others = File.objects.filter(tenant=file.tenant_id, owner=file.owner).exclude(path=file.path)
    # Deleted files wait to be restored, but no more of them than there may be live ones.
    File.objects.filter(pk__in=others.filter(content=None).order_by("-updated_at")[OWNER_FILES:]).delete()
    used = others.exclude(content=None).aggregate(files=Count("pk"), bytes=Sum("size", default=0))
    if file.content is not None and (used["files"] >= OWNER_FILES or used["bytes"] + file.size > OWNER_BYTES):
        message = (
            f"There is room for {OWNER_FILES} files and {OWNER_BYTES // 2**20} MB in all. Delete some first."
        )
        raise Problem(message, code="quota_exceeded", status=413)
