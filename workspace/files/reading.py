"""The files that one member sees: the tenant's under shared/, a conversation's under scratch/, and their own."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from workspace.common.errors import NotFound, Problem
from workspace.common.paths import normalized
from workspace.db.compiled import compiled
from workspace.files.models import File, Version
from workspace.tenants.models import Member

SHARED, SCRATCH, MEMORY = "shared", "scratch", "memory"


@dataclass(frozen=True)
class Files:
    member: Member
    #: One of the member's own.
    conversation_id: UUID | None = None

    @staticmethod
    def spell(path: str) -> str:
        folder, slash, rest = normalized(path).partition("/")
        if folder.lower() in (SHARED, SCRATCH, MEMORY):
            if not rest:
                raise Problem(f"`{folder}` is a folder. Name a file in it.")
            folder = folder.lower()
        return folder + slash + rest

    def owner_of(self, path: str) -> str:
        folder = path.partition("/")[0]
        if folder == SCRATCH and not self.conversation_id:
            raise Problem("Scratch files belong to a conversation. Name it with ?conversation=ID.")
        return {SHARED: SHARED, SCRATCH: f"conversation {self.conversation_id}"}.get(
            folder, f"member {self.member.pk}"
        )

    def lasting(self) -> QuerySet[File]:
        outliving = _outliving(self.member.tenant_id, self.owner_of(MEMORY))
        return outliving.filter(self.member.rights.covering()).exclude(content=None)

    def lasting_sizes(self) -> dict[str, int]:
        rights, rows = self.member.rights, _lasting_sizes(self.member.tenant_id, self.owner_of(MEMORY))
        return {path: size for path, size, stamp in rows if rights.covers(stamp)}

    def has_lasting_from(self, run_id: UUID) -> bool:
        """Whether that run made the last change to any, which may be its deletion."""
        return bool(_changed_by(self.member.tenant_id, self.owner_of(MEMORY), run_id))

    def all(self, *, deleted_too: bool = False) -> QuerySet[File]:
        owners = map(self.owner_of, [SHARED, MEMORY, *([SCRATCH] if self.conversation_id else [])])
        found = File.objects.filter(tenant=self.member.tenant_id, owner__in=list(owners)).order_by("path")
        found = found.filter(self.member.rights.covering())
        return found if deleted_too else found.exclude(content=None)

    def versions_of(self, file: File) -> QuerySet[Version]:
        return file.versions.filter(self.member.rights.covering())

    def get(self, path: str, *, deleted_too: bool = False) -> File:
        self.owner_of(path := self.spell(path))
        if file := self.all(deleted_too=deleted_too).filter(path=path).first():
            return file
        raise NotFound(f"There is no file `{path}`.")


def _outliving(tenant_id: int, owner: str) -> QuerySet[File]:
    return File.objects.filter(tenant=tenant_id, owner__in=[SHARED, owner])


@compiled
def _lasting_sizes(tenant_id: int, owner: str) -> QuerySet[File, Any]:
    return _outliving(tenant_id, owner).exclude(content=None).values_list("path", "size", "rights")


@compiled
def _changed_by(tenant_id: int, owner: str, run_id: UUID) -> QuerySet[File, Any]:
    return _outliving(tenant_id, owner).filter(run_id=run_id).values_list("pk")[:1]
