"""A run that waits for a prediction holds no worker. Each tick has the prediction looked at, until it ends."""

from functools import partial
from uuid import UUID

from celery import current_app
from django.db.models import QuerySet

from agents.models import Conversation, Run, Step
from agents.models.states import State
from agents.runs.durability import queue
from agents.runs.durability.changes import Change, changing
from datasources.integrations.media import following
from workspace.tenants.eras import end_era

AT_A_TIME = 200


def wait(change: Change, run: Run) -> None:
    # A brain's step has no task otherwise, so this tells it from one that waits for clones.
    Step.objects.create(
        run=run, kind=Step.Kind.BRAIN, status=Step.Status.WAITING, task="predictions", sent_at=change.now
    )


def sweep() -> None:
    following.effects.give_up_on_the_silent()
    for id in following.due().order_by("poll_at").values_list("pk", flat=True)[:AT_A_TIME]:
        look = current_app.signature("descant.prediction", args=(id,), expires=5)
        if not queue.publish(look, ignore_result=True):
            return
    for ids in _no_longer_waiting().values_list("run__conversation_id", "run_id")[:AT_A_TIME]:
        _wake(*ids)


def follow(prediction_id: int) -> None:
    if row := following.claim(prediction_id):
        wanted = Run.objects.filter(pk=row.run_id, finished_at=None).exists()
        following.advance(row, partial(changing, row.conversation_id), wanted=wanted)
        if _no_longer_waiting().filter(run=row.run_id).exists():
            _wake(row.conversation_id, row.run_id)


def _no_longer_waiting() -> QuerySet[Step]:
    steps = Step.objects.filter(run__state=State.RUNNING, kind=Step.Kind.BRAIN, status=Step.Status.WAITING)
    return steps.filter(task__isnull=False).exclude(run__in=following.running().values("run_id"))


def _wake(conversation_id: UUID, run_id: UUID) -> None:
    try:
        with changing(conversation_id) as change:
            for step in _no_longer_waiting().filter(run=run_id).select_related("run"):
                end_era(step.run.tenant_id)
                Step.objects.filter(pk=step.pk).update(status=Step.Status.READY, sent_at=change.now)
                queue.enqueue(change, [step])
    except Conversation.DoesNotExist:
        pass
