"""Each has a lane of its own, so no turn and no tick waits behind it."""

from celery import shared_task

from agents.insights import upkeep
from agents.insights.trying import replaying, trials
from agents.runs.durability import queue
from agents.runs.durability.heartbeat import heartbeat
from agents.tasks import left_to_the_sweeper
from workspace.runtime import cache

#: Under two ticks, so that every second one starts a round.
EVERY_MS = 1500


def tick() -> None:
    if cache.attempt(lambda redis: redis.set(cache.key("insights", "due"), "", nx=True, px=EVERY_MS)):
        queue.publish(observe.s())


@shared_task(name="descant.observe")
def observe() -> None:
    with left_to_the_sweeper():
        if replaying.has_work():
            trials.wake_a_worker()
        with cache.alone("observe", seconds=2 * upkeep.ROUND_SECONDS) as alone:
            if alone and not heartbeat.draining:
                upkeep.catch_up()


@shared_task(name=trials.TASK)
def advance_trials() -> None:
    with left_to_the_sweeper(), cache.alone("trials", seconds=3 * replaying.ROUND_SECONDS) as alone:
        if alone:
            replaying.advance_all()
