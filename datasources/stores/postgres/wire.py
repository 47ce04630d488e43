"""Talks to libpq directly, for what psycopg's cursors lack: a deadline, and columns for an empty stream."""

import select
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from workspace.runtime.stop import Stop

Connection = psycopg.Connection[Any]


def run(connection: Connection, own_statements: str, seconds: float) -> None:
    connection.pgconn.send_query(own_statements.encode())
    list(_results(connection, seconds))


def analyze(connection: Connection, sql: str, seconds: float) -> None:
    """Has the server resolve a statement's names, without planning or running it."""
    connection.pgconn.send_prepare(b"", sql.encode())
    list(_results(connection, seconds))


def stream(connection: Connection, sql: str, seconds: float) -> Iterator[PGresult]:
    """One result for each row, then an empty one. The extended protocol admits only one statement."""
    connection.pgconn.send_query_params(sql.encode(), None)
    connection.pgconn.set_single_row_mode()
    return _results(connection, seconds)


def cancel(connection: Connection) -> None:
    # If this fails, statement_timeout still ends the query.
    with suppress(psycopg.Error):
        connection.cancel_safe(timeout=3)


@contextmanager
def cancelling(connection: Connection, stop: Stop) -> Iterator[None]:
    """Cancels whatever the block runs on the server as soon as `stop` is set."""
    finished = threading.Event()

    def cancel_until_finished() -> None:
        # The server ignores a cancel that arrives before the query does.
        cancel(connection)
        while not finished.wait(0.2):
            cancel(connection)

    with stop.interrupting(cancel_until_finished):
        try:
            yield
        finally:
            finished.set()


def _results(connection: Connection, seconds: float) -> Iterator[PGresult]:
    pgconn, deadline = connection.pgconn, time.monotonic() + seconds
    failure = None
    while pgconn.flush():
        _wait(connection, select.POLLIN | select.POLLOUT, deadline)
    while True:
        while pgconn.is_busy():
            _wait(connection, select.POLLIN, deadline)
        if (result := pgconn.get_result()) is None:
            break
        if result.status == ExecStatus.FATAL_ERROR:
            failure = failure or error_from_result(result)
        else:
            yield result
    if failure:
        raise failure


def _wait(connection: Connection, events: int, deadline: float) -> None:
    poller = select.poll()
    poller.register(connection.pgconn.socket, events)
    if not poller.poll(max(0.0, deadline - time.monotonic()) * 1000):
        raise psycopg.OperationalError("the server stopped answering")
    connection.pgconn.consume_input()
