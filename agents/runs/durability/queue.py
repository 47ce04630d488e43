"""Sends steps to workers. A message is only a hint: if it is lost, the sweeper sends another."""

import logging
from collections.abc import Sequence

from celery import chord, current_app
from celery.canvas import Signature
from django.conf import settings
from kombu.exceptions import KombuError
from redis import RedisError

from agents.harness.events import EventType
from agents.models import Run, Step
from agents.runs.durability.changes import changing
from workspace.common.urls import host_of

logger = logging.getLogger(__name__)


def send(step: Step) -> bool:
    """Whether Redis took the message."""
    return publish(_task_for(step), ignore_result=True)


def send_or_explain(step: Step) -> None:
    if send(step):
        return
    with changing(step.run.conversation_id) as change:
        if Run.objects.filter(pk=step.run_id, status=Run.Status.QUEUED).exists():
            message = f"{redis_is_down()}. The message is saved, and will run when it returns."
            change.emit(step.run, EventType.BACKPRESSURE, {"reason": "redis_unreachable", "message": message})


def fan_out(clones: Sequence[Step], brain: Step) -> bool:
    return publish(chord([_task_for(clone) for clone in clones], _task_for(brain)))


def redis_is_down() -> str:
    return f"Redis at {host_of(settings.REDIS_URL)} is unreachable"


def _task_for(step: Step) -> Signature:
    return current_app.signature(f"descant.{step.kind}", args=(step.id,), immutable=True)


def publish(work: Signature, **options: bool) -> bool:
    try:
        work.apply_async(**options)
    except (
        KombuError,
        RedisError,
        OSError,
        RuntimeError,
    ) as error:  # The last is the result backend giving up.
        logger.warning(
            "%s (%s). The work is saved, and will run when it returns.", redis_is_down(), type(error).__name__
        )
        return False
    return True
