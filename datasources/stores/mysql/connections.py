"""Hands out a source's read-only transactions, and says at once why it can't connect."""

import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import pymysql

from datasources.stores import servers
from datasources.stores.errors import Unavailable
from datasources.stores.mysql.urls import address_in
from datasources.stores.mysql.wire import Connection
from datasources.stores.sql.failures import unreachable
from datasources.stores.sql.pool import Share
from workspace.runtime.stop import Stop

ROUND_TRIP_SECONDS = 5
MAX_RECURSION = 10_000

#: Whatever the server's own are, since they change what the same text means.
SETTINGS = {
    # Without ANSI_QUOTES, PIPES_AS_CONCAT and NO_BACKSLASH_ESCAPES. grouping.py stands in for ONLY_FULL_GROUP_BY.
    "sql_mode": "'STRICT_ALL_TABLES,NO_UNSIGNED_SUBTRACTION'",
    "time_zone": "'+00:00'",
    "sql_select_limit": "18446744073709551615",
    "sql_auto_is_null": "0",
    "sql_big_selects": "1",
    "sql_notes": "0",
    "lc_messages": "'en_US'",
    # More than a result may hold, so that it cuts only what a query goes on to work with. That warns.
    "group_concat_max_len": str(16 * 2**20),
    "lock_wait_timeout": "2",
}
_OLDEST = {"MySQL": (8, 0), "MariaDB": (10, 11)}


class Connections:
    def __init__(self, url: str) -> None:
        self.address = address_in(url)
        self._share = Share(self.address.server)

    def close(self) -> None:
        self._share.close()

    @contextmanager
    def transaction(self, seconds: float, stop: Stop) -> Iterator[Connection]:
        """The server stops each statement after `seconds`, and at once if `stop` is set."""
        connection = self._begin(seconds, stop)
        try:
            with stop.interrupting(lambda: self.kill(connection)):
                yield connection
        finally:
            is_clean = False
            with suppress(pymysql.Error):
                connection.run("ROLLBACK", ROUND_TRIP_SECONDS)
                is_clean = True
            self._share.give_back(connection, is_clean=is_clean)

    def kill(self, connection: Connection) -> None:
        """Hanging up is not enough: the server would work on until it next had a row to send."""
        connection.hang_up()
        with suppress(pymysql.Error, OSError), closing(self._connect()) as other:
            other.run(f"KILL {connection.thread_id()}", ROUND_TRIP_SECONDS)

    def _begin(self, seconds: float, stop: Stop) -> Connection:
        milliseconds = max(1, math.ceil(seconds * 1000))  # Zero would mean no limit.
        # After a restart every idle connection is dead, and this is what finds that out.
        attempts = servers.most_connections() + 1
        while True:
            try:
                connection = self._share.take(self._prepared, stop)
            except (pymysql.Error, OSError) as error:
                raise self._unreachable(error) from None
            in_mariadb = f"max_statement_time = {milliseconds / 1000}"
            limit = in_mariadb if connection.is_mariadb else f"max_execution_time = {milliseconds}"
            try:
                connection.run(f"SET SESSION {limit}", ROUND_TRIP_SECONDS)
                connection.run("START TRANSACTION READ ONLY", ROUND_TRIP_SECONDS)
            except BaseException as error:
                attempts -= 1
                dropped = connection.closed and "timed out" not in str(error)
                self._share.give_back(connection, is_clean=False)
                if not isinstance(error, pymysql.Error):
                    raise
                if not dropped or not attempts:
                    raise self._unreachable(error) from None
            else:
                return connection

    def _connect(self) -> Connection:
        """With no default database, so that only a name that we qualified can reach a table or a function."""
        address = self.address
        return Connection(
            host=address.host,
            port=address.port,
            unix_socket=address.socket,
            user=address.user,
            password=address.password.encode(),
            charset="utf8mb4",
            conv={},
            use_unicode=False,
            autocommit=True,
            program_name="descant",
            connect_timeout=ROUND_TRIP_SECONDS,
            read_timeout=ROUND_TRIP_SECONDS,
            write_timeout=ROUND_TRIP_SECONDS,
            **address.tls,
        )

    def _prepared(self) -> Connection:
        connection = self._connect()
        try:
            _refuse_old(connection)
            recursion = "max_recursive_iterations" if connection.is_mariadb else "cte_max_recursion_depth"
            settings = ", ".join(
                f"{name} = {value}" for name, value in (SETTINGS | {recursion: str(MAX_RECURSION)}).items()
            )
            connection.run(f"SET SESSION {settings}", ROUND_TRIP_SECONDS)
            # Under SERIALIZABLE, reading would lock rows.
            connection.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", ROUND_TRIP_SECONDS)
        except BaseException:
            connection.close()
            raise
        return connection

    def _unreachable(self, error: Exception) -> Unavailable:
        cause = f"a TLS file can't be used: {error}" if isinstance(error, OSError) else str(error.args[-1])
        return unreachable("MySQL", cause, self.address.password)


def _refuse_old(connection: Connection) -> None:
    product = "MariaDB" if connection.is_mariadb else "MySQL"
    # MariaDB 10 puts this first, for old clients.
    version = connection.get_server_info().removeprefix("5.5.5-")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < (oldest := _OLDEST[product]):
        raise Unavailable(
            f"The server is {product} {version}, and {oldest[0]}.{oldest[1]} is the oldest supported."
        )


def text_rows(connection: Connection, sql: str, seconds: float) -> list[tuple[Any, ...]]:
    rows = connection.run(sql, seconds)
    return [tuple(cell if cell is None else cell.decode(errors="replace") for cell in row) for row in rows]
