"""The scheduler's Celery tasks. Their arguments are ids."""

from celery import shared_task

from agents.runs.durability.heartbeat import heartbeat
from agents.tasks import left_to_the_sweeper
from scheduler import claiming, delivering, settling
from scheduler.alerts import claiming as alerts


def tick() -> None:
    claiming.claim_due()
    settling.settle()
    delivering.sweep()
    alerts.send_for_due()


@shared_task(name=alerts.TASK)
def check_alerts() -> None:
    with left_to_the_sweeper():
        alerts.check_due()


@shared_task(name="descant.deliver")
def deliver(delivery_id: int) -> None:
    with left_to_the_sweeper():
        if not heartbeat.draining:
            delivering.deliver(delivery_id)
