"""PostgreSQL deletes these rows with their run. Django's own cascade would miss one that a worker adds meanwhile."""

import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from agents.models import Run
from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Member, Tenant

#: The first migration adds the constraints.
_KEPT_BY_POSTGRESQL: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False}


class Cluster(models.Model):
    """Questions that went badly and mean much the same. The pages call it a group. It holds no text."""

    #: The mean of its questions' vectors, and how many those were.
    centre = models.BinaryField()
    size = models.PositiveIntegerField()
    changed_at = models.DateTimeField(db_default=Now())


class Observation(models.Model):
    """How one finished run went. It holds no text, so pages read that from the run."""

    run = models.OneToOneField(Run, primary_key=True, related_name="observation", **_KEPT_BY_POSTGRESQL)
    tenant = models.ForeignKey(Tenant, related_name="+", **_KEPT_BY_POSTGRESQL)
    member = models.ForeignKey(Member, related_name="+", db_index=False, **_KEPT_BY_POSTGRESQL)
    at = models.DateTimeField()
    #: Its Monday, in UTC.
    week = models.DateField()
    #: Null if it waited for a person, or was cancelled.
    seconds = models.FloatField(null=True)
    #: Null if a model's price was unknown.
    cost_usd = models.FloatField(null=True)
    rated_at = models.DateTimeField(null=True)
    rated_up = models.BooleanField()
    rated_down = models.BooleanField()
    unverified = models.BooleanField()
    refused = models.BooleanField()
    #: It has no answer, or a partial one.
    failed = models.BooleanField()
    went_badly = models.BooleanField()
    cluster = models.ForeignKey(Cluster, null=True, related_name="observations", **_KEPT_BY_POSTGRESQL)
    #: How near it is to its cluster's centre.
    closeness = models.FloatField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["at"], condition=Q(went_badly=True, cluster=None), name="ungrouped"),
            models.Index(fields=["run", "rated_at"], condition=Q(rated_at__isnull=False), name="rated"),
        ]


class Meaning(models.Model):
    """Apart from its observation, so that a scan of those reads no vectors."""

    observation = models.OneToOneField(Observation, primary_key=True, **_KEPT_BY_POSTGRESQL)
    vector = models.BinaryField()
    #: The embedder couldn't be loaded, so it is made again once it can.
    by_words_alone = models.BooleanField(db_index=True)


class WrittenQuery(models.Model):
    """An aggregate that a model wrote for itself."""

    observation = models.ForeignKey(Observation, related_name="queries", **_KEPT_BY_POSTGRESQL)
    result_id = models.BigIntegerField(unique=True)
    #: The same for queries that differ only in their period, grouping and values.
    shape = models.BigIntegerField(db_index=True)
    #: The observation's, so that ranking shapes needs no join.
    tenant_id = models.BigIntegerField()
    member_id = models.BigIntegerField()
    week = models.DateField()

    class Meta:
        verbose_name_plural = "written queries"


class Mend(models.Model):
    class Kind(models.TextChoices):
        DEFINITION = "definition", "definition"
        LABEL = "label", "label"
        METRIC = "metric", "metric"
        VERIFIED = "verified", "verified query"

    class Reach(models.TextChoices):
        """Which questions it is meant for, beside the one that it is `about`."""

        RUN = "run"
        GROUP = "group"
        QUERY = "query"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=16, choices=Kind)
    #: Null for all tenants.
    tenant = models.ForeignKey(Tenant, null=True, related_name="+", **_KEPT_BY_POSTGRESQL)
    name = models.CharField(max_length=64)
    #: As the operator typed it, and as `mending.kinds` checked it.
    text = models.TextField()
    change = OrderedJSONField()
    about = models.ForeignKey(Observation, null=True, related_name="mends", **_KEPT_BY_POSTGRESQL)
    reach = models.CharField(max_length=8, choices=Reach)
    shape = models.BigIntegerField(null=True)
    #: A draft may quote that run, and so goes with it. Saving makes it the operator's own.
    draft_of = models.ForeignKey(Observation, null=True, related_name="+", **_KEPT_BY_POSTGRESQL)
    author = models.CharField(max_length=150)
    created_at = models.DateTimeField(db_default=Now())
    saved_at = models.DateTimeField(null=True)
    #: What had its name before it was saved.
    replaced = models.TextField(blank=True)
    #: descant.yaml has declared the same thing since, and is now its home.
    taken_over = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.get_kind_display()} “{self.name}”"


class Trial(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    mend = models.ForeignKey(Mend, related_name="trials", **_KEPT_BY_POSTGRESQL)
    #: The mend's, at the time. Null if it was already in use, and so needed no showing.
    change = OrderedJSONField(null=True)
    limit_usd = models.DecimalField(max_digits=12, decimal_places=4)
    spent_usd = models.DecimalField(max_digits=16, decimal_places=10, default=0)
    #: Why it ended early, if it did.
    stopped = models.CharField(max_length=200, blank=True)
    started_at = models.DateTimeField(db_default=Now())
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["mend"], condition=Q(finished_at=None), name="one_trial_at_a_time"
            )
        ]


class Replay(models.Model):
    """One question, asked once."""

    trial = models.ForeignKey(Trial, related_name="replays", **_KEPT_BY_POSTGRESQL)
    observation = models.ForeignKey(Observation, related_name="replays", **_KEPT_BY_POSTGRESQL)
    with_mend = models.BooleanField()
    #: Its stand-in's, once it has begun.
    conversation_id = models.UUIDField(null=True)
    #: A `trying.outcomes.Outcome`, once it has ended.
    outcome = OrderedJSONField(null=True)


class ExamItem(models.Model):
    observation = models.OneToOneField(Observation, primary_key=True, **_KEPT_BY_POSTGRESQL)
    item = OrderedJSONField()
    saved_at = models.DateTimeField(auto_now=True)
