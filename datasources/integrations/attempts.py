"""Waiting on the network, while knowing whether a request has left."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from django.conf import settings

from datasources.integrations.errors import Busy, NotSent, Unreachable
from workspace.common.errors import OutcomeUnknown
from workspace.runtime.stop import Stop, Stopped

T = TypeVar("T")

#: A service that asks for a longer pause is not waited for.
LONGEST_PAUSE_SECONDS = 10


class Attempt:
    """One try at one request. Once the caller has given up, the request can no longer leave."""

    def __init__(self, who: str, *, writes: bool = True) -> None:
        self.who = who
        self.sent = False
        self._writes = writes
        self._abandoned = False
        self._lock = threading.Lock()

    def sending(self) -> None:
        """Call just before the first byte that could take effect."""
        with self._lock:
            if self._abandoned:
                raise NotSent(f"The request to {self.who} was given up.")
            self.sent = True

    def failure(self, cause: str, otherwise: type[NotSent] = Unreachable) -> NotSent | OutcomeUnknown:
        with self._lock:
            self._abandoned = True
        if self.sent and self._writes:
            return OutcomeUnknown(
                f"The request was sent to {self.who}, but {cause}. It may or may not have taken effect."
            )
        return otherwise(f"Could not use {self.who}: {cause}.")

    def wait(self, start: Callable[[], Future[T]], stop: Stop) -> T:
        seconds = settings.DESCANT_INTEGRATION_SECONDS
        woken = threading.Event()
        try:
            with stop.interrupting(woken.set):
                future = start()
                future.add_done_callback(lambda _: woken.set())
                woken.wait(min(seconds, stop.remaining))
        except Stopped as reason:
            raise self.failure(str(reason), NotSent) from None
        if future.done():
            return future.result()
        # Not tried again: the time allowed has been used up.
        error = self.failure(stop.reason or f"no answer came within {seconds:g} seconds", NotSent)
        future.cancel()
        raise error


def retrying(work: Callable[[], T], stop: Stop) -> T:
    """Repeats only what certainly had no effect."""
    for number in range(settings.DESCANT_MCP_ATTEMPTS - 1):
        try:
            return work()
        except Unreachable as error:
            asked_for = error.seconds if isinstance(error, Busy) else 0
            if asked_for > LONGEST_PAUSE_SECONDS:
                raise
            try:
                stop.sleep(max(asked_for, settings.DESCANT_MCP_BACKOFF_SECONDS * 2**number))
            except Stopped:
                raise error from None
    return work()


def in_thread(work: Callable[[], T]) -> Future[T]:
    """For a blocking call. A shared pool would let one slow server hold up every other."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True, name="descant-integration").start()
    return future
