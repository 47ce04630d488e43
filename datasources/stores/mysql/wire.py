"""A PyMySQL connection that can be given a deadline, and won't read a huge row into memory."""

import math
import socket
import time
from contextlib import suppress
from typing import Any

import pymysql
from pymysql.constants import CR


class RowTooLarge(Exception):
    """The connection can't be used again."""


class Connection(pymysql.Connection):
    #: On the monotonic clock. A server that is silent beyond it counts as lost.
    deadline = math.inf
    #: How many bytes may still be read.
    allowance = math.inf

    @property
    def closed(self) -> bool:
        return not self.open

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self.get_server_info()

    def run(self, sql: str, seconds: float) -> tuple[tuple[Any, ...], ...]:
        """For a statement of ours, whose reply is small."""
        self.deadline, self.allowance = time.monotonic() + seconds, math.inf
        with self.cursor() as cursor:
            cursor.execute(sql)
            return tuple(cursor.fetchall())

    def close(self) -> None:
        with suppress(pymysql.Error):
            super().close()

    # PyMySQL has no limit on what it reads, nor on a whole reply's time, so these reach into it. Without the
    # limit, a cell of 100 MB takes 190 MB of the worker's memory.

    def hang_up(self) -> None:
        """Wakes a thread that is reading. Safe to call from another."""
        if own := self._sock:  # type: ignore[attr-defined]
            with suppress(
                OSError
            ):  # The plain socket's method, since a TLS socket's would pull its state away.
                socket.socket.shutdown(own, socket.SHUT_RDWR)

    def abandon(self) -> None:
        """Closes it without reading the rest of a reply, which PyMySQL would otherwise insist on."""
        if result := self._result:  # type: ignore[attr-defined]
            result.unbuffered_active = False
        self.close()

    def _read_bytes(self, num_bytes: int) -> bytes:
        self.allowance -= num_bytes
        if self.allowance < 0:
            raise RowTooLarge
        if (
            num_bytes == 4 and self.deadline < math.inf
        ):  # A packet's header, which is what a reader waits for.
            if (left := self.deadline - time.monotonic()) <= 0:
                raise pymysql.OperationalError(CR.CR_SERVER_LOST, "timed out")
            self._sock.settimeout(left)  # type: ignore[attr-defined]
        data: bytes = super()._read_bytes(num_bytes)  # type: ignore[misc]
        return data
