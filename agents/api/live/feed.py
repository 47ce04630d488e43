"""A conversation's events from a cursor onwards, each once and in order.

They always come from the log, so a slow client costs no memory and a lost wake-up loses nothing.
"""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError

from agents.api.live.browsers import Credential, asker_of
from agents.api.live.wakeups import Listener, wakeups
from agents.api.plain.events import PlainStream
from agents.models import Conversation, Event, Run
from agents.runs.answer.withheld import shown_data
from workspace.common.errors import Problem
from workspace.db.statements import execute
from workspace.tenants.models import Detail, Member

logger = logging.getLogger(__name__)

BATCH = 200
QUIET_SECONDS = 5
_EVENTS = f"""
    SELECT seq, run_id::text, type, data, (
        SELECT group_id IS NOT NULL FROM {Member._meta.db_table}
        WHERE id = (SELECT member_id FROM {Conversation._meta.db_table} WHERE id = %(conversation)s)
    )
    FROM {Event._meta.db_table}
    WHERE conversation_id = %(conversation)s AND seq > %(after)s ORDER BY seq LIMIT {BATCH}
"""


def parse_cursor(text: str, conversation: Conversation) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 12):
        raise Problem("The cursor must be the `seq` of the last event that you have, or 0.")
    if int(text) > conversation.last_seq:
        raise Problem(f"The cursor is past this conversation's last event, which is {conversation.last_seq}.")
    return int(text)


def read_events(conversation_id: UUID, after: int, plain: PlainStream | None = None) -> list[dict[str, Any]]:
    """As the conversation's member may see them now."""
    rows = execute(_EVENTS, {"conversation": conversation_id, "after": after})
    events = [
        {"seq": seq, "run_id": run_id, "type": type, "data": json.loads(data)}
        for seq, run_id, type, data, _ in rows
    ]
    events = plain.screened(events) if plain else events
    has_a_group = rows and rows[0][-1]
    return _within_rights(events, conversation_id) if has_a_group else events


def _within_rights(events: list[dict[str, Any]], conversation_id: UUID) -> list[dict[str, Any]]:
    """The rights are read again for each batch, since a socket outlives a change of them."""
    found = Run.objects.filter(pk__in={event["run_id"] for event in events}).only("rights", "withheld_until")
    runs = {str(run.pk): run for run in found}
    member = Member.objects.select_related("tenant", "group").filter(conversations=conversation_id).first()
    return [
        event | {"data": shown_data(run, member.rights, event["seq"], event["type"], event["data"])}
        for event in events
        if member and (run := runs.get(event["run_id"]))
    ]


async def follow(
    conversation: Conversation, after: int, token: Credential, detail: Detail
) -> AsyncIterator[list[dict[str, Any]]]:
    """Yields batches until the token stops being valid. An empty one means that all is quiet."""
    conversation_id = conversation.pk
    plain = PlainStream(conversation_id, after) if detail == Detail.PLAIN else None
    with wakeups.listening(conversation_id, listener := Listener(token, after)):
        listener.woken.set()
        while True:
            events = []
            try:
                if time.monotonic() - listener.checked >= QUIET_SECONDS:
                    if not await asyncio.to_thread(asker_of, token):
                        return
                    listener.checked = time.monotonic()
                if listener.woken.is_set():
                    listener.woken.clear()
                    events = await asyncio.to_thread(read_events, conversation_id, listener.after, plain)
            except (OperationalError, InterfaceError) as error:
                logger.warning("Could not read events: %s", error)
                listener.woken.clear()  # The poll wakes it when the database is back.
            if events:
                listener.after = events[-1]["seq"]
                yield events
            if len(events) == BATCH:
                listener.woken.set()
            try:
                await asyncio.wait_for(listener.woken.wait(), QUIET_SECONDS)
            except TimeoutError:
                yield []
