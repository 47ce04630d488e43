import os
import socket
from typing import Any

from django.conf import settings

from agents.runs.gateway import gateway
from config.celery import app
from config.ops.management.base import OpsCommand, demo_stores, long_running


class Command(OpsCommand):
    help = "Run brains, clones and the sweeper."

    def handle(self, *args: Any, **options: Any) -> None:
        with long_running(*demo_stores()):
            gateway().warm([settings.DESCANT_BRAIN_MODEL, settings.DESCANT_CLONE_MODEL])
            name = f"descant-{os.getpid()}@{socket.gethostname()}"
            app.start(["--quiet", "worker", "--hostname", name, "--without-gossip", "--without-mingle"])
