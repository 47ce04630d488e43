"""Every write to a conversation happens inside `changing`, which holds the conversation's row lock.

One lock, always taken first, numbers events without gaps, rules out deadlocks, and lets a step
check that it still owns its lease in the same transaction as its writes.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction

from agents.harness.events import EventType
from agents.models import Conversation, Event, Run, Step
from agents.runs.durability.waking import wake_listeners
from workspace.db.fields import OrderedJSONField
from workspace.db.statements import END_IF_FROZEN, execute, release_connection, write

NewEvent = tuple[EventType, dict[str, Any]]
#: A step, and the owner that it must still have.
Holder = tuple[int, UUID | None]

_LOCK = f"SELECT {END_IF_FROZEN} FROM {Conversation._meta.db_table} WHERE id = %(conversation)s FOR NO KEY UPDATE;"
# In a later statement than the lock, so that it sees what was committed during the wait.
_HELD = f"EXISTS (SELECT FROM {Step._meta.db_table} WHERE id = %(step)s AND owner = %(owner)s)"
_OPEN = f"""
    {_LOCK} SELECT last_result, clock_timestamp(), {{question}} FROM {Conversation._meta.db_table}
    WHERE id = %(conversation)s AND (%(step)s IS NULL OR {_HELD})
"""
_APPEND = f"""
    counted AS (
        UPDATE {Conversation._meta.db_table}
        SET last_seq = last_seq + %(count)s, last_result = greatest(last_result, %(last_result)s)
        WHERE id = %(conversation)s AND {{allowed}} RETURNING last_seq - %(count)s AS before
    ), appended AS (
        INSERT INTO {Event._meta.db_table} (conversation_id, seq, run_id, type, data)
        SELECT %(conversation)s, before + number, (event ->> 0)::uuid, event ->> 1, event ->> 2
        FROM counted, json_array_elements(%(events)s) WITH ORDINALITY AS new (event, number)
    )
"""
_APPEND_LOCKED = f"WITH {_APPEND.format(allowed='true')} SELECT"
_APPEND_IF = f"{_LOCK} WITH {{clauses}}, {_APPEND.format(allowed='EXISTS (TABLE outcome)')} TABLE outcome"


class LeaseLost(Exception):
    """The run was cancelled, or another worker has taken the step. Nothing more may be written."""


class Change:
    def __init__(self, conversation_id: UUID, last_result: int, now: datetime, answer: Any) -> None:
        self.conversation_id = conversation_id
        self.last_result = last_result
        #: By the database's clock, which is the only one that all processes share.
        self.now = now
        #: To what `changing` was asking.
        self.answer = answer
        self.events: list[tuple[Run, NewEvent]] = []
        self.afterwards: list[Callable[[], object]] = []

    def emit(self, run: Run, type: EventType, data: dict[str, Any] | None = None) -> None:
        self.events.append((run, (type, data or {})))


@contextmanager
def changing(
    conversation_id: UUID, holder: Holder | None = None, asking: str = "NULL", **values: Any
) -> Iterator[Change]:
    """`asking` is an SQL expression with named `values`. It is read under the lock, and spares a round trip."""
    try:
        with transaction.atomic(durable=True):
            if not (
                rows := execute(_OPEN.format(question=asking), values | _values(conversation_id, holder))
            ):
                raise LeaseLost if holder else Conversation.DoesNotExist
            [(last_result, now, answer)] = rows
            yield (change := Change(conversation_id, last_result, now, answer))
            if change.events or change.last_result != last_result:
                write(_APPEND_LOCKED, _values(conversation_id, None, change.events, change.last_result))
    finally:
        release_connection()
    if change.events:
        wake_listeners(conversation_id, (type for _, (type, _) in change.events))
    for action in change.afterwards:
        action()


def change_at_once(
    run: Run, clauses: str, events: Sequence[NewEvent], /, **values: Any
) -> tuple[Any, ...] | None:
    """A change in one round trip, so that the lock is never held while Python runs.

    `clauses` are those of a WITH, and one is named `outcome`. If it has a row, that is returned and the
    events are added.
    """
    values = _values(run.conversation_id, None, [(run, each) for each in events]) | values
    try:
        rows = execute(_APPEND_IF.format(clauses=clauses), values)
    finally:
        release_connection()
    if rows and events:
        wake_listeners(run.conversation_id, (type for type, _ in events))
    return rows[0] if rows else None


def emit_alone(run: Run, holder: Holder, events: Sequence[NewEvent]) -> None:
    if not change_at_once(
        run, f"outcome AS (SELECT 1 WHERE {_HELD})", events, step=holder[0], owner=holder[1]
    ):
        raise LeaseLost


def _values(
    conversation_id: UUID,
    holder: Holder | None,
    events: Sequence[tuple[Run, NewEvent]] = (),
    last_result: int = 0,
) -> dict[str, Any]:
    step, owner = holder or (None, None)
    rows = [(str(run.id), type, OrderedJSONField.dump(data)) for run, (type, data) in events]
    return {"conversation": conversation_id, "step": step, "owner": owner, "last_result": last_result} | {
        "events": json.dumps(rows),
        "count": len(rows),
    }
