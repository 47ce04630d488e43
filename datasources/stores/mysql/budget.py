"""Keeps a short query from being written out, or expanded by the server, as a huge one."""

import time

from datasources.stores.errors import Refused

#: An expression counts again in each one around it, and a column as so many characters.
MAX_CHARS, COLUMN_CHARS = 20_000_000, 400
#: The server reads a CTE afresh wherever it is named, so a chain of them can double at each step.
MAX_TABLES = 1000
#: Of processor time. An ordinary query takes a thousandth of it.
MAX_SECONDS = 2


class Budget:
    def __init__(self) -> None:
        self._chars = 0
        self.tables = 0
        self._deadline = time.thread_time() + MAX_SECONDS

    def spend(self, *, chars: int = 0, columns: int = 0, tables: int = 0) -> None:
        self._chars += chars + columns * COLUMN_CHARS
        self.tables += tables
        if self._chars > MAX_CHARS or self.tables > MAX_TABLES or time.thread_time() > self._deadline:
            raise Refused(
                "The query would be too large once its stars, aliases and CTEs are spelt out. "
                "Select fewer columns, and use each CTE fewer times."
            )
