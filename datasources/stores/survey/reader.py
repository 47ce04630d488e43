"""Reads a survey's rows within a budget, and remembers which tables were only sampled."""

import time
from collections.abc import Callable, Collection, Sequence
from itertools import islice

from datasources.stores.policy import Where
from datasources.stores.survey.contents import Contents
from datasources.stores.survey.protocol import Key, Reading, Survey

#: A table up to this size is read whole.
WHOLE_ROWS = 250_000
#: Of a larger one, this many are read.
SAMPLED_ROWS = 50_000
#: Whole rows, for finding secrets.
DOCUMENTS = 2500
#: After each such stretch of time, the limits above fall to a fifth.
STRETCH_SECONDS = 20
FEWEST_ROWS = 200
KEYS_AT_A_TIME = 10_000

Progress = Callable[[str], None]
Row = tuple[Key, ...]


class Reader:
    def __init__(self, survey: Survey, progress: Progress) -> None:
        self.survey, self.progress = survey, progress
        self.tables = {table.name: table for table in survey.tables()}
        #: Tables of which only some rows' keys were read, and those of which only some rows' values were.
        self.sampled: set[str] = set()
        self.sampled_for_secrets: set[str] = set()
        self._started = time.monotonic()
        self._readings: dict[tuple[str, tuple[str, ...], str], Reading] = {}
        self._contents: dict[str, Contents] = {}

    def rows(self, table: str, columns: Sequence[str], where: Sequence[Where] = ()) -> list[Row]:
        """All of them, or a sample."""
        reading = self._reading(table, columns, where)
        if not reading.complete:
            self.sampled.add(table)
        return reading.rows

    def rows_among(
        self, table: str, columns: Sequence[str], where: Sequence[Where], keys: Collection[str]
    ) -> list[Row]:
        """At least those whose first column is among the keys."""
        if not keys:
            return []
        is_small = self.tables[table].rows <= self._within_budget(WHOLE_ROWS)
        if is_small and (whole := self._reading(table, columns, where)).complete:
            return whole.rows
        found: list[Row] = []
        remaining = iter(keys)
        while batch := list(islice(remaining, KEYS_AT_A_TIME)):
            reading = self.survey.read(table, columns, self._within_budget(SAMPLED_ROWS), where, batch)
            found += reading.rows
            if not reading.complete:
                self.sampled.add(table)
        return found

    def contents(self, name: str) -> Contents:
        if name not in self._contents:
            table, limit = self.tables[name], self._within_budget(DOCUMENTS)
            found = self._contents[name] = Contents(
                () if table.unreadable else self.survey.documents(name, limit)
            )
            if max(found.rows + 1, table.rows) > limit or table.by_tenant:
                self.sampled_for_secrets.add(name)
        return self._contents[name]

    def _reading(self, table: str, columns: Sequence[str], where: Sequence[Where]) -> Reading:
        key = (table, tuple(columns), repr(list(where)))
        if key not in self._readings:
            whole = self._within_budget(WHOLE_ROWS)
            limit = whole if self.tables[table].rows <= whole else self._within_budget(SAMPLED_ROWS)
            self._readings[key] = self.survey.read(table, columns, limit, where)
            if sum(len(each.rows) for each in self._readings.values()) > 4 * WHOLE_ROWS:
                self._readings = {key: self._readings[key]}
        return self._readings[key]

    def _within_budget(self, rows: int) -> int:
        stretches = int((time.monotonic() - self._started) / STRETCH_SECONDS)
        return max(min(rows, FEWEST_ROWS), int(rows / 5**stretches))


def items_of(key: Key) -> tuple[str, ...]:
    return key if isinstance(key, tuple) else () if key is None else (key,)
