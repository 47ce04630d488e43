"""Which workers are alive, so that no more runs are admitted than they can carry."""

import logging
import threading
import uuid
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models.functions import Now

from agents.models import Worker
from agents.runs.durability.leases import lease_time
from workspace.db.statements import execute

logger = logging.getLogger(__name__)

#: A killed worker leaves its row behind.
FORGOTTEN_AFTER = timedelta(hours=1)
_TABLE = Worker._meta.db_table
_CAPACITY = f"""
    SELECT count(*), coalesce(sum(places), 0), coalesce(sum(threads), 0) FROM {_TABLE} WHERE seen_at > now() - %s
"""
_SHOW = f"""
    INSERT INTO {_TABLE} (id, places, threads, seen_at) VALUES (%s, %s, %s, now())
    ON CONFLICT (id) DO UPDATE SET seen_at = now()
"""


class Capacity(NamedTuple):
    workers: int
    places: int
    threads: int


def capacity(after: str = "") -> Capacity:
    """`after` is a statement to run first, in the same round trip."""
    [row] = execute(f"{after}; {_CAPACITY}" if after else _CAPACITY, [lease_time()])
    return Capacity(*row)


class Presence:
    """This process's row."""

    def __init__(self) -> None:
        self._id = uuid.uuid4()
        self._leaving = threading.Event()

    def show(self) -> None:
        try:
            execute(_SHOW, [self._id, settings.DESCANT_WORKER_RUNS, settings.DESCANT_WORKER_THREADS])
        except DatabaseError as error:
            logger.info("Could not show that this worker is alive: %s", error)

    def keep_showing(self) -> None:
        with suppress(DatabaseError):
            Worker.objects.filter(seen_at__lt=Now() - FORGOTTEN_AFTER).delete()
        self.show()
        threading.Thread(target=self._until_leaving, daemon=True, name="descant-presence").start()

    def leave(self) -> None:
        self._leaving.set()

    def _until_leaving(self) -> None:
        while not self._leaving.wait(settings.DESCANT_LEASE_SECONDS / 5):
            self.show()
        with suppress(DatabaseError):
            Worker.objects.filter(pk=self._id).delete()
