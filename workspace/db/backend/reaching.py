"""Tells a busy pool from a server that is down. The pool connects on its own threads, and would only log that."""

import time
from contextlib import suppress
from functools import partial
from typing import Any, Self

import psycopg
from psycopg_pool import ConnectionPool, PoolTimeout

from workspace.db.backend.giving_way import in_turn

_LOOK_SECONDS = 0.5
#: How long an outage may have lasted before a request no longer waits for its end.
_BRIEF_SECONDS = 1.5


class _Outage:
    since: float | None = None
    cause = ""
    #: A worker waits out a restart, which spares its steps. A person would rather be told.
    someone_is_waiting = False


def give_up_quickly() -> None:
    """For a process that answers requests."""
    _Outage.someone_is_waiting = True


def note_that_it_works() -> None:
    _Outage.since = None


class _Reporting(psycopg.Connection[Any]):
    @classmethod
    def connect(cls, *arguments: Any, **options: Any) -> Self:
        try:
            connection = super().connect(*arguments, **options)
        except psycopg.Error as error:
            _Outage.since, _Outage.cause = _Outage.since or time.monotonic(), str(error).partition("\n")[0]
            raise
        note_that_it_works()
        return connection


def take(pool: ConnectionPool[Any]) -> Any:
    pool.connection_class = _Reporting  # Not in the settings, which beat reads without psycopg.
    pool.open()
    return in_turn(partial(_take_by, pool, time.monotonic() + pool.timeout))


def _take_by(pool: ConnectionPool[Any], give_up_at: float) -> Any:
    seconds = min(_LOOK_SECONDS, give_up_at - time.monotonic())
    while True:
        with suppress(PoolTimeout):
            return pool.getconn(seconds)
        now, since = time.monotonic(), _Outage.since
        if since and (now > give_up_at or (_Outage.someone_is_waiting and now - since > _BRIEF_SECONDS)):
            raise psycopg.OperationalError(_Outage.cause)
        if now > give_up_at:
            raise PoolTimeout(f"no connection came free in {pool.timeout:g} s")
        # Each new request has the pool try the server again, but goes to the back of its queue.
        seconds = _LOOK_SECONDS if since else give_up_at - now
