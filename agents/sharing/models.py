import uuid

from django.db import models
from django.db.models.functions import Now

from agents.models import Conversation, Run
from workspace.tenants.models import Member


class Share(models.Model):
    """It grants nothing by itself: who may read it is decided at each request. Revoking it deletes it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.CASCADE, related_name="shares", verbose_name="author")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="shares")
    #: Without one, it holds every answer that had been given when it was made.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="shares")
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return "An answer" if self.run_id else "A conversation"

    @property
    def runs(self) -> models.QuerySet[Run]:
        """Oldest first."""
        runs = answered_in(self.conversation_id)
        return runs.filter(pk=self.run_id) if self.run_id else runs.filter(finished_at__lte=self.created_at)


def answered_in(conversation_id: uuid.UUID) -> models.QuerySet[Run]:
    runs = Run.objects.filter(conversation=conversation_id, status=Run.Status.DONE, answer__isnull=False)
    return runs.order_by("created_at", "pk")
