from django.db import models
from django.db.models.functions import Now

from workspace.tenants.models import Tenant
from workspace.tenants.rights import FOR_EVERYONE, stamp_field


class File(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="files")
    #: Whose it is within the tenant: see `Files.owner_of`.
    owner = models.CharField(max_length=64)
    path = models.CharField(max_length=255)
    version = models.PositiveIntegerField(default=0)
    #: Null once the agent has deleted it, which its member can undo.
    content = models.TextField(null=True)  # noqa: DJ001
    size = models.PositiveIntegerField(default=0)
    #: The run that wrote it last, unless a member did.
    run_id = models.UUIDField(null=True)
    #: Once a run has written it, it may hold that run's rows.
    rights = stamp_field(FOR_EVERYONE)
    updated_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "owner", "path"], name="one_file_per_path")]

    def __str__(self) -> str:
        return self.path


class Version(models.Model):
    file = models.ForeignKey(File, models.CASCADE, db_index=False, related_name="versions")
    number = models.PositiveIntegerField()
    content = models.TextField(null=True)  # noqa: DJ001
    author = models.CharField(max_length=254)
    run_id = models.UUIDField(null=True, db_index=True)
    #: The tool call that wrote it, so that a step which is retried doesn't write again.
    call_id = models.TextField(blank=True)
    rights = stamp_field(FOR_EVERYONE)
    at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["file", "number"], name="one_version_per_number")]
