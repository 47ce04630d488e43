"""The signal that ends work in progress: a cancel, a lost lease or a deadline."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Stopped(Exception):
    """Raised where work notices that it must end. The text is the reason, fit for a user."""


class Stop:
    """Shared by one step and everything it calls. Safe to use from any thread."""

    def __init__(
        self,
        seconds: float = math.inf,
        when_late: str = "the time limit was reached",
        *,
        is_postponable: bool = True,
    ) -> None:
        self._deadline = time.monotonic() + seconds
        self._when_late = when_late
        #: How far `postpone` has moved the deadline.
        self.postponed = 0.0
        self._is_postponable = is_postponable
        self._whole: Stop | None = None
        self._reason: str | None = None
        self._event = threading.Event()
        self._lock = threading.Lock()
        self._interrupts: list[Callable[[], object]] = []
        #: Called before a step that costs money, so that an owner whose news is old can look again.
        self.refresh: Callable[[], object] = lambda: None
        #: Called with a reason and a message when the work has to queue, so that its owner can tell the user.
        self.explain_wait: Callable[[str, str], object] = lambda reason, message: None

    @property
    def remaining(self) -> float:
        """Seconds until the deadline. A blocking call uses this as its own time-out."""
        return max(0.0, self._deadline - time.monotonic())

    @property
    def reason(self) -> str | None:
        return self._reason or (None if self.remaining else self._when_late)

    def check(self) -> None:
        if reason := self.reason:
            raise Stopped(reason)

    def sleep(self, seconds: float) -> None:
        self._event.wait(min(seconds, self.remaining))
        self.check()

    def postpone(self, seconds: float) -> None:
        """For time in a queue, which is not the work's own. A part with a shorter deadline keeps it."""
        if self._is_postponable:
            self._deadline += seconds
            self.postponed += seconds
            if self._whole:
                self._whole.postpone(seconds)

    def set(self, reason: str) -> None:
        with self._lock:
            if self._reason:
                return
            self._reason = reason
            interrupts = list(self._interrupts)
        self._event.set()
        for interrupt in interrupts:
            # An interrupt may wait on the network, and the caller watches many steps.
            threading.Thread(target=interrupt, daemon=True, name="descant-interrupt").start()

    @contextmanager
    def within(self, seconds: float, when_late: str = "the time limit was reached") -> Iterator["Stop"]:
        """A stop for part of the work. It has a shorter deadline, and ends whenever this one does."""
        is_postponable = self._is_postponable and seconds >= self.remaining
        part = Stop(min(seconds, self.remaining), when_late, is_postponable=is_postponable)
        part._whole = self

        def pass_on() -> None:
            if self._reason:
                part.set(self._reason)

        def refresh() -> None:
            self.refresh()
            pass_on()  # At once: an interrupt comes on another thread, which may be too late.

        part.refresh, part.explain_wait = refresh, self.explain_wait
        with self.interrupting(pass_on):
            yield part

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Call `interrupt` on another thread if `set` is called inside the block, and never after it."""
        inside = True
        running = threading.Lock()

        def interrupt_while_inside() -> None:
            with running:
                if inside:
                    interrupt()

        with self._lock:
            self._interrupts.append(interrupt_while_inside)
        try:
            self.check()
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt_while_inside)
            # A late interrupt would hit whoever takes the pooled connection next.
            with running:
                inside = False
