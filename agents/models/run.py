import uuid
from typing import Any

from django.db import models
from django.db.models import Case, Q, Value, When

from agents.models import states
from agents.models.conversation import Conversation
from agents.models.states import RULES, State
from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Member, Tenant
from workspace.tenants.rights import stamp_field


class Run(models.Model):
    """One turn: a member's message and everything done to answer it."""

    class Kind(models.TextChoices):
        CHAT = "chat"
        #: A schedule asked, and nobody is watching.
        SCHEDULED = "scheduled"
        #: It only repeats a scheduled run's answer in the conversation that made the schedule.
        RELAY = "relay"
        #: It carries out, or reports, the decision on an approval that was set aside.
        DECISION = "decision"
        #: An exam asked. No other engine takes over from its own, and it is not remembered.
        EXAM = "exam"
        #: Nobody asked anything: its clones each describe a table for the wiki.
        DESCRIPTION = "description"

    #: These have a smaller share of the workers, and more time.
    SCHEDULED_KINDS = (Kind.SCHEDULED, Kind.RELAY)
    Status = states.Status

    class Engine(models.TextChoices):
        BRAIN = "brain"
        FIXED = "fixed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs")
    member = models.ForeignKey(Member, models.CASCADE, related_name="runs")
    tenant = models.ForeignKey(Tenant, models.CASCADE, db_index=False, related_name="runs")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.CHAT)
    question = models.TextField()
    #: What its member was looking at, as their client said.
    context = OrderedJSONField(null=True)
    engine = models.CharField(max_length=8, choices=Engine, default=Engine.BRAIN)
    #: Why its first engine failed, for the operator. If it has an answer all the same, the fixed engine took over.
    brain_error = OrderedJSONField(null=True)
    #: Its member's, as they were when it last took a step.
    rights = stamp_field()
    #: Its events up to this `seq` were made under wider rights than that, and are no longer shown.
    withheld_until = models.PositiveIntegerField(default=0)
    may_use_verified = models.BooleanField(default=True)
    #: For a relay: the run whose answer it repeats.
    relays = models.UUIDField(null=True)
    idempotency_key = models.CharField(max_length=255, blank=True)
    state = models.CharField(max_length=16, choices=State, default=State.BEHIND)
    status = models.GeneratedField(
        expression=Case(*(When(state=state, then=Value(rule.status)) for state, rule in RULES.items())),
        output_field=models.CharField(max_length=24, choices=Status),
        choices=Status,
        db_persist=True,
    )
    #: When it last got a place.
    placed_at = models.DateTimeField(null=True)
    #: While it waits for a place: its number in the queue, as its client was last told.
    position = models.PositiveIntegerField(default=0)
    #: When a client last listened to it. Null if none has, or none since it waited for a person.
    watched_at = models.DateTimeField(null=True)
    paused_at = models.DateTimeField(null=True)
    #: Its approvals expire by this time, if that comes before their own.
    approve_by = models.DateTimeField(null=True)
    #: How often it has been given more time.
    continuations = models.PositiveSmallIntegerField(default=0)
    #: How often its answer has been sent back for repair.
    repairs = models.PositiveSmallIntegerField(default=0)
    #: The data of its `finalize` event, or of its `error` event.
    answer = OrderedJSONField(null=True)
    error = OrderedJSONField(null=True)
    created_at = models.DateTimeField()
    deadline = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "placed_at"], name="runs_by_tenant"),
            models.Index(fields=["finished_at"], name="runs_by_end"),
            models.Index(
                fields=["tenant"], condition=Q(state__in=states.HOLDING_A_PLACE), name="placed_runs"
            ),
            models.Index(
                fields=["tenant"], condition=Q(state__in=states.WANTING_A_PLACE), name="waiting_runs"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(state__in=states.ACTIVE), name="one_active_run"
            ),
            models.UniqueConstraint(
                fields=["conversation", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_run_per_idempotency_key",
            ),
        ]

    def __str__(self) -> str:
        return self.question[:80]

    @property
    def is_scheduled(self) -> bool:
        return self.kind in self.SCHEDULED_KINDS

    def move_to(self, state: State, **changes: Any) -> None:
        """Saves the state with the other changes. The row's own state decides, since this copy may be old."""
        allowed_from = [earlier for earlier, rule in RULES.items() if state in rule.may_become]
        if not Run.objects.filter(pk=self.pk, state__in=allowed_from).update(state=state, **changes):
            raise states.WrongState(f"Run {self.pk} can become {state} only from {', '.join(allowed_from)}.")
        vars(self).update(state=state, status=RULES[state].status, **changes)


class Rating(models.Model):
    """What a member thought of an answer. Giving one shows that question and answer to the tenant's admins."""

    class Score(models.TextChoices):
        UP = "up", "Good"
        DOWN = "down", "Bad"

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="rating")
    member = models.ForeignKey(Member, models.CASCADE, related_name="ratings")
    score = models.CharField(max_length=4, choices=Score)
    comment = models.TextField(blank=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.run.question[:80]


class Forgotten(models.Model):
    """The conversation's transcript holds something that its member has had forgotten. See `runs.forgetting`."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="forgotten")
    #: The turn that said it. None if the conversation was only told of it.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="forgotten")

    class Meta:
        verbose_name = "forgotten turn"

    def __str__(self) -> str:
        return str(self.run_id or self.conversation_id)


class Step(models.Model):
    """The work of one task: the brain until it delegates or answers, or one clone."""

    class Kind(models.TextChoices):
        BRAIN = "brain"
        CLONE = "clone"

    class Status(models.TextChoices):
        #: A brain for its clones, or a clone for a free place.
        WAITING = "waiting"
        READY = "ready"
        RUNNING = "running"
        DONE = "done"
        #: Its run ended first.
        DROPPED = "dropped"

    UNFINISHED = (Status.WAITING, Status.READY, Status.RUNNING)

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    kind = models.CharField(max_length=8, choices=Kind)
    status = models.CharField(max_length=8, choices=Status)
    #: For a clone: the brain step that reads its report, what it was asked, and that report.
    reports_to = models.ForeignKey("self", models.CASCADE, null=True, related_name="clones")
    task = OrderedJSONField(null=True)
    report = OrderedJSONField(null=True)

    #: The lease: who holds it, and when they last showed signs of life.
    owner = models.UUIDField(null=True)
    seen_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    #: How many of those PostgreSQL ended by refusing writes. They don't count against the step.
    excused = models.PositiveSmallIntegerField(default=0, db_default=0)
    #: Its time ran out while its thread was stuck, so the next holder only winds it up.
    overdue = models.BooleanField(default=False)
    #: When a task was last sent for it.
    sent_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["status"], condition=Q(status__in=["ready", "running"]), name="live_steps")
        ]

    @property
    def counted_attempts(self) -> int:
        return self.attempts - self.excused
