"""A Celery worker on a thread of the demo's own process, which has already imported all that it needs.

For one question, a process of its own would take longer to start than the rest of the command.
"""

import os
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from celery.signals import worker_shutting_down
from celery.worker import state
from django.conf import settings

from config.celery import app

STOP_SECONDS = 8


@contextmanager
def own_worker(env: Mapping[str, str]) -> Iterator[None]:
    """`env` is what a worker's process would have been given."""
    os.environ.update(env, CELERY_SKIP_CHECKS="1")
    for name in filter(lambda name: hasattr(settings, name), env):
        setattr(settings, name, env[name])
    name = f"descant-{os.getpid()}@{socket.gethostname()}"
    worker = app.WorkController(hostname=name, without_gossip=True, without_mingle=True)
    thread = threading.Thread(target=worker.start, daemon=True, name="descant-worker")
    thread.start()
    try:
        yield
    finally:
        worker_shutting_down.send(sender=name, sig="SIGTERM", how="Warm", exitcode=0)
        state.should_stop = 0
        app.control.broadcast("ping", destination=[name])  # It looks at that flag when it next wakes.
        thread.join(STOP_SECONDS)
