"""Small things that every app needs from the database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction

from workspace.common.text import digest
from workspace.db.backend.base import DatabaseWrapper
from workspace.db.backend.plans import Values

#: An SQL expression. It frees a transaction's locks from a process that freezes while holding them.
END_IF_FROZEN = "set_config('idle_in_transaction_session_timeout', '5s', true)"


def execute(sql: str, values: Values) -> list[tuple[Any, ...]]:
    """For what every step does many times, where the ORM would cost more than the query.

    Several statements make one round trip and one transaction. Returns the rows of the last.
    Their plans are kept, so whatever varies belongs in `values`.
    """
    return _database().run(sql, values)


def write(sql: str, values: Values) -> None:
    """For a statement whose result nobody needs.

    In a transaction it travels with the next statement or the commit, which is where its error would be raised.
    """
    _database().run_soon(sql, values)


def insert(*rows: models.Model) -> None:
    """Saves new rows of one model, as `write` does. They don't learn their ids."""
    if rows:
        write(*_insertion(rows))


def insert_with_ids(*rows: models.Model) -> None:
    """As `insert`, but at once."""
    sql, values = _insertion(rows)
    for row, (id,) in zip(rows, execute(f"{sql} RETURNING id", values), strict=True):
        row.pk, row._state.adding, row._state.db = id, False, DEFAULT_DB_ALIAS


def update(row: models.Model, **changes: Any) -> None:
    """Sets fields to plain values, and saves them as `write` does."""
    fields: list[Any] = [row._meta.get_field(name) for name in changes]
    for name, value in changes.items():
        setattr(row, name, value)
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    write(f"UPDATE {row._meta.db_table} SET {columns} WHERE id = %s", [*_values_of(row, fields), row.pk])


def _insertion(rows: Sequence[models.Model]) -> tuple[str, list[Any]]:
    """The database fills in the fields that it has defaults for."""
    meta = rows[0]._meta
    fields = [
        each for each in meta.concrete_fields if each is not meta.auto_field and not each.has_db_default()
    ]
    columns, places = (
        ", ".join(f'"{field.column}"' for field in fields),
        f"({', '.join(['%s'] * len(fields))})",
    )
    values = [value for row in rows for value in _values_of(row, fields)]
    return f"INSERT INTO {meta.db_table} ({columns}) VALUES {', '.join([places] * len(rows))}", values


def _values_of(row: models.Model, fields: Sequence[Any]) -> list[Any]:
    database = _database()
    return [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]


def _database() -> DatabaseWrapper:
    return cast(DatabaseWrapper, connections[DEFAULT_DB_ALIAS])


def release_connection() -> None:
    """Hand this thread's connection back to the pool. Call it before waiting on anything else."""
    if (database := _database()).connection is not None and not database.in_atomic_block:
        database.close()


@contextmanager
def brief_transaction() -> Iterator[None]:
    """For locks that other runs wait on."""
    with transaction.atomic():
        write(f"SELECT {END_IF_FROZEN}", [])
        yield


def lock(*name: object) -> None:
    """Held until the transaction ends, for what has no row to lock."""
    execute("SELECT pg_advisory_xact_lock(%s)", [int(digest("descant", *name)[:15], 16)])
