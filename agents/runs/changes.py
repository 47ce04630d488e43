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
from agents.runs.waking import wake_listeners
from workspace.database import END_IF_FROZEN, OrderedJSONField, execute, release_connection, write

NewEvent = tuple[EventType, dict[str, Any]]
#: A step, and the owner that it must still have.
Holder = tuple[int, UUID | None]

_LOCK = f"""
    SELECT last_result, clock_timestamp(), {END_IF_FROZEN}
    FROM {Conversation._meta.db_table} WHERE id = %(conversation)s FOR NO KEY UPDATE;
"""
# A statement of its own, so that it sees what was committed during the wait for the lock.
_HELD = f"SELECT 1 FROM {Step._meta.db_table} WHERE id = %(step)s AND owner = %(owner)s"
_APPEND = f"""
    WITH counted AS (
        UPDATE {Conversation._meta.db_table}
        SET last_seq = last_seq + %(count)s, last_result = greatest(last_result, %(last_result)s)
        WHERE id = %(conversation)s AND {{allowed}} RETURNING last_seq - %(count)s AS before
    )
    INSERT INTO {Event._meta.db_table} (conversation_id, seq, run_id, type, data)
    SELECT %(conversation)s, before + number, (event ->> 0)::uuid, event ->> 1, event ->> 2
    FROM counted, json_array_elements(%(events)s) WITH ORDINALITY AS new (event, number)
"""
_APPEND_LOCKED = _APPEND.format(allowed="true")
_APPEND_IF_HELD = _LOCK + _APPEND.format(allowed=f"EXISTS ({_HELD})") + " RETURNING 1"


class LeaseLost(Exception):
    """The run was cancelled, or another worker has taken the step. Nothing more may be written."""


class Change:
    def __init__(self, conversation_id: UUID, last_result: int, now: datetime) -> None:
        self.conversation_id = conversation_id
        self.last_result = last_result
        #: By the database's clock, which is the only one that all processes share.
        self.now = now
        self.events: list[tuple[Run, NewEvent]] = []
        self.afterwards: list[Callable[[], object]] = []

    def emit(self, run: Run, type: EventType, data: dict[str, Any] | None = None) -> None:
        self.events.append((run, (type, data or {})))


@contextmanager
def changing(conversation_id: UUID, holder: Holder | None = None) -> Iterator[Change]:
    try:
        with transaction.atomic(durable=True):
            rows = execute(_LOCK + _HELD * bool(holder), _values(conversation_id, holder))
            if len(rows) < 1 + bool(holder):
                raise LeaseLost if holder else Conversation.DoesNotExist
            last_result, now, _ = rows[0]
            yield (change := Change(conversation_id, last_result, now))
            if change.events or change.last_result != last_result:
                write(_APPEND_LOCKED, _values(conversation_id, None, change.events, change.last_result))
    finally:
        release_connection()
    if change.events:
        wake_listeners(conversation_id, at_once=any(type == EventType.DONE for _, (type, _) in change.events))
    for action in change.afterwards:
        action()


def emit_alone(run: Run, holder: Holder, events: Sequence[NewEvent]) -> None:
    """A change that only adds events. It takes one round trip, so the lock is never held while Python runs."""
    try:
        rows = execute(
            _APPEND_IF_HELD, _values(run.conversation_id, holder, [(run, each) for each in events])
        )
    finally:
        release_connection()
    if len(rows) <= len(events):
        raise LeaseLost
    wake_listeners(run.conversation_id)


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
