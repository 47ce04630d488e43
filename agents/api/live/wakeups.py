"""Tells a web process's listeners when to read. The channel layer does it at once, and a poll covers for it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from channels.layers import get_channel_layer
from django.conf import settings
from django.db import Error as DatabaseError

from agents.api.live.browsers import Credential
from agents.models import Conversation
from agents.runs.waiting import abandonment
from workspace.db.statements import execute
from workspace.tenants.actions import live_among

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
REPORT_SECONDS = 5
_LAST_SEQS = f"SELECT id, last_seq FROM {Conversation._meta.db_table} WHERE id = ANY(%s::uuid[])"


@dataclass(eq=False)
class Listener:
    token: Credential = field(repr=False)
    #: The last event that it has read.
    after: int
    #: When its token was last known to be valid.
    checked: float = field(default_factory=time.monotonic)
    woken: asyncio.Event = field(default_factory=asyncio.Event)


def _look(groups: list[str], tokens: set[str]) -> tuple[dict[str, int], set[str]]:
    return {id.hex: last_seq for id, last_seq in execute(_LAST_SEQS, [groups])}, live_among(tokens)


class _Wakeups:
    """One channel per web process, in the group of every conversation that somebody here follows."""

    def __init__(self) -> None:
        self._listeners: dict[str, set[Listener]] = {}
        self._joined: set[str] = set()
        self._changed = asyncio.Event()
        self._left: set[str] = set()
        self._task: asyncio.Future[Any] | None = None

    @contextlib.contextmanager
    def listening(self, conversation_id: UUID, listener: Listener) -> Iterator[None]:
        if not self._task:
            self._task = asyncio.gather(self._run(), self._poll(), self._report_listeners())
        group = conversation_id.hex
        self._listeners.setdefault(group, set()).add(listener)
        self._resync()
        try:
            yield
        finally:
            self._listeners[group].remove(listener)
            if not self._listeners[group]:
                del self._listeners[group]
                self._left.add(group)
            self._resync()

    def _resync(self) -> None:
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

    async def _poll(self) -> None:
        """Two queries for all listeners, since one each would fill a process that has a thousand."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            self._resync()
            listeners = [(group, each) for group, members in self._listeners.items() for each in members]
            if not listeners:
                continue
            tokens = {each.token for _, each in listeners if isinstance(each.token, str)}
            started = time.monotonic()
            try:
                last_seqs, live = await asyncio.to_thread(_look, list(self._listeners), tokens)
            except DatabaseError as error:
                logger.warning("Could not look for events: %s", error)
                continue
            for group, listener in listeners:
                if listener.token in live:
                    listener.checked = started
                if last_seqs.get(group, 0) > listener.after:
                    listener.woken.set()

    async def _report_listeners(self) -> None:
        while True:
            await asyncio.sleep(min(REPORT_SECONDS, settings.DESCANT_ABANDON_SECONDS / 4 or REPORT_SECONDS))
            watched, self._left = [*self._listeners, *self._left], set()
            if watched and settings.DESCANT_ABANDON_SECONDS:
                with contextlib.suppress(DatabaseError):
                    await asyncio.to_thread(abandonment.mark_watched, watched)

    def count(self) -> int:
        return sum(map(len, list(self._listeners.values())))

    async def _receive(self, layer: Any, channel: str) -> None:
        while True:
            self._wake((await layer.receive(channel))["conversation"])

    def _wake(self, group: str) -> None:
        for listener in self._listeners.get(group, ()):
            listener.woken.set()


wakeups = _Wakeups()
