"""Every write to a conversation happens inside `changing`, which holds the conversation's row lock.

One lock, always taken first, numbers events without gaps, rules out deadlocks, and lets a step
check that it still owns its lease in the same transaction as its writes.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from agents.harness.events import EventType
from agents.models import Conversation, Event, Run, Step
from agents.runs.durability.listeners import wake_listeners
from workspace.db.fields import OrderedJSONField
from workspace.db.statements import END_IF_FROZEN, execute

NewEvent = tuple[EventType, dict[str, Any]]

_LOCK = f"SELECT {END_IF_FROZEN} FROM {Conversation._meta.db_table} WHERE id = %(conversation)s FOR NO KEY UPDATE;"
# This must be in a later statement than the lock, so that it sees what was committed during the wait.
_STILL_HELD = f"EXISTS (SELECT FROM {Step._meta.db_table} WHERE id = %(step)s AND owner = %(owner)s)"
_OPEN = f"""
    {_LOCK} SELECT last_result, clock_timestamp() FROM {Conversation._meta.db_table}
    WHERE id = %(conversation)s AND (%(step)s IS NULL OR {_STILL_HELD})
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


class Holder(NamedTuple):
    """A step, and the owner that it must still have for a write to be allowed."""

    step: int | None = None
    owner: UUID | None = None


class LeaseLost(Exception):
    """The run was cancelled, or another worker has taken the step. Nothing more may be written."""


@dataclass
class Change:
    """One transaction on a conversation."""

    conversation_id: UUID
    #: The number of the conversation's newest result. Whoever stores another adds one.
    last_result: int
    #: By the database's clock, which is the only one that all processes share.
    now: datetime
    events: list[tuple[Run, NewEvent]] = field(default_factory=list)
    #: Called once the transaction has committed and its connection is back in the pool.
    after_commit: list[Callable[[], object]] = field(default_factory=list)

    def emit(self, run: Run, type: EventType, data: dict[str, Any] | None = None) -> None:
        self.events.append((run, (type, data or {})))


@contextmanager
def changing(conversation_id: UUID, holder: Holder | None = None) -> Iterator[Change]:
    """Locks the conversation, and adds the change's events when the block ends.

    Raises LeaseLost if `holder` no longer has its step, and else DoesNotExist if the conversation is gone.
    """
    with transaction.atomic(durable=True):
        if not (rows := execute(_OPEN, {"conversation": conversation_id, **(holder or Holder())._asdict()})):
            raise LeaseLost if holder else Conversation.DoesNotExist
        [(last_result, now)] = rows
        change = Change(conversation_id, last_result, now)
        yield change
        if change.events or change.last_result != last_result:
            execute(_APPEND_LOCKED, _to_append(conversation_id, change.events, change.last_result))
    if change.events:
        wake_listeners(conversation_id, (type for _, (type, _) in change.events))
    for action in change.after_commit:
        action()


def change_at_once(
    run: Run, clauses: str, values: dict[str, Any], events: Sequence[NewEvent]
) -> tuple[Any, ...] | None:
    """A change in one round trip, so that the lock is never held while Python runs.

    `clauses` are those of a WITH, and one is named `outcome`. If it has a row, that is returned and the
    events are added.
    """
    values = values | _to_append(run.conversation_id, [(run, each) for each in events])
    rows = execute(_APPEND_IF.format(clauses=clauses), values)
    if rows and events:
        wake_listeners(run.conversation_id, (type for type, _ in events))
    return rows[0] if rows else None


def emit_at_once(run: Run, holder: Holder, events: Sequence[NewEvent]) -> None:
    """For a change that only adds events, as each piece of streamed text does."""
    if not change_at_once(run, f"outcome AS (SELECT 1 WHERE {_STILL_HELD})", holder._asdict(), events):
        raise LeaseLost


def _to_append(
    conversation_id: UUID, events: Sequence[tuple[Run, NewEvent]], last_result: int = 0
) -> dict[str, Any]:
    rows = [(str(run.id), type, OrderedJSONField.dump(data)) for run, (type, data) in events]
    return {
        "conversation": conversation_id,
        "last_result": last_result,
        "events": json.dumps(rows),
        "count": len(rows),
    }
