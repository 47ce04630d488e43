import uuid

from django.db import models
from django.db.models.functions import Now

from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Member
from workspace.tenants.rights import stamp_field

TITLE_CHARS = 120


class Conversation(models.Model):
    """Its row is the lock for everything in it: see `runs.durability.changes`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.CASCADE, related_name="conversations")
    #: As its member named it. Without one, it goes by its first question.
    title = models.CharField(max_length=TITLE_CHARS, blank=True, default="", db_default="")
    last_seq = models.PositiveIntegerField(default=0)
    last_result = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(db_default=Now())


class Message(models.Model):
    """One entry of the brain's transcript. Rows are only ever added, and their ids give the order."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    run = models.ForeignKey("agents.Run", models.CASCADE, related_name="messages")
    role = models.CharField(max_length=16)
    content = OrderedJSONField()
    #: A digest of the model, system prompt and tools. Thinking blocks are valid only under their own.
    prefix = models.CharField(max_length=16, blank=True)
    #: The context that this message carries, by name, with digests, so that no later one repeats it.
    holds = OrderedJSONField(default=dict)
    #: It sums up all before it, which the model is no longer sent.
    starts_over = models.BooleanField(default=False)
    rights = stamp_field()


class Event(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False, related_name="events")
    seq = models.PositiveIntegerField()
    run = models.ForeignKey("agents.Run", models.CASCADE, related_name="events")
    type = models.CharField(max_length=16)
    data = OrderedJSONField()
    at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "seq"], name="one_event_per_number"),
            models.UniqueConstraint(fields=["run"], condition=models.Q(type="done"), name="one_done_per_run"),
        ]


class StoredResult(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False, related_name="results")
    #: 3 for `r3`.
    number = models.PositiveIntegerField()
    run = models.ForeignKey("agents.Run", models.CASCADE, related_name="results")
    source = models.CharField(max_length=255)
    query = OrderedJSONField()
    columns = OrderedJSONField()
    rows = OrderedJSONField()
    truncated = models.BooleanField()
    rights = stamp_field()
    provenance = OrderedJSONField(default=dict)
    fingerprint = models.CharField(max_length=32, blank=True)
    #: Earlier than `saved_at` when the rows came from the cache.
    queried_at = models.DateTimeField()
    saved_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["fingerprint", "queried_at"], name="results_by_query")]
        constraints = [
            models.UniqueConstraint(fields=["conversation", "number"], name="one_result_per_number")
        ]
