"""One server's connections, for all of its sources. A driver's own pool serves one URL, with threads of its own."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar, cast

from datasources.stores import servers
from datasources.stores.errors import Busy, Unavailable
from workspace.runtime.stop import Stop

IDLE_SECONDS = 60
#: Queries have had their turn by now, so only a catalog's reading is likely to wait here.
WAIT_SECONDS = 35
_POLL_SECONDS = 0.1
_WHEN_FULL_SECONDS = 0.5
#: In PostgreSQL a failure to connect has no code, so the words must tell.
_FULL = ("too many clients", "too many connections", "remaining connection slots", "max_user_connections")


class Connection(Protocol):
    @property
    def closed(self) -> bool: ...

    def close(self) -> None: ...


Made = TypeVar("Made", bound=Connection)

_lock = threading.Lock()
_pools: dict[str, "Pool"] = {}


def _pool_of(server: str) -> "Pool":
    with _lock:
        if server not in _pools:
            _pools[server] = Pool()
        return _pools[server]


class Share:
    """One source's use of its server's pool."""

    def __init__(self, server: str) -> None:
        self._pool, self._is_closed = _pool_of(server), False

    def take(self, connect: Callable[[], Made], stop: Stop) -> Made:
        if self._is_closed:
            raise Unavailable("This source's connections have been closed. Try again.")
        stop.check()
        return self._pool.take(self, connect, stop)

    def give_back(self, connection: Connection, *, is_clean: bool) -> None:
        if self._is_closed or not is_clean:
            connection.close()
        self._pool.give_back(self, connection)

    def close(self) -> None:
        self._is_closed = True
        self._pool.close_idle(self)


class _Idle(NamedTuple):
    source: object
    connection: Connection
    since: float


class Pool:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        #: Connections that are in use or being made.
        self._taken = 0
        #: The longest idle first.
        self._idle: list[_Idle] = []
        self._is_reaping = False

    def take(self, source: object, connect: Callable[[], Made], stop: Stop) -> Made:
        """Raises what `connect` does, Busy or Stopped."""
        give_up_at = time.monotonic() + WAIT_SECONDS
        while True:
            if connection := self._reserve(source, give_up_at, stop):
                return cast(Made, connection)
            try:
                return connect()
            except BaseException as error:
                self.give_back(source, None)
                is_full = any(words in str(error).lower() for words in _FULL)
                if not (is_full and time.monotonic() < give_up_at and self._make_room()):
                    raise
            stop.sleep(_WHEN_FULL_SECONDS)

    def give_back(self, source: object, connection: Connection | None) -> None:
        with self._changed:
            self._taken -= 1
            if connection and not connection.closed:
                self._idle.append(_Idle(source, connection, time.monotonic()))
                if not self._is_reaping:
                    threading.Thread(target=self._reap, daemon=True, name="descant-idle-connections").start()
                    self._is_reaping = True
            self._changed.notify()

    def close_idle(self, source: object) -> None:
        self._close(lambda idle: idle.source is source)

    def _reserve(self, source: object, give_up_at: float, stop: Stop) -> Connection | None:
        """One of the source's idle connections, or else None and room for a new one."""
        most = servers.most_connections()
        with self._changed:
            while self._taken >= most:
                stop.check()
                if time.monotonic() > give_up_at:
                    raise Busy(WAIT_SECONDS)
                self._changed.wait(_POLL_SECONDS)
            self._taken += 1
            # The latest, so that those which are not needed grow old.
            for position in reversed(range(len(self._idle))):
                if self._idle[position].source is source:
                    return self._idle.pop(position).connection
            while (
                self._taken + len(self._idle) > most
                or len({idle.source for idle in self._idle}) >= servers.most_resting_sources()
            ):
                self._idle.pop(0).connection.close()
        return None

    def _make_room(self) -> bool:
        """The server or the role allows fewer than our limit. Whether one of ours will come free."""
        with self._changed:
            if self._idle:
                self._idle.pop(0).connection.close()
                return True
            return self._taken > 0

    def _close(self, is_unwanted: Callable[[_Idle], bool]) -> None:
        with self._changed:
            for idle in list(filter(is_unwanted, self._idle)):
                self._idle.remove(idle)
                idle.connection.close()

    def _reap(self) -> None:
        while True:
            time.sleep(IDLE_SECONDS / 4)
            with self._changed:
                self._close(lambda idle: time.monotonic() - idle.since > IDLE_SECONDS)
                if not self._idle:
                    self._is_reaping = False
                    return
