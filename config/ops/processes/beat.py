"""Beat only sends tasks by name, so it starts without Django's apps, in a third of the memory."""

import logging.config

from celery import Celery
from django.conf import settings

from config import addresses
from config.celery import configuration
from config.ops.processes.embedded import attached
from config.ops.processes.supervisor import exit_with_supervisor


def run_beat() -> None:
    exit_with_supervisor()
    with attached(settings.DESCANT_HOME, *([] if settings.REDIS_URL else ["redis"])) as urls:
        if urls:
            addresses.use_redis(urls["redis"])
        logging.config.dictConfig(settings.LOGGING)
        # Celery's fix-up for Django would load the apps, and its `imports` every task.
        app = Celery("descant", fixups=[])
        app.add_defaults(configuration() | {"imports": []})
        app.Beat(quiet=True, redirect_stdouts=False).run()
