import os
import socket
import warnings
from typing import Any

from celery.exceptions import SecurityWarning

from agents.runs.warming import warm
from config.celery import app
from config.ops.management.base import OpsCommand, demo_stores, long_running
from config.ops.tracing import start_tracing


class Command(OpsCommand):
    help = "Run brains, clones and the sweeper."

    def handle(self, *args: Any, **options: Any) -> None:
        with long_running(*demo_stores()):
            start_tracing()
            warm()
            warnings.simplefilter("ignore", SecurityWarning)  # About root and pickle, which we don't accept.
            name = f"descant-{os.getpid()}@{socket.gethostname()}"
            app.start(["--quiet", "worker", "--hostname", name, "--without-gossip", "--without-mingle"])
