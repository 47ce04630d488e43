import secrets
import uuid

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Member
from workspace.tenants.rights import stamp_field


def new_token() -> str:
    return secrets.token_hex(20)


class Artifact(models.Model):
    """A file of a conversation. The row comes before the bytes and outlives them, so none are orphaned."""

    class Status(models.TextChoices):
        WRITING = "writing"
        READY = "ready"
        #: Its bytes are still to be removed.
        DELETED = "deleted"
        #: Kept so that its number is never given to another file.
        ERASED = "erased"

    #: In `details`, a chart's points. They can be many, so only the request for the picture gets them.
    SKETCH = "sketch"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="artifacts")
    conversation_id = models.UUIDField(db_index=True)
    #: Null for an upload.
    run_id = models.UUIDField(null=True, db_index=True)
    rights = stamp_field()
    #: 3 for `f3`.
    number = models.PositiveIntegerField(null=True)
    #: A digest of what made it, so that a retry finds it.
    key = models.CharField(max_length=32, blank=True)
    name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    path = models.CharField(max_length=255)
    #: Names it in its address, which opens only for its member. Empty unless it is ready.
    token = models.CharField(max_length=64, blank=True)
    details = OrderedJSONField(default=dict)
    status = models.CharField(max_length=8, choices=Status, default=Status.WRITING)
    created_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["expires_at"], condition=~Q(status="erased"), name="expiring_files")]
        constraints = [
            models.UniqueConstraint(fields=["conversation_id", "number"], name="one_file_per_number"),
            models.UniqueConstraint(
                fields=["conversation_id", "key"], condition=~Q(key=""), name="one_file_per_key"
            ),
            models.UniqueConstraint(fields=["token"], condition=~Q(token=""), name="one_file_per_link"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def ref(self) -> str:
        """What a model calls it."""
        return f"f{self.number}"


class PublicLink(models.Model):
    """An address of a file that needs no login. Each message has its own, so that no two share a lifetime."""

    token = models.CharField(max_length=64, unique=True, default=new_token)
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="public_links")
    #: The file's owner, whose removal deletes it.
    member = models.ForeignKey(Member, models.CASCADE, related_name="public_links")
    #: A message or a delivery carried it.
    sent = models.BooleanField()
    #: Null only for one that an earlier release sent without an end.
    expires_at = models.DateTimeField(null=True, db_index=True)


class Ticket(models.Model):
    """Opens a picture once, for an <img>, which can't send its member's token."""

    token = models.CharField(max_length=64, primary_key=True, default=new_token)
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="tickets")
    expires_at = models.DateTimeField()


class UploadedTable(models.Model):
    """An upload's rows, as they were read when it was accepted."""

    artifact = models.OneToOneField(Artifact, models.CASCADE, primary_key=True, related_name="table")
    columns = OrderedJSONField()
    rows = OrderedJSONField()
