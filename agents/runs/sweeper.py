"""The sweeper: sends again whatever lost its message, its chord callback or its worker."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext_noop

from agents.harness.events import EventType
from agents.models import Conversation, Event, Run, Step
from agents.runs import admission
from agents.runs.durability import queue, refusals, workers
from agents.runs.durability.changes import changing
from agents.runs.durability.leases import claimable, lease_time
from agents.runs.waiting import abandonment, notices, pausing, predictions
from workspace.db.statements import brief_transaction

#: How long a message may take to be picked up before another is sent. A spare one finds nothing to claim.
RESEND_AFTER = timedelta(seconds=3)
#: While every thread is taken, a message has more likely been waiting for one than been lost.
RESEND_WHEN_FULL_AFTER = timedelta(seconds=15)
#: Each new try may cost a model call.
PAUSE_AFTER_A_REFUSAL_SECONDS = 5
BATCH = 500
WORKERS_BUSY = gettext_noop("It is busy just now. This answer will go on as soon as there is room.")


def sweep() -> None:
    _resend()
    pausing.sweep()
    notices.sweep()
    predictions.sweep()
    abandonment.sweep()
    admission.sweep()


def _resend() -> None:
    lost = Step.objects.filter(claimable(lease_time()), sent_at__lt=Now() - RESEND_AFTER)
    if not lost.exists() or refusals.any_within(PAUSE_AFTER_A_REFUSAL_SECONDS):
        return
    at_work = Step.objects.filter(status=Step.Status.RUNNING, seen_at__gte=Now() - lease_time())
    if 0 < workers.capacity().threads <= at_work.count():
        _tell_of_the_wait(Run.objects.filter(pk__in=lost.values("run")).exclude(pk__in=at_work.values("run")))
        lost = lost.filter(Q(attempts__gt=0) | Q(sent_at__lt=Now() - RESEND_WHEN_FULL_AFTER))
    with brief_transaction():  # Of several sweepers, only one sends.
        unlocked = lost.select_for_update(skip_locked=True, no_key=True, of=["self"]).select_related("run")
        needed = unlocked.only(
            "kind", "attempts", "run__tenant", "run__kind", "run__state", "run__created_at"
        )
        steps = list(needed.order_by("-attempts", "sent_at")[:BATCH])
        Step.objects.filter(pk__in=[step.pk for step in steps]).update(sent_at=Now())
    for step in steps:
        if not queue.send(step):
            return


def _tell_of_the_wait(stalled: QuerySet[Run]) -> None:
    """Once for each wait. One that was last told its number in the queue has not been told of this."""
    told = Event.objects.filter(
        conversation=OuterRef("conversation"),
        seq=OuterRef("conversation__last_seq"),
        type=EventType.BACKPRESSURE,
        data__contains="workers_busy",
    )
    untold = stalled.exclude(kind__in=Run.SCHEDULED_KINDS).exclude(Exists(told))
    for run in untold.only("conversation")[: admission.ANNOUNCED_AT_A_TIME]:
        with suppress(Conversation.DoesNotExist), changing(run.conversation_id) as change:
            if untold.filter(pk=run.pk).exists():
                change.emit(run, EventType.BACKPRESSURE, {"reason": "workers_busy", "message": WORKERS_BUSY})
