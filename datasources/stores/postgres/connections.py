"""Hands out a source's read-only transactions, and says at once why it can't connect."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import starmap
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import namedtuple_row

from datasources.stores import servers
from datasources.stores.errors import Unavailable
from datasources.stores.policy import PolicyError
from datasources.stores.postgres.urls import for_libpq, unknown_options
from datasources.stores.postgres.wire import Connection, run
from datasources.stores.sql.failures import unreachable
from datasources.stores.sql.pool import Share
from workspace.runtime.stop import Stop

_ROUND_TRIP_SECONDS = 5

_UNLESS_THE_URL_SAYS = {
    "application_name": "descant",
    "connect_timeout": 5,
    "keepalives_idle": 30,
    "tcp_user_timeout": 30_000,
}
#: Local to each transaction, so that nothing reaches the next client of a PgBouncer.
_SETTINGS = {
    "standard_conforming_strings": "on",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "bytea_output": "hex",
    "extra_float_digits": "1",
    "client_min_messages": "error",
    "lock_timeout": "2s",
    # Compiling can take seconds, and can't be cancelled.
    "jit": "off",
}


class Connections:
    def __init__(self, url: str) -> None:
        try:
            parameters = conninfo_to_dict(url := for_libpq(url))
        except psycopg.Error:
            # libpq's message would quote the URL, password and all.
            message = "this is not a PostgreSQL URL: postgresql://USER:PASSWORD@HOST/DATABASE"
            if unknown := unknown_options(url):
                message = f"PostgreSQL has no connection option `{unknown[0]}`. Correct it, or remove it"
            raise PolicyError(message, "url") from None
        self._password = str(parameters.get("password") or "")
        self.server = (
            f"{parameters.get('host') or parameters.get('hostaddr')}:{parameters.get('port') or 5432}"
        )
        options: dict[str, Any] = {
            key: value for key, value in _UNLESS_THE_URL_SAYS.items() if key not in parameters
        }
        # Named prepared statements collide behind PgBouncer.
        options |= {"autocommit": True, "prepare_threshold": None, "client_encoding": "UTF8"}
        self._connect = partial(psycopg.connect, url, row_factory=namedtuple_row, **options)
        self._share = Share(self.server)

    def close(self) -> None:
        self._share.close()

    @contextmanager
    def transaction(self, settings: Mapping[str, str], stop: Stop) -> Iterator[Connection]:
        connection = self._begin(_SETTINGS | dict(settings), stop)
        try:
            yield connection
        finally:
            self._release(connection)

    def _begin(self, settings: Mapping[str, str], stop: Stop) -> Connection:
        begin = f"BEGIN READ ONLY; SELECT {', '.join(starmap(_set_locally, settings.items()))}"
        # After a restart every idle connection is dead, and BEGIN is what finds that out.
        attempts = servers.most_connections() + 1
        while True:
            connection = self._take(stop)
            try:
                run(connection, begin, _ROUND_TRIP_SECONDS)
            except BaseException as error:
                attempts -= 1
                dropped = connection.closed
                self._release(connection)
                if not isinstance(error, psycopg.Error):
                    raise
                if not dropped or not attempts:
                    raise self._unreachable(error.diag.message_primary or str(error)) from None
            else:
                return connection

    def _take(self, stop: Stop) -> Connection:
        try:
            return self._share.take(self._connect, stop)
        except psycopg.Error as error:
            raise self._unreachable(str(error)) from None

    def _release(self, connection: Connection) -> None:
        with suppress(psycopg.Error):
            if connection.info.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                run(connection, "ROLLBACK", _ROUND_TRIP_SECONDS)
        self._share.give_back(
            connection, is_clean=connection.info.transaction_status == TransactionStatus.IDLE
        )

    def _unreachable(self, cause: str) -> Unavailable:
        cause = cause.partition("\n")[0].removeprefix("connection failed: ")
        return unreachable("PostgreSQL", cause, self._password)


@lru_cache(256)
def _set_locally(name: str, value: str) -> str:
    return sql.SQL("pg_catalog.set_config({}, {}, true)").format(name, value).as_string()
