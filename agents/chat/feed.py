"""A conversation's events from a cursor onwards, each once and in order.

They always come from the log. The channel layer only says when to look, and a slow poll covers
for it, so a slow client costs no memory and a lost wake-up loses nothing.
"""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError

from agents.chat.browsers import Credential, member_of
from agents.harness.events import EventType
from agents.models import Conversation, Event
from agents.runs import abandonment
from workspace.database import execute
from workspace.errors import Problem

logger = logging.getLogger(__name__)

BATCH = 200
POLL_SECONDS_WHILE_ACTIVE = 1
POLL_SECONDS = 5
_EVENTS = f"""
    SELECT seq, run_id::text, type, data FROM {Event._meta.db_table}
    WHERE conversation_id = %s AND seq > %s ORDER BY seq LIMIT {BATCH}
"""

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run code that uses the database, and hand the connection back."""
    result: T = await database_sync_to_async(function, thread_sensitive=False)(*args, **kwargs)
    return result


def parse_cursor(text: str, conversation: Conversation) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 12):
        raise Problem("The cursor must be the `seq` of the last event that you have, or 0.")
    if int(text) > conversation.last_seq:
        raise Problem(f"The cursor is past this conversation's last event, which is {conversation.last_seq}.")
    return int(text)


def read_events(conversation_id: UUID, after: int) -> list[dict[str, Any]]:
    return [
        {"seq": seq, "run_id": run_id, "type": type, "data": json.loads(data)}
        for seq, run_id, type, data in execute(_EVENTS, [conversation_id, after])
    ]


async def follow(conversation_id: UUID, after: int, token: Credential) -> AsyncIterator[list[dict[str, Any]]]:
    """Yields batches until the token stops being valid. An empty one means that all is quiet."""
    active, checked = True, time.monotonic()
    with wakeups.listening(conversation_id) as woken:
        while True:
            woken.clear()
            try:
                if time.monotonic() - checked >= POLL_SECONDS:
                    if not await in_thread(member_of, token):
                        return
                    checked = time.monotonic()
                events = await in_thread(read_events, conversation_id, after)
            except (OperationalError, InterfaceError) as error:
                logger.warning("Could not read events: %s", error)
                events = []
            if events:
                after, active = events[-1]["seq"], events[-1]["type"] != EventType.DONE
                yield events
            if len(events) < BATCH:
                try:
                    await asyncio.wait_for(
                        woken.wait(), POLL_SECONDS_WHILE_ACTIVE if active else POLL_SECONDS
                    )
                except TimeoutError:
                    wakeups.resync()
                    yield []


class _Wakeups:
    """One channel per web process, in the group of every conversation that somebody here follows."""

    def __init__(self) -> None:
        self._listeners: dict[str, set[asyncio.Event]] = {}
        self._joined: set[str] = set()
        self._changed = asyncio.Event()
        self._left: set[str] = set()
        self._task: asyncio.Future[Any] | None = None

    @contextlib.contextmanager
    def listening(self, conversation_id: UUID) -> Iterator[asyncio.Event]:
        if not self._task:
            self._task = asyncio.gather(self._run(), self._report_listeners())
        group, woken = conversation_id.hex, asyncio.Event()
        self._listeners.setdefault(group, set()).add(woken)
        self.resync()
        try:
            yield woken
        finally:
            self._listeners[group].remove(woken)
            if not self._listeners[group]:
                del self._listeners[group]
                self._left.add(group)
            self.resync()

    def resync(self) -> None:
        if self._joined != self._listeners.keys():
            self._changed.set()

    async def _run(self) -> None:
        layer, channel, receiver = get_channel_layer(), None, None
        while await self._changed.wait():
            self._changed.clear()
            try:
                channel = channel or await layer.new_channel()
                receiver = receiver or asyncio.create_task(self._receive(layer, channel))
                for group in self._listeners.keys() - self._joined:
                    await layer.group_add(group, channel)
                    self._joined.add(group)
                    self._wake(group)  # For what was written while we were joining.
                for group in self._joined - self._listeners.keys():
                    self._joined.remove(group)
                    await layer.group_discard(group, channel)
            except Exception as error:
                logger.info("Redis is unreachable, so listeners poll: %s", error)
                await asyncio.sleep(1)

    async def _report_listeners(self) -> None:
        while True:
            await asyncio.sleep(min(POLL_SECONDS, settings.DESCANT_ABANDON_SECONDS / 4 or POLL_SECONDS))
            watched, self._left = [*self._listeners, *self._left], set()
            if watched and settings.DESCANT_ABANDON_SECONDS:
                with contextlib.suppress(DatabaseError):
                    await in_thread(abandonment.mark_watched, watched)

    def count(self) -> int:
        return sum(map(len, list(self._listeners.values())))

    async def _receive(self, layer: Any, channel: str) -> None:
        while True:
            self._wake((await layer.receive(channel))["conversation"])

    def _wake(self, group: str) -> None:
        for woken in self._listeners.get(group, ()):
            woken.set()


wakeups = _Wakeups()
