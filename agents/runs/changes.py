"""Every write to a conversation happens inside `changing`, which holds the conversation's row lock.

One lock, always taken first, numbers events without gaps, rules out deadlocks, and lets a step
check that it still owns its lease in the same transaction as its writes.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from channels.layers import get_channel_layer
from django.db import connection, transaction

from agents.harness.events import EventType
from agents.models import Conversation, Event, Run
from workspace import background
from workspace.database import END_IF_FROZEN, release_connection

logger = logging.getLogger(__name__)

_LOCK = f"""
    SELECT last_seq, last_result, clock_timestamp(), {END_IF_FROZEN}
    FROM {Conversation._meta.db_table} WHERE id = %s FOR NO KEY UPDATE
"""


class Change:
    def __init__(self, conversation_id: UUID, last_seq: int, last_result: int, now: datetime) -> None:
        self.conversation_id = conversation_id
        self.last_seq = last_seq
        self.last_result = last_result
        #: By the database's clock, which is the only one that all processes share.
        self.now = now
        self.events: list[Event] = []
        self.afterwards: list[Callable[[], object]] = []

    def emit(self, run: Run, type: EventType, data: dict[str, Any] | None = None) -> None:
        self.last_seq += 1
        self.events.append(
            Event(
                conversation_id=self.conversation_id,
                seq=self.last_seq,
                run_id=run.id,
                type=type,
                data=data or {},
            )
        )


@contextmanager
def changing(conversation_id: UUID) -> Iterator[Change]:
    try:
        with transaction.atomic(durable=True):
            with connection.cursor() as cursor:
                cursor.execute(_LOCK, [conversation_id])
                if not (row := cursor.fetchone()):
                    raise Conversation.DoesNotExist
            change = Change(conversation_id, *row[:3])
            yield change
            Event.objects.bulk_create(change.events)
            if (change.last_seq, change.last_result) != row[:2]:
                Conversation.objects.filter(pk=conversation_id).update(
                    last_seq=change.last_seq, last_result=change.last_result
                )
    finally:
        release_connection()
    if change.events:
        background.submit(_wake_listeners(conversation_id))
    for action in change.afterwards:
        action()


async def _wake_listeners(conversation_id: UUID) -> None:
    try:
        await get_channel_layer().group_send(conversation_id.hex, {"conversation": conversation_id.hex})
    except Exception as error:  # Listeners also poll, so a lost wake-up only delays them.
        logger.info("Could not wake listeners: %s", error)
