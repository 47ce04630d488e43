import uuid
from datetime import datetime

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from agents.models import Conversation, Run
from scheduler.timing import Timing
from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Detail, Member
from workspace.tenants.rights import stamp_field


class Schedule(models.Model):
    class Status(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        #: Its single time has come.
        FINISHED = "finished"
        CANCELLED = "cancelled"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.CASCADE, related_name="schedules", verbose_name="owner")
    prompt = models.TextField()
    title = models.CharField(max_length=80, blank=True, default="", db_default="")
    condition = models.TextField(blank=True)
    #: Its owner's, when the prompt was written. A run may have put rows into it.
    rights = stamp_field()

    #: Exactly one of these three is set.
    cron = models.CharField(max_length=200, blank=True)
    every_minutes = models.PositiveIntegerField(null=True)
    at = models.DateTimeField(null=True)
    timezone = models.CharField(max_length=64)

    #: Where answers go, besides each occurrence's own conversation.
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="+")
    #: It was made in a conversation. If that is deleted, its next answer starts another.
    in_chat = models.BooleanField(default=False, db_default=False)
    email_to = OrderedJSONField(default=list)
    slack = models.BooleanField(default=False)
    sealed_webhook_url = models.TextField(blank=True)
    sealed_webhook_secret = models.TextField(blank=True)
    #: Of its deliveries: that of the credential which last chose where they go.
    detail = models.CharField(max_length=8, choices=Detail, db_default=Detail.PLAIN, default=Detail.PLAIN)

    status = models.CharField(max_length=16, choices=Status, default=Status.ACTIVE)
    #: Null unless it is active.
    next_due_at = models.DateTimeField("next run", null=True)
    paused_because = models.TextField(blank=True)
    #: Failures before this don't count towards a pause.
    resumed_at = models.DateTimeField(db_default=Now())
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [
            models.Index(fields=["next_due_at"], condition=Q(next_due_at__isnull=False), name="due_schedules")
        ]

    def __str__(self) -> str:
        return self.prompt[:80]

    @property
    def timing(self) -> Timing:
        return Timing(self.cron, self.every_minutes, self.at, self.timezone)


class Occurrence(models.Model):
    class Status(models.TextChoices):
        #: Its run says more.
        OPEN = "open"
        DONE = "done"
        #: Its condition did not hold, so nothing was delivered.
        QUIET = "quiet"
        FAILED = "failed"
        CANCELLED = "cancelled"
        #: Nothing was running at its time.
        MISSED = "missed"
        #: The occurrence before it was still running.
        SKIPPED = "skipped"

    schedule = models.ForeignKey(Schedule, models.CASCADE, db_index=False, related_name="occurrences")
    due_at = models.DateTimeField()
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="occurrence")
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    #: Of its run, or of a delivery.
    error = models.TextField(blank=True)
    claimed_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "due_at"], name="one_occurrence_per_time")]
        indexes = [models.Index(fields=["schedule"], condition=Q(status="open"), name="open_occurrences")]


class Alert(models.Model):
    """Watches one metric against a threshold, with no model."""

    class Direction(models.TextChoices):
        ABOVE = "above"
        BELOW = "below"

    class Status(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.CASCADE, related_name="alerts", verbose_name="owner")
    title = models.CharField(max_length=80)
    #: A body for `metrics/query`. Its `period` stays in words, so that it follows the calendar.
    metric = OrderedJSONField()
    direction = models.CharField(max_length=8, choices=Direction)
    #: A decimal number, as text so that it stays exact.
    threshold = models.CharField(max_length=64)
    every_minutes = models.PositiveIntegerField()
    email_to = OrderedJSONField(default=list)
    #: Its owner's when it was set. Its title and filters may hold rows.
    rights = stamp_field()

    status = models.CharField(max_length=16, choices=Status, default=Status.ACTIVE)
    paused_because = models.TextField(blank=True)
    #: Null unless it is active.
    next_due_at = models.DateTimeField("next check", null=True)
    #: When a worker began the check that is under way.
    claimed_at = models.DateTimeField(null=True)
    #: A check is saved only if this is as it found it, so of two that overlap, one counts.
    version = models.PositiveBigIntegerField(default=0)

    #: What the last good check found, as `alerts.crossing.Watched` has it, with the rights and dates that it read.
    watched = OrderedJSONField(default=list)
    watched_rights = stamp_field()
    period_start = models.DateField(null=True)
    unit = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True)
    #: Checks that have failed since then, and why the last did.
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    error_rights = stamp_field()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [
            models.Index(fields=["next_due_at"], condition=Q(next_due_at__isnull=False), name="due_alerts"),
            models.Index(fields=["claimed_at"], condition=Q(claimed_at__isnull=False), name="claimed_alerts"),
        ]

    def __str__(self) -> str:
        return self.title


class Firing(models.Model):
    """Something that an alert had to tell."""

    class Kind(models.TextChoices):
        CROSSED = "crossed"
        #: It can't be checked. Only its owner is told.
        FAILING = "failing"

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="firings")
    kind = models.CharField(max_length=8, choices=Kind)
    text = models.TextField()
    #: Its owner's, when the values in the text were read.
    rights = stamp_field()
    #: Of its check.
    due_at = models.DateTimeField()
    at = models.DateTimeField(db_default=Now())


class Delivery(models.Model):
    """One message to one destination, tried at most once."""

    class Channel(models.TextChoices):
        CONVERSATION = "conversation"
        EMAIL = "email"
        SLACK = "slack"
        WEBHOOK = "webhook"
        #: To the owner's address: a failure, a pause, or an approval that waits.
        NOTICE = "notice"

    class Status(models.TextChoices):
        WAITING = "waiting"
        STARTED = "started"
        DONE = "done"
        FAILED = "failed"
        UNKNOWN = "unknown"

    #: Exactly one of these two is set.
    occurrence = models.ForeignKey(
        Occurrence, models.CASCADE, null=True, db_index=False, related_name="deliveries"
    )
    firing = models.OneToOneField(Firing, models.CASCADE, null=True, related_name="delivery")
    channel = models.CharField(max_length=16, choices=Channel)
    #: What a notice is about, and what it says.
    topic = models.CharField(max_length=64, blank=True)
    text = models.TextField(blank=True)
    status = models.CharField(max_length=8, choices=Status, default=Status.WAITING)
    error = models.TextField(blank=True)
    #: When a task was last sent for it, or when it started.
    touched_at = models.DateTimeField(null=True)
    #: How often its destination has certainly not taken it, and when it may be tried again.
    refusals = models.PositiveSmallIntegerField(db_default=0, default=0)
    not_before = models.DateTimeField(null=True)
    #: It may have gone out after the backup that it was restored from. Only the operator can free it.
    held = models.BooleanField(db_default=False, default=False)
    released_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [
            models.UniqueConstraint(fields=["occurrence", "channel", "topic"], name="one_delivery_each"),
            models.CheckConstraint(
                condition=Q(occurrence=None) ^ Q(firing=None), name="one_cause_per_delivery"
            ),
        ]
        indexes = [
            models.Index(
                fields=["status"], condition=Q(status__in=["waiting", "started"]), name="open_deliveries"
            )
        ]

    @property
    def sender(self) -> Schedule | Alert:
        cause = self._cause
        return cause.alert if isinstance(cause, Firing) else cause.schedule

    @property
    def due_at(self) -> datetime:
        return self._cause.due_at

    @property
    def _cause(self) -> Occurrence | Firing:
        cause = self.occurrence or self.firing
        assert cause
        return cause


def kind_of(sender: Schedule | Alert) -> str:
    """As messages and the audit log call it."""
    return "alert" if isinstance(sender, Alert) else "schedule"
