"""What one process may take of one database server, however many sources are on it, and how tenants share that."""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from django.conf import settings
from django.utils.translation.trans_null import gettext_noop  # The usual one needs settings.

from datasources.stores.errors import Busy
from workspace.runtime.shares import Shares
from workspace.runtime.stop import Stop

#: For a store that is used without Django, as a benchmark's is.
USUAL_CONNECTIONS = 20
TELL_AFTER_SECONDS = 1
WAITING = gettext_noop("The database is busy with other questions. This one is waiting for its turn.")

_lock = threading.Lock()
_queues: dict[str, Shares[threading.Event]] = {}
#: By server, the longest unused first.
_clients: dict[str, OrderedDict["Client", None]] = {}
_users = Counter["Client"]()


def most_connections() -> int:
    return int(settings.DESCANT_SOURCE_CONNECTIONS) if settings.configured else USUAL_CONNECTIONS


def most_resting_sources() -> int:
    """How many sources keep their idle connections, so that a pass over hundreds of them leaves few behind."""
    return max(1, most_connections() // 2)


@contextmanager
def a_turn_at(server: str, tenant_id: int, seconds: float, stop: Stop) -> Iterator[None]:
    """The right to run one query. Raises Busy after waiting for `seconds`, or Stopped."""
    granted = threading.Event()
    with _lock:
        if not (queue := _queues.get(server)):
            queue = _queues[server] = Shares(most_connections(), keeps_room=True)
        queue.add(tenant_id, granted)
        _grant(queue)
    try:
        if not granted.is_set():
            _wait(granted, seconds, stop)
        yield
    finally:
        with _lock:
            if not queue.withdraw(tenant_id, granted):
                queue.give_back(tenant_id)
            _grant(queue)


def _grant(queue: Shares[threading.Event]) -> None:
    while taken := queue.take():
        taken[1].set()


def _wait(woken: threading.Event, seconds: float, stop: Stop) -> None:
    give_up_at = time.monotonic() + seconds
    with stop.interrupting(woken.set):
        if not woken.wait(min(TELL_AFTER_SECONDS, seconds, stop.remaining)):
            stop.check()
            stop.explain_wait("source_busy", WAITING)
            woken.wait(min(give_up_at - time.monotonic(), stop.remaining))
        stop.check()
    if not woken.is_set():
        raise Busy(seconds)


class Client(Protocol):
    """A driver's client, which has connections and perhaps threads of its own, and is made again when needed."""

    def detach(self) -> Callable[[], object]:
        """Forgets the client at once, and returns what closes it."""


@contextmanager
def using(server: str, client: Client) -> Iterator[None]:
    """Closes the clients of other sources that have rested longest, where the server has too many."""
    with _lock:
        _users[client] += 1
        clients = _clients.setdefault(server, OrderedDict())
        clients[client] = None
        clients.move_to_end(client)
        resting = [each for each in clients if each not in _users][: -most_resting_sources()]
        for each in resting:
            del clients[each]
        closers = [each.detach() for each in resting]
    try:
        for close in closers:
            close()
        yield
    finally:
        with _lock:
            _users[client] -= 1
            if not _users[client]:
                del _users[client]
