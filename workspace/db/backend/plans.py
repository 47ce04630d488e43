"""Has PostgreSQL keep the plans of a connection's statements, since making one costs more than running it.

psycopg prepares only statements that travel alone. Through EXECUTE, several still share a round trip.
"""

import math
import re
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from cachetools import LRUCache
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from workspace.common.text import digest

Values = Sequence[Any] | Mapping[str, Any]
#: A type's oid, or the SQL of a value that is part of the plan.
_Kind = int | str

#: For each connection. Other statements are planned each time.
MAX_PLANS = 200
MAX_VALUES = 100
#: A plan made for a small table may scan all of it, and autovacuum can take a minute to see that it grew.
REPLAN_AFTER_ROWS = 50_000
_REVIEW = b"""
    SELECT pg_backend_pid(), pg_stat_get_db_tuples_inserted(oid) FROM pg_database WHERE datname = current_database()
"""
_PLACE = re.compile(r"%(?:\((\w+)\))?s|%%")
_CONSTANTS = {None: "NULL", True: "true", False: "false"}
_INT4, _NUMERIC = (psycopg.postgres.types[name].oid for name in ("int4", "numeric"))


class Plans:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._pgconn = connection.pgconn
        #: Kept, because a new one must look up each type again.
        self.transformer = Transformer(connection)
        self.reviewed_at = float("-inf")
        self._names: dict[tuple[_Kind, ...], bytes] = {}
        self._met: LRUCache[tuple[_Kind, ...], bool] = LRUCache(MAX_PLANS)
        self._has_own_session = False
        self._rows_when_planned = 0

    def review(self) -> None:
        """A round trip, which also shows that the connection works."""
        result = checked(self._pgconn.exec_(_REVIEW))
        pid, rows = (int(result.get_value(0, column) or 0) for column in (0, 1))
        # A pooler such as PgBouncer makes up a process id, and may give each transaction another session.
        self._has_own_session = pid == self._pgconn.backend_pid
        if abs(rows - self._rows_when_planned) > REPLAN_AFTER_ROWS:
            if self._names:
                checked(self._pgconn.exec_(b"DISCARD PLANS"))
            self._rows_when_planned = rows
        self.reviewed_at = time.monotonic()

    def filled(self, sql: str, values: Values) -> bytes:
        """`sql` may have a semicolon only between statements."""
        given: Any = values
        return b";".join(self._filled(text, [given[key] for key in keys]) for text, keys in _statements(sql))

    def _filled(self, text: str, values: list[Any]) -> bytes:
        literals = list(map(self.transformer.as_literal, values))
        if self._has_own_session and len(values) <= MAX_VALUES:
            kinds = list(map(self._kind, values))
            if name := self._names.get((text, *kinds)) or self._prepare(text, kinds):
                arguments = [each for each, kind in zip(literals, kinds, strict=True) if type(kind) is int]
                return b"EXECUTE %s(%s)" % (name, b",".join(arguments)) if arguments else b"EXECUTE " + name
        return text.format(*map(bytes.decode, literals)).encode()

    def _kind(self, value: Any) -> _Kind:
        """As the value's literal has, so that it makes no difference whether the plan is kept."""
        if value is None or type(value) is bool:
            return _CONSTANTS[value]
        if isinstance(value, int) and abs(value) < 2**31:
            return _INT4
        if isinstance(value, float) and math.isfinite(value):
            return _NUMERIC
        return self.transformer.get_dumper(value, PyFormat.TEXT).oid

    def _prepare(self, text: str, kinds: list[_Kind]) -> bytes | None:
        """Only when it comes again, since this costs a round trip."""
        key = text, *kinds
        if len(self._names) >= MAX_PLANS:
            return None
        if not self._met.pop(key, False):
            self._met[key] = True
            return None
        name, numbers = f"descant_{digest(text, kinds)}".encode(), count(1)
        sql = text.format(*(kind if isinstance(kind, str) else f"${next(numbers)}" for kind in kinds))
        checked(self._pgconn.prepare(name, sql.encode(), [kind for kind in kinds if isinstance(kind, int)]))
        self._names[key] = name
        return name


def checked(result: PGresult) -> PGresult:
    if result.status == ExecStatus.FATAL_ERROR:
        raise error_from_result(result)
    return result


@lru_cache(1024)
def _statements(sql: str) -> list[tuple[str, list[int | str]]]:
    """Each as a format string, with the positions or names of its values."""
    positions = count()

    def parsed(text: str) -> tuple[str, list[int | str]]:
        keys: dict[int | str, int] = {}

        def place(match: re.Match[str]) -> str:
            return (
                "%" if match[0] == "%%" else f"{{{keys.setdefault(match[1] or next(positions), len(keys))}}}"
            )

        return _PLACE.sub(place, text.replace("{", "{{").replace("}", "}}")), list(keys)

    return [parsed(text) for text in sql.split(";") if text.strip()]
