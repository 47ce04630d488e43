"""Processes that read uploads, so that web keeps its memory and its time for everybody else.

They start when there is something to read and end when idle. A tenant uses one at a time.
"""

import os
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar, cast

from django.utils.translation import gettext_noop

from workspace.common.errors import Problem

T = TypeVar("T")

PROCESSES = 2
IDLE_SECONDS = 30
CPU_SECONDS = 60
#: Files that are being read or waiting to be. Each is held in web's memory meanwhile.
PER_TENANT, IN_ALL = 16, 48

_changed = threading.Condition()
_present: Counter[int] = Counter()
_reading: set[int] = set()
_pool: Any = None
_pool_lock = threading.Lock()


def run(tenant_id: int, read: Callable[..., T], *arguments: Any) -> T:
    """`read` must be importable without Django's settings, and should return little."""
    import loky  # Most web processes never need it.

    with _turn_of(tenant_id):
        try:
            return _submit(read, *arguments).result()
        except loky.BrokenProcessPool:
            message = gettext_noop("Reading the file was interrupted. Send it again.")
            raise Problem(message, code="interrupted", status=503) from None


def _submit(read: Callable[..., T], *arguments: Any) -> Future[T]:
    """Loky's reusable executor belongs to a thread, and each request has a new thread. So the pool is kept here."""
    import loky

    global _pool
    with _pool_lock:
        if _pool:
            with suppress(loky.BrokenProcessPool):  # A reader was killed, and the pool with it.
                return cast(Future[T], _pool.submit(_within_time, read, *arguments))
        _pool = loky.ProcessPoolExecutor(PROCESSES, timeout=IDLE_SECONDS, initializer=os.nice, initargs=(5,))
        return cast(Future[T], _pool.submit(_within_time, read, *arguments))


@contextmanager
def _turn_of(tenant_id: int) -> Iterator[None]:
    with _changed:
        if _present[tenant_id] >= PER_TENANT or _present.total() >= IN_ALL:
            message = gettext_noop("Too many files are being read. Send this one again shortly.")
            raise Problem(message, code="busy", status=429)
        _present[tenant_id] += 1
        _changed.wait_for(lambda: tenant_id not in _reading)
        _reading.add(tenant_id)
    try:
        yield
    finally:
        with _changed:
            _reading.remove(tenant_id)
            _present[tenant_id] -= 1
            _changed.notify_all()


def _within_time(read: Callable[..., T], *arguments: Any) -> T:
    def give_up(*_: object) -> NoReturn:
        raise Problem(f"Reading the file took over {CPU_SECONDS} s. Split it.", code="too_large", status=413)

    # Processor time, so that a busy machine doesn't turn a good file away.
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        return read(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
