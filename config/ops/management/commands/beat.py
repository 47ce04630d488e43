from typing import Any

from config.celery import app
from config.ops.management.base import OpsCommand, long_running


class Command(OpsCommand):
    help = "Send the tick that recovers lost work and starts schedules. Any number may run."

    def handle(self, *args: Any, **options: Any) -> None:
        with long_running():
            app.start(["--quiet", "beat"])
