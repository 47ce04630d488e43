"""The sweeper: sends again whatever lost its message, its chord callback or its worker."""

from datetime import timedelta

from django.db.models.functions import Now

from agents.models import Step
from agents.runs import admission
from agents.runs.durability import queue
from agents.runs.durability.leases import claimable, lease_time
from agents.runs.waiting import abandonment, notices, pausing, predictions

#: How long a message may take to be picked up before another is sent. A spare one finds nothing to claim.
RESEND_AFTER = timedelta(seconds=3)
BATCH = 500


def sweep() -> None:
    _resend()
    pausing.sweep()
    notices.sweep()
    predictions.sweep()
    abandonment.sweep()
    admission.sweep()


def _resend() -> None:
    lost = Step.objects.filter(claimable(lease_time()), sent_at__lt=Now() - RESEND_AFTER)
    for step in lost.only("kind").order_by("sent_at")[:BATCH]:
        # Conditional, so that of several sweepers only one sends.
        if lost.filter(pk=step.pk).update(sent_at=Now()) and not queue.send(step):
            return
