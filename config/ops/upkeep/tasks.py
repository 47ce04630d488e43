from celery import shared_task

import agents.insights.tasks  # noqa: F401  Registers them.
from agents.tasks import left_to_the_sweeper
from config.ops.upkeep import tenant_data
from workspace.runtime import cache


@shared_task(name="descant.expire")
def expire() -> None:
    with left_to_the_sweeper(), cache.alone("expire", seconds=300) as alone:
        if alone:
            tenant_data.expire()
