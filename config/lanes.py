"""Celery's pool of threads, split into lanes, so that no kind of task waits behind another kind.

A worker takes each message from Redis as it comes, and the task waits, if it must, in its lane. Admission
bounds how many there can be. If the worker dies with them, the sweeper sends them again.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery.concurrency.base import BasePool, apply_target
from django.conf import settings

from agents.tasks import take_a_waiting_step
from workspace.db.backend.giving_way import give_way
from workspace.runtime.shares import Shares

logger = logging.getLogger(__name__)

STEPS = ("descant.brain", "descant.clone")
TILES, TILE_THREADS = "descant.read_tile", 128
#: For upkeep. A task that is not named has a lane of `FEW` threads. A thread starts only when it is first needed.
THREADS = {"descant.deliver": 20, "descant.notify": 8, "descant.prediction": 16}
FEW = 4
#: For this long after a lane was full, other workers' may be too.
LATELY_SECONDS = 30

Job = Callable[[], object]


class Lane:
    def __init__(
        self,
        name: str,
        threads: int,
        *,
        keeps_room: bool = False,
        help_out: Callable[[], bool] | None = None,
    ) -> None:
        """`help_out` does a job that waits in another worker, and returns False if there is none."""
        self._executor = ThreadPoolExecutor(threads, name)
        self._shares = Shares[Job](threads, keeps_room=keeps_room)
        self._lock = threading.Lock()
        self._is_open = True
        self._help_out, self._helps_until = help_out, 0.0

    def add(self, job: Job, tenant: Hashable, rank: tuple[float, ...]) -> None:
        with self._lock:
            self._shares.add(tenant, job, rank)
            self._start_what_fits()
            if self._shares.has_waiting:
                self._helps_until = time.monotonic() + LATELY_SECONDS

    def close(self) -> None:
        with self._lock:
            self._is_open = False

    def join(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def _start_what_fits(self) -> None:
        while self._is_open and (taken := self._shares.take()):
            try:
                self._executor.submit(self._run, *taken)
            except RuntimeError as error:  # The job is queued all the same, for the next free thread.
                logger.warning("The system allows no more threads (%s). Lower DESCANT_WORKER_RUNS.", error)

    def _has_time_to_help(self) -> bool:
        return time.monotonic() < self._helps_until and not self._shares.has_waiting

    def _run(self, tenant: Hashable, job: Job) -> None:
        try:
            job()
            while self._help_out and self._has_time_to_help() and self._help_out():
                pass
        finally:
            with self._lock:
                self._shares.give_back(tenant)
                self._start_what_fits()


class LanePool(BasePool):
    body_can_be_buffer = True
    signal_safe = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._lanes = dict.fromkeys(STEPS, Lane("descant.step", self.limit, help_out=take_a_waiting_step))
        self._lanes[TILES] = Lane(TILES, TILE_THREADS, keeps_room=True)
        self._threads = THREADS | {"descant.check_alerts": settings.DESCANT_ALERTS_AT_ONCE + FEW}

    def on_apply(
        self, target: Any, args: Any, kwargs: Any, callback: Any, accept_callback: Any, **_: Any
    ) -> None:
        task, _id, request, *_body = args
        if task not in self._lanes:
            self._lanes[task] = Lane(task, self._threads.get(task, FEW))

        def job() -> None:
            # Scheduled runs are few, and are due now.
            give_way(task in (*STEPS, TILES) and not request.get("scheduled"))
            apply_target(target, args, kwargs, callback, accept_callback)

        rank = request["delivery_info"]["priority"] or 0, request.get("asked_at") or 0
        self._lanes[task].add(job, request.get("tenant"), rank)

    def on_stop(self) -> None:
        for lane in self._lanes.values():
            lane.close()
        for lane in self._lanes.values():
            lane.join()
