"""Django's PostgreSQL back end, with fewer round trips.

None is made when a connection leaves the pool, and a transaction's BEGIN, COMMIT and writes can travel
with other statements.
"""

import select
import time
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from django.db.backends.postgresql import base
from django.db.utils import DatabaseErrorWrapper
from django.utils.functional import cached_property
from psycopg.errors import FeatureNotSupported
from psycopg.pq import TransactionStatus

from workspace.db.backend.plans import Plans, Values, checked

JUST_USED_SECONDS = 0.05
TRUSTED_SECONDS = 2
_used_at: WeakKeyDictionary[psycopg.Connection[Any], float] = WeakKeyDictionary()


class DatabaseWrapper(base.DatabaseWrapper):
    #: Writes of the open transaction that the server has not been sent yet.
    _unsent: Sequence[bytes] = ()

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Errors(self)

    def run(self, sql: str, values: Values) -> list[tuple[Any, ...]]:
        return self._send(self._filled(sql, values))

    def run_soon(self, sql: str, values: Values) -> None:
        statement = self._filled(sql, values)  # First, because a new connection drops the old one's writes.
        self._unsent = [*self._unsent, statement]
        if not self.in_atomic_block:
            self._send()

    def create_cursor(self, name: Any = None) -> Any:
        if self._unsent:
            self._send()
        return super().create_cursor(name)

    def _set_autocommit(self, autocommit: bool) -> None:
        if self.connection.autocommit != autocommit:
            super()._set_autocommit(autocommit)  # type: ignore[misc]

    def _commit(self) -> None:
        if self._unsent:
            self._send(b"COMMIT")
        super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        self._unsent = ()
        super()._rollback()  # type: ignore[misc]

    def _savepoint_rollback(self, sid: str) -> None:
        self._unsent = ()  # Those from before the savepoint were sent with it.
        super()._savepoint_rollback(sid)  # type: ignore[misc]

    def _filled(self, sql: str, values: Values) -> bytes:
        self.ensure_connection()
        self.validate_no_broken_transaction()
        with self.wrap_database_errors:
            return _plans_of(self.connection).filled(sql, values)

    def _send(self, *statements: bytes) -> list[tuple[Any, ...]]:
        """Through libpq. A cursor would send BEGIN by itself first, and hand the GIL over many times."""
        batch, self._unsent = [*self._unsent, *statements], ()
        pgconn = self.connection.pgconn
        if not self.autocommit and pgconn.transaction_status == TransactionStatus.IDLE:
            batch.insert(0, b"BEGIN")
        with self.wrap_database_errors:
            try:
                result = checked(pgconn.exec_(b";".join(batch)))
            except FeatureNotSupported as error:
                if error.diag.source_function != "RevalidateCachedQuery":
                    raise
                self.connection.close()
                raise psycopg.OperationalError("A migration has changed a column's type.") from error
            if not result.ntuples:
                return []
            (loader := _plans_of(self.connection).transformer).set_pgresult(result)
            rows = loader.load_rows(0, result.ntuples, tuple)
            loader.set_pgresult(None)
            return rows

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        self._unsent = ()
        while True:
            connection = super().get_new_connection(conn_params)
            if not self.pool or _works(connection):
                return connection
            connection.close()
            self.pool.putconn(connection)  # The pool replaces it.


class _Errors(DatabaseErrorWrapper):
    """Whatever ends a session is an outage. psycopg has other classes for some, such as a frozen transaction's end."""

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, psycopg.Error) and (
            error.diag.severity_nonlocalized == "FATAL"
            or (kind is psycopg.DatabaseError and not error.sqlstate)
        ):
            kind = psycopg.OperationalError
        super().__exit__(kind, error, traceback)


def _plans_of(connection: Any) -> Plans:
    if not hasattr(connection, "descant_plans"):
        connection.descant_plans = Plans(connection)
    plans: Plans = connection.descant_plans
    return plans


def _works(connection: psycopg.Connection[Any]) -> bool:
    now, plans = time.monotonic(), _plans_of(connection)
    try:
        if now - plans.reviewed_at > TRUSTED_SECONDS or (
            now - _used_at[connection] >= JUST_USED_SECONDS and _has_unread(connection)
        ):
            plans.review()
    except psycopg.Error:
        return False
    _used_at[connection] = now
    return True


def _has_unread(connection: psycopg.Connection[Any]) -> bool:
    """A server that ends a session says so, and an idle connection has nothing else to read."""
    (unread := select.poll()).register(connection.fileno(), select.POLLIN)
    return bool(unread.poll(0))
