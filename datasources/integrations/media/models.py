from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from workspace.tenants.models import Member


class Prediction(models.Model):
    """One job at Replicate. The row is written before the request that creates it, so that is never repeated."""

    class Status(models.TextChoices):
        #: The request that creates it is under way.
        STARTED = "started"
        #: That request got no answer, so there may or may not be a job.
        UNKNOWN = "unknown"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    member = models.ForeignKey(Member, models.CASCADE, related_name="predictions")
    conversation_id = models.UUIDField()
    run_id = models.UUIDField()
    call_id = models.TextField()
    #: For its files, without an ending.
    name = models.CharField(max_length=255)
    remote_id = models.CharField(max_length=100, blank=True)
    status = models.CharField(max_length=8, choices=Status, default=Status.STARTED)
    #: Why it failed, fit for a user.
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())
    deadline = models.DateTimeField()
    #: When to ask Replicate next. Whoever asks moves it forward first.
    poll_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "call_id"], name="one_prediction_per_call")]
        indexes = [
            models.Index(fields=["poll_at"], condition=Q(status="running"), name="running_predictions"),
            models.Index(fields=["created_at"], condition=Q(status="started"), name="started_predictions"),
        ]

    @property
    def file_key(self) -> str:
        return f"prediction {self.pk}"
