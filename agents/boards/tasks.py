from contextlib import suppress

from celery import shared_task

from agents.boards import readings
from agents.tasks import left_to_the_sweeper
from workspace.tenants.models import Member


@shared_task(name=readings.TASK)
def read_tile(reading_id: int) -> None:
    # A member who has been deleted takes their readings along.
    with left_to_the_sweeper(), suppress(Member.DoesNotExist):
        readings.work_out(reading_id)
