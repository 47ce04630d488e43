import uuid
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext_noop

from workspace.common.text import shorten, words_of
from workspace.db import at_most_once
from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Member
from workspace.tenants.rights import stamp_field

#: Of our own tools whose names a customer couldn't read. An integration's tool has a title in its schema.
_TITLES = {
    "run_code": gettext_noop("Install packages and run code"),
    "save_schedule": gettext_noop("Save a schedule"),
    "cancel_schedule": gettext_noop("Cancel a schedule or an alert"),
    "set_alert": gettext_noop("Set an alert"),
    "save_skill": gettext_noop("Save a skill"),
    "write_file": gettext_noop("Write a shared note"),
    "edit_file": gettext_noop("Change a shared note"),
    "delete_file": gettext_noop("Delete a shared note"),
    "email.send": gettext_noop("Send an email"),
    "sms.send": gettext_noop("Send a text message"),
    "slack.post": gettext_noop("Post to Slack"),
    "media.image": gettext_noop("Make an image"),
    "media.edit": gettext_noop("Change an image"),
    "media.video": gettext_noop("Make a video"),
}


class Approval(models.Model):
    """An action that waits for a person, and then the journal of its one attempt."""

    class Risk(models.TextChoices):
        #: Approve, edit or reject.
        MEDIUM = "medium"
        #: Approve or reject.
        HIGH = "high"

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        EXPIRED = "expired"
        #: Its run ended before it was carried out.
        WITHDRAWN = "withdrawn"

    Outcome = at_most_once.Outcome

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.CASCADE, related_name="approvals", verbose_name="requested by")
    conversation_id = models.UUIDField()
    run_id = models.UUIDField()
    call_id = models.TextField()
    #: Of its run, whose rows its arguments may hold.
    rights = stamp_field()

    tool = models.CharField(max_length=255)
    risk = models.CharField(max_length=8, choices=Risk)
    #: What the arguments alone don't make plain, written by code.
    summary = models.TextField(blank=True)
    schema = OrderedJSONField()
    proposed = OrderedJSONField()
    #: What runs: the proposal, or a person's edit of it.
    arguments = OrderedJSONField()
    #: It affects the whole tenant, so its requester can reject it, but only an admin can approve it.
    needs_admin = models.BooleanField(default=False)
    #: How things stood when it was proposed: the `reply` of a read tool, and the `arguments` that it was given.
    current = OrderedJSONField(null=True)
    #: Its run has ended so that the conversation could go on. Once it is decided, a new run takes it over.
    set_aside = models.BooleanField(db_default=False, default=False)

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    created_at = models.DateTimeField("requested at", db_default=Now())
    expires_at = models.DateTimeField()
    decided_by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)
    #: Its conversation has been told of the decision.
    announced = models.BooleanField(default=False)

    #: It may have been carried out after the backup that it was restored from. Only the operator can free it.
    held = models.BooleanField(db_default=False, default=False)
    outcome = models.CharField(max_length=8, choices=Outcome, blank=True)
    started_at = models.DateTimeField(null=True)
    reply = models.TextField(blank=True)
    #: For the user, where it was done only in part.
    caveat = models.TextField(blank=True, db_default="", default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "call_id"], name="one_approval_per_call")]
        indexes = [
            models.Index(fields=["expires_at"], condition=Q(status="pending"), name="pending_approvals"),
            models.Index(fields=["status"], condition=Q(announced=False), name="unannounced_approvals"),
            models.Index(fields=["started_at"], condition=Q(outcome="started"), name="actions_under_way"),
        ]

    def __str__(self) -> str:
        return self.tool

    @property
    def title(self) -> str:
        given = self.schema.get("title")
        # Frameworks give titles such as `move_jobArguments`, which say no more than the name.
        if self.tool not in _TITLES and isinstance(given, str) and " " in given:
            return shorten(" ".join(given.split()), 100)
        return _TITLES.get(self.tool) or " ".join(words_of(self.tool.rpartition(".")[2])).capitalize()

    @property
    def deadline_in_words(self) -> str:
        zone = self.member.tenant.timezone
        until = self.expires_at.astimezone(ZoneInfo(zone))
        return f"{until.day} {until:%B %Y, %H:%M} ({zone})"

    @property
    def edited(self) -> bool:
        return bool(self.arguments != self.proposed)

    @property
    def shown_current(self) -> object:
        """None if an edit has made it about something else."""
        if self.current and self.current["arguments"].items() <= self.arguments.items():
            return self.current["reply"]
        return None

    @property
    def shown_outcome(self) -> str:
        return self.Outcome.UNKNOWN.value if self.held else self.outcome

    @property
    def decisions(self) -> list[str]:
        return ["approve", "edit", "reject"] if self.risk == self.Risk.MEDIUM else ["approve", "reject"]


class Notice(models.Model):
    """An email to somebody who may decide. It is deleted if it is no longer needed when it falls due."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="notices")
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    due_at = models.DateTimeField()
    refusals = models.PositiveSmallIntegerField(default=0)
    outcome = models.CharField(max_length=8, choices=at_most_once.Outcome, blank=True)
    started_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=Q(outcome=""), name="unsent_notices")]


class Restore(models.Model):
    """A backup was loaded. Work that was asked for before then may have gone further than the backup knows."""

    at = models.DateTimeField()
