"""SQL for what every turn does many times, where building a queryset would cost more than running it.

Code that a turn doesn't repeat uses the ORM. docs/measurements.md gives what these save.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction

from workspace.common.text import digest

#: An SQL expression. It frees a transaction's locks from a process that freezes while holding them.
END_IF_FROZEN = "set_config('idle_in_transaction_session_timeout', '5s', true)"


def execute(sql: str, values: Sequence[Any] | Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """Several statements make one round trip and one transaction. Returns the rows of the last.

    Their plans are kept, so whatever varies belongs in `values`, and a semicolon only between statements.
    """
    database: Any = connections[DEFAULT_DB_ALIAS]
    rows: list[tuple[Any, ...]] = database.run(sql, values)
    return rows


def insert(*rows: models.Model) -> None:
    """Saves new rows of one model, and gives them their ids. The database fills in the fields that it has defaults for."""
    if not rows:
        return
    meta = rows[0]._meta
    fields = [
        field
        for field in meta.concrete_fields
        if not (field is meta.auto_field or field.generated or field.has_db_default())
    ]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    one_row = f"({', '.join(['%s'] * len(fields))})"
    sql = f"INSERT INTO {meta.db_table} ({columns}) VALUES {', '.join([one_row] * len(rows))} RETURNING id"
    ids = execute(sql, [value for row in rows for value in _values_of(row, fields)])
    for row, (id,) in zip(rows, ids, strict=True):
        row.pk, row._state.adding, row._state.db = id, False, DEFAULT_DB_ALIAS


def update(row: models.Model, **changes: Any) -> None:
    """Sets a row's fields to plain values, and saves those fields."""
    fields: list[Any] = [row._meta.get_field(name) for name in changes]
    for name, value in changes.items():
        setattr(row, name, value)
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    execute(f"UPDATE {row._meta.db_table} SET {columns} WHERE id = %s", [*_values_of(row, fields), row.pk])


def _values_of(row: models.Model, fields: Sequence[Any]) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]


@contextmanager
def brief_transaction() -> Iterator[None]:
    """For locks that other runs wait on."""
    with transaction.atomic():
        execute(f"SELECT {END_IF_FROZEN}", [])
        yield


def lock(*name: object) -> None:
    """Held until the transaction ends, for what has no row to lock."""
    execute("SELECT pg_advisory_xact_lock(%s)", [_lock_number(*name)])


def locking(*name: object) -> str:
    """As `lock`, but the statement, to send with another. Only for a fixed name, since its plan is kept."""
    return f"SELECT pg_advisory_xact_lock({_lock_number(*name)})"


def _lock_number(*name: object) -> int:
    return int(digest("descant", *name)[:15], 16)
