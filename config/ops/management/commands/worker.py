import os
import resource
import socket
import warnings
from typing import Any

from celery.exceptions import SecurityWarning
from django.conf import settings

from config.celery import app
from config.ops.management.base import OpsCommand, long_running
from config.ops.processes.services import demo_stores
from config.ops.processes.tracing import start_tracing
from config.ops.processes.warm_up import warm


def _allow_open_files() -> None:
    """Each step may have a model's stream open, and some systems start a process with only 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 1024 + 2 * settings.DESCANT_WORKER_THREADS
    if soft != resource.RLIM_INFINITY and soft < wanted:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


class Command(OpsCommand):
    help = "Run brains, clones and the sweeper."

    def handle(self, *args: Any, **options: Any) -> None:
        with long_running(*demo_stores()):
            _allow_open_files()
            start_tracing()
            warm()
            warnings.simplefilter("ignore", SecurityWarning)  # About root and pickle, which we don't accept.
            name = f"descant-{os.getpid()}@{socket.gethostname()}"
            # Not through Celery's command line, whose imports take 8 MB.
            worker = app.Worker(hostname=name, quiet=True, without_gossip=True, without_mingle=True)
            worker.start()
            raise SystemExit(worker.exitcode)
