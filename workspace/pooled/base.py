"""Django's PostgreSQL back end, without a round trip each time that a connection leaves the pool."""

import select
import time
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool

TRUSTED_SECONDS = 2
_used_at: WeakKeyDictionary[psycopg.Connection[Any], float] = WeakKeyDictionary()


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        while True:
            connection = super().get_new_connection(conn_params)
            if not self.pool or _works(connection):
                return connection
            connection.close()
            self.pool.putconn(connection)  # The pool replaces it.


def _works(connection: psycopg.Connection[Any]) -> bool:
    """A server that ends a session says so, and an idle connection has nothing else to read."""
    now = time.monotonic()
    try:
        (unread := select.poll()).register(connection.fileno(), select.POLLIN)
        if unread.poll(0) or now - _used_at.get(connection, now) > TRUSTED_SECONDS:
            ConnectionPool.check_connection(connection)
    except psycopg.Error:
        return False
    _used_at[connection] = now
    return True
