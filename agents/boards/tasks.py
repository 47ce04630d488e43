from celery import shared_task

from agents.boards import readings
from agents.tasks import left_to_the_sweeper


@shared_task(name=readings.TASK)
def read_tile(reading_id: int) -> None:
    with left_to_the_sweeper():
        readings.work_out(reading_id)
