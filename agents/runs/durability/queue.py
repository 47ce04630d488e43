"""Sends steps to workers. A message is only a hint: if it is lost, the sweeper sends another."""

import logging
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import partial

from celery import chord, current_app
from celery.canvas import Signature
from django.conf import settings
from kombu.exceptions import KombuError
from redis import RedisError

from agents.harness.events import EventType
from agents.models import Run, Step
from agents.models.states import State
from agents.runs.durability.changes import Change, changing
from workspace.common.urls import host_of

logger = logging.getLogger(__name__)

#: `agents.tasks` defines these tasks. They are sent by name, because that module imports this one.
BRAIN_TASK, CLONE_TASK = "descant.brain", "descant.clone"


class Priority(IntEnum):
    """Kombu's steps for Redis. The lowest goes first, there and in a worker's lane. Upkeep has 0."""

    INTERRUPTED = 0
    BEGUN = 3
    NEW = 6


def enqueue(change: Change, steps: Iterable[Step]) -> None:
    """Sends the steps once the change has committed, so that no worker looks for a row that isn't there yet."""
    change.after_commit += [partial(_send_or_explain, step) for step in steps]


def enqueue_chord(change: Change, clones: Sequence[Step], brain: Step) -> None:
    """As `enqueue`. Celery sends the brain's step when the last of the clones' tasks has ended."""
    change.after_commit.append(partial(publish, chord(list(map(_task_for, clones)), _task_for(brain))))


def send(step: Step) -> bool:
    """Whether Redis took the message."""
    return publish(_task_for(step), ignore_result=True)


def publish(work: Signature, **options: bool) -> bool:
    try:
        work.apply_async(**options)
    # Celery's result backend gives up with a RuntimeError.
    except (KombuError, RedisError, OSError, RuntimeError) as error:
        logger.warning(
            "%s (%s). The work is saved, and will run when it returns.",
            _redis_is_down(),
            type(error).__name__,
        )
        return False
    return True


def _send_or_explain(step: Step) -> None:
    if send(step):
        return
    with changing(step.run.conversation_id) as change:
        if Run.objects.filter(pk=step.run_id, status=Run.Status.QUEUED).exists():
            message = f"{_redis_is_down()}. The message is saved, and will run when it returns."
            change.emit(step.run, EventType.BACKPRESSURE, {"reason": "redis_unreachable", "message": message})


def _redis_is_down() -> str:
    return f"Redis at {host_of(settings.REDIS_URL)} is unreachable"


def _task_for(step: Step) -> Signature:
    name = CLONE_TASK if step.kind == Step.Kind.CLONE else BRAIN_TASK
    # A worker shares its threads among tenants, and finishes each one's oldest turn first.
    run = step.run
    headers = {"tenant": run.tenant_id, "asked_at": run.created_at.timestamp(), "scheduled": run.is_scheduled}
    priority = _priority_of(step).value
    return current_app.signature(name, args=(step.id,), immutable=True, priority=priority, headers=headers)


def _priority_of(step: Step) -> Priority:
    if step.attempts:
        return Priority.INTERRUPTED
    return Priority.NEW if step.run.state == State.ADMITTED and not step.run.is_scheduled else Priority.BEGUN
