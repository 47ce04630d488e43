"""Rows on disk. A file's header and column types depend on all of them, and the store need not wait for it."""

import json
from collections.abc import Iterator, Sequence
from typing import IO, Any

from agents.tools.calculation.lookup import distinct
from workspace.common.errors import Problem
from workspace.runtime.stop import Stop

MAX_COLUMNS = 1000
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Spool:
    def __init__(self, file: IO[bytes], max_rows: int, max_bytes: int, stop: Stop) -> None:
        self.columns: list[str] = []
        self.count, self.stop = 0, stop
        self._file, self.max_rows, self._room = file, max_rows, max_bytes
        self._positions: dict[str, int] = {}
        self._last: tuple[Sequence[str], list[int]] = ([], [])

    def place(self, columns: Sequence[str]) -> list[int]:
        """Where these columns go. Documents may bring new ones at any time."""
        if columns != self._last[0]:
            keys = columns if len(set(columns)) == len(columns) else distinct(columns)
            for key, column in zip(keys, columns, strict=True):
                if self._positions.setdefault(key, len(self.columns)) == len(self.columns):
                    self.columns.append(column)
            if len(self.columns) > MAX_COLUMNS:
                raise Problem(f"An export can have {MAX_COLUMNS:,} columns. Query for fewer.")
            self._last = columns, [self._positions[key] for key in keys]
        return self._last[1]

    def add(self, columns: Sequence[str], row: Sequence[Any]) -> bool:
        self.stop.check()
        positions = self.place(columns)
        cells: list[Any] = [None] * len(self.columns)
        for at, cell in zip(positions, row, strict=True):
            cells[at] = cell
        line = _encode(cells).encode() + b"\n"
        self._room -= len(line)
        if self._room < 0 or self.count == self.max_rows:
            return False
        self._file.write(line)
        self.count += 1
        return True

    def __iter__(self) -> Iterator[list[Any]]:
        self._file.seek(0)
        for line in self._file:
            self.stop.check()
            row = json.loads(line.decode())
            yield row + [None] * (len(self.columns) - len(row))
