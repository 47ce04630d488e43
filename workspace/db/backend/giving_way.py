"""Keeps hundreds of steps from queueing for a connection in front of a heartbeat or a tick.

The pool serves its queue in order. So only a few steps may stand in it, and the rest wait in a line outside.
"""

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

#: As many as one turn's clones, which so never wait outside.
IN_THE_POOLS_QUEUE = 8


class _Thread(threading.local):
    gives_way = False


class _Line:
    """A semaphore would let a thread that has just left push in again, and so starve the others."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._room = IN_THE_POOLS_QUEUE
        self._waiting: deque[threading.Lock] = deque()

    def enter(self) -> None:
        with self._lock:
            if self._room:
                self._room -= 1
                return
            self._waiting.append(called := threading.Lock())
            called.acquire()
        called.acquire()

    def leave(self) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().release()
            else:
                self._room += 1


_thread, _line = _Thread(), _Line()


def give_way(gives_way: bool = True) -> None:
    """Whether, from now on, this thread lets the others go first."""
    _thread.gives_way = gives_way


def in_turn(take: Callable[[], T]) -> T:
    if not _thread.gives_way:
        return take()
    _line.enter()
    try:
        return take()
    finally:
        _line.leave()
