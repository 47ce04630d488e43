from celery import shared_task

from agents.runs import cache
from agents.tasks import left_to_the_sweeper
from config.ops import tenant_data


@shared_task(name="descant.expire")
def expire() -> None:
    with left_to_the_sweeper(), cache.alone("expire", seconds=300) as alone:
        if alone:
            tenant_data.expire()
