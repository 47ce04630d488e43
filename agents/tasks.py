"""The Celery tasks. Their arguments are ids and they return nothing, so Redis holds no tenant's text."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from celery import Task, shared_task
from celery.signals import worker_init, worker_shutting_down
from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from agents.models import Conversation, Step
from agents.runs.durability import queue, refusals
from agents.runs.durability.changes import LeaseLost
from agents.runs.durability.heartbeat import heartbeat
from agents.runs.durability.workers import Presence
from agents.runs.engines.clone import run_clone
from agents.runs.engines.turn import run_brain
from agents.runs.waiting import notices, predictions
from agents.wiki import upkeep
from datasources.integrations.sandbox import executor as sandboxes
from workspace.artifacts import actions as artifacts
from workspace.common.errors import Problem
from workspace.runtime import cache, memory

logger = logging.getLogger(__name__)
_presence = Presence()

#: A message that was sent this recently may not have arrived yet.
ON_ITS_WAY = timedelta(seconds=0.2)


@contextmanager
def left_to_the_sweeper() -> Iterator[None]:
    try:
        yield
    except (LeaseLost, Conversation.DoesNotExist):
        pass
    except (OperationalError, InterfaceError) as error:
        what = "refuses writes" if refusals.note(error) else "is unreachable"
        logger.warning("PostgreSQL %s; the work will be tried again: %s", what, error)


@shared_task(name=queue.BRAIN_TASK)
def brain(step_id: int) -> None:
    with left_to_the_sweeper():
        run_brain(step_id)


@shared_task(name=queue.CLONE_TASK, bind=True, ignore_result=False)
def clone(task: Task, step_id: int) -> None:
    with left_to_the_sweeper():
        _run_clones(step_id, is_in_a_chord=bool(task.request.chord))


def _run_clones(step_id: int, *, is_in_a_chord: bool) -> None:
    following = run_clone(step_id)
    while following and following.kind == Step.Kind.CLONE:  # It waited for this one's place.
        following = run_clone(following.pk)
    if following and not is_in_a_chord:  # No callback will come.
        queue.send(following)


def take_a_waiting_step() -> bool:
    """Redis deals messages out to busy and idle workers alike. So an idle one looks for what a busy one holds."""
    waiting = Step.objects.filter(status=Step.Status.READY, sent_at__lt=Now() - ON_ITS_WAY, attempts=0)
    with left_to_the_sweeper():
        if not heartbeat.draining and (step := waiting.order_by("run__created_at", "pk").first()):
            if step.kind == Step.Kind.CLONE:
                _run_clones(step.pk, is_in_a_chord=False)
            else:
                run_brain(step.pk)
            return True
    return False


@shared_task(name="descant.prediction")
def prediction(prediction_id: int) -> None:
    with left_to_the_sweeper():
        predictions.follow(prediction_id)


@shared_task(name=notices.TASK)
def notify(notice_id: int) -> None:
    with left_to_the_sweeper():
        if not heartbeat.draining:
            notices.send(notice_id)


@shared_task(name="descant.tick")
def tick() -> None:
    with left_to_the_sweeper():
        for path in settings.DESCANT_EACH_TICK:
            try:
                import_string(path)()
            except (OperationalError, InterfaceError):
                raise
            except Exception:  # One job's fault must not stop the others.
                logger.exception("%s failed", path)


@worker_init.connect
def _join(**_: object) -> None:
    _presence.keep_showing()


@worker_shutting_down.connect
def _drain(**_: object) -> None:
    _presence.leave()
    heartbeat.drain()


@shared_task(name="descant.embed")
def embed() -> None:
    with left_to_the_sweeper(), cache.alone("embed", seconds=60) as alone:
        if alone:
            upkeep.embed_some()


@shared_task(name="descant.sweep_files")
def sweep_files() -> None:
    with left_to_the_sweeper(), cache.alone("sweep_files", seconds=60) as alone:
        if alone:
            artifacts.sweep()


@shared_task(name="descant.sweep_sandboxes")
def sweep_sandboxes() -> None:
    try:
        sandboxes.stop_idle()
    except Problem as problem:
        logger.warning("Could not remove idle sandboxes: %s", problem)


@shared_task(name="descant.refresh")
def refresh() -> None:
    with left_to_the_sweeper(), cache.alone("refresh", seconds=600) as alone:
        if alone:
            upkeep.refresh()
            memory.give_back()
