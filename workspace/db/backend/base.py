"""The one place where connections go back to the pool.

Django keeps a thread's connection until its request ends. A worker has many more threads than connections,
and they mostly wait for models and sources. So here a thread holds one only while it has a cursor or a
transaction open.
"""

import select
import time
from typing import Any
from weakref import WeakSet

import psycopg
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper
from django.db.utils import DatabaseErrorWrapper
from django.utils.functional import cached_property
from psycopg.errors import FeatureNotSupported, ReadOnlySqlTransaction
from psycopg.pq import TransactionStatus

from workspace.db.backend import reaching
from workspace.db.backend.plans import Plans, Values, checked

#: After this long, a connection is tested with a round trip, since the network may have dropped it.
TRUSTED_SECONDS = 2


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.open_cursors: WeakSet[CursorWrapper] = WeakSet()
        self._is_connecting = False

    def release_if_idle(self) -> None:
        is_busy = self._is_connecting or self.open_cursors or not self.autocommit
        if self.connection is not None and self.pool and not is_busy:
            self.close()

    def run(self, sql: str, values: Values) -> list[tuple[Any, ...]]:
        """As a cursor's `execute` and `fetchall`, and faster."""
        if self.queries_logged or self.execute_wrappers:  # Only a cursor tells them.
            with self.cursor() as cursor:
                cursor.execute(sql, values)
                cursor.set_result(-1)
                return cursor.fetchall() if cursor.rownumber is not None else []
        self.ensure_connection()
        try:
            self.validate_no_broken_transaction()
            with self.wrap_database_errors:
                return self._send(_plans_of(self.connection).filled(sql, values))
        finally:
            self.release_if_idle()

    def _send(self, statement: bytes) -> list[tuple[Any, ...]]:
        """Through libpq. A cursor would make a round trip for BEGIN, and hand the GIL over several times."""
        pgconn = self.connection.pgconn
        if not self.autocommit and pgconn.transaction_status == TransactionStatus.IDLE:
            statement = b"BEGIN;" + statement
        try:
            result = checked(pgconn.exec_(statement))
        except FeatureNotSupported as error:
            if error.diag.source_function != "RevalidateCachedQuery":
                raise
            self.connection.close()
            raise psycopg.OperationalError("A migration has changed a column's type.") from error
        if not result.ntuples:
            return []
        loader = _plans_of(self.connection).transformer
        loader.set_pgresult(result)
        rows = loader.load_rows(0, result.ntuples, tuple)
        loader.set_pgresult(None)
        return rows

    def connect(self) -> None:
        self._is_connecting = True  # Django runs statements of its own on a new connection.
        try:
            super().connect()
        finally:
            self._is_connecting = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            return super().get_new_connection(conn_params)
        self.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        while True:
            if _works(connection := reaching.take(self.pool)):
                reaching.note_that_it_works()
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

    wrapper: DatabaseWrapper

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, psycopg.Error) and (
            error.diag.severity_nonlocalized == "FATAL"
            or (kind is psycopg.DatabaseError and not error.sqlstate)
        ):
            kind = psycopg.OperationalError
        elif isinstance(error, ReadOnlySqlTransaction):  # A standby, or a host's answer to a full disk.
            kind = psycopg.OperationalError
            if self.wrapper.connection:  # Only a new session would see that end.
                self.wrapper.connection.close()
        super().__exit__(kind, error, traceback)


def _plans_of(connection: Any) -> Plans:
    # On the connection itself, since they refer to it, and would keep it alive in a weak dictionary.
    if not hasattr(connection, "descant_plans"):
        connection.descant_plans = Plans(connection)
    plans: Plans = connection.descant_plans
    return plans


def _works(connection: psycopg.Connection[Any]) -> bool:
    """Django's own health check would make a round trip before every statement."""
    plans = _plans_of(connection)
    if time.monotonic() - plans.reviewed_at > TRUSTED_SECONDS or _has_unread(connection):
        try:
            plans.review()
        except psycopg.Error:
            return False
    return True


def _has_unread(connection: psycopg.Connection[Any]) -> bool:
    """A server that ends a session says so, and an idle connection has nothing else to read."""
    unread = select.poll()
    unread.register(connection.fileno(), select.POLLIN)
    return bool(unread.poll(0))
