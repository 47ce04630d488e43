from typing import Any

from config.ops.management.base import OpsCommand
from config.ops.processes.beat import run_beat


class Command(OpsCommand):
    help = "Send the tick that recovers lost work and starts schedules. Any number may run."

    def handle(self, *args: Any, **options: Any) -> None:
        run_beat()
