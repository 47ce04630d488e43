import os
import socket
import warnings
from typing import Any

from celery.exceptions import SecurityWarning

from config.celery import app
from config.ops.management.base import OpsCommand, long_running
from config.ops.processes.services import demo_stores
from config.ops.processes.tracing import start_tracing
from config.ops.processes.warm_up import warm


class Command(OpsCommand):
    help = "Run brains, clones and the sweeper."

    def handle(self, *args: Any, **options: Any) -> None:
        with long_running(*demo_stores()):
            start_tracing()
            warm()
            warnings.simplefilter("ignore", SecurityWarning)  # About root and pickle, which we don't accept.
            name = f"descant-{os.getpid()}@{socket.gethostname()}"
            app.start(["--quiet", "worker", "--hostname", name, "--without-gossip", "--without-mingle"])
