"""Small things that every app needs from the database."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection, models, transaction

from workspace.text import digest

#: An SQL expression. It frees a transaction's locks from a process that freezes while holding them.
END_IF_FROZEN = "set_config('idle_in_transaction_session_timeout', '5s', true)"


class OrderedJSONField(models.Field):
    """JSON kept as text.

    jsonb sorts keys, which would change a MongoDB `$sort` and the bytes of a cached prompt, and it
    refuses U+0000.
    """

    def db_type(self, connection: Any) -> str:
        return "text"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return self.dump(value)

    @staticmethod
    def dump(value: Any) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"), allow_nan=False)


def execute(sql: str, values: Sequence[Any] | Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """For what every step does many times, where the ORM would cost more than the query.

    Several statements make one round trip and one transaction. Returns the rows of all of them.
    """
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        raw = cursor.cursor
        return [row for result in raw.results() if result.pgresult.nfields for row in result.fetchall()]


def release_connection() -> None:
    """Hand this thread's connection back to the pool. Call it before waiting on anything else."""
    if not connection.in_atomic_block:
        connection.close()


@contextmanager
def brief_transaction() -> Iterator[None]:
    """For locks that other runs wait on."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {END_IF_FROZEN}")
        yield


def lock(*name: object) -> None:
    """Held until the transaction ends, for what has no row to lock."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [int(digest("descant", *name)[:15], 16)])
