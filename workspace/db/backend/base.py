"""The one place where connections go back to the pool.

Django keeps a thread's connection until its request ends. A worker has many more threads than connections,
and they mostly wait for models and sources. So here a thread holds one only while it has a cursor or a
transaction open.
"""

import select
import time
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import psycopg
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper
from django.db.utils import DatabaseErrorWrapper
from django.utils.functional import cached_property

#: A connection that has been idle for longer is tested with a round trip, since the network may have dropped it.
TRUSTED_SECONDS = 2
_used_at: WeakKeyDictionary[psycopg.Connection[Any], float] = WeakKeyDictionary()


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.open_cursors: WeakSet[CursorWrapper] = WeakSet()
        self._is_connecting = False

    def release_if_idle(self) -> None:
        is_busy = self._is_connecting or self.open_cursors or not self.autocommit
        if self.connection is not None and self.pool and not is_busy:
            self.close()

    def connect(self) -> None:
        self._is_connecting = True  # Django runs statements of its own on a new connection.
        try:
            super().connect()
        finally:
            self._is_connecting = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        while True:
            connection = super().get_new_connection(conn_params)
            if not self.pool or _works(connection):
                return connection
            connection.close()
            self.pool.putconn(connection)  # The pool replaces it.

    def get_autocommit(self) -> bool:
        """Django would take a connection just to answer, and keep it."""
        return self.connection is None or super().get_autocommit()

    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        """Django turns autocommit on again when a transaction has ended."""
        super().set_autocommit(autocommit, *arguments, **options)
        self.release_if_idle()

    def make_cursor(self, cursor: Any) -> Any:
        return _Cursor(cursor, self)

    def make_debug_cursor(self, cursor: Any) -> Any:
        return _DebugCursor(cursor, self)

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Errors(self)


class _Cursor(CursorWrapper):
    def __init__(self, cursor: Any, db: DatabaseWrapper) -> None:
        super().__init__(cursor, db)
        db.open_cursors.add(self)

    def close(self) -> None:
        try:
            self.cursor.close()
        finally:
            self.db.open_cursors.discard(self)
            self.db.release_if_idle()


class _DebugCursor(_Cursor, base.CursorDebugWrapper):
    pass


class _Errors(DatabaseErrorWrapper):
    """Whatever ends a session is an outage. psycopg has other classes for some, such as a frozen transaction's end."""

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, psycopg.Error) and (
            error.diag.severity_nonlocalized == "FATAL"
            or (kind is psycopg.DatabaseError and not error.sqlstate)
        ):
            kind = psycopg.OperationalError
        super().__exit__(kind, error, traceback)


def _works(connection: psycopg.Connection[Any]) -> bool:
    """Django's own health check would make a round trip before every statement."""
    now = time.monotonic()
    if now - _used_at.get(connection, now) > TRUSTED_SECONDS or _has_unread(connection):
        try:
            connection.execute("")
        except psycopg.Error:
            return False
    _used_at[connection] = now
    return True


def _has_unread(connection: psycopg.Connection[Any]) -> bool:
    """A server that ends a session says so, and an idle connection has nothing else to read."""
    unread = select.poll()
    unread.register(connection.fileno(), select.POLLIN)
    return bool(unread.poll(0))
