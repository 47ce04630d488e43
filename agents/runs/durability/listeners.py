"""Tells web processes that a conversation has new events. A burst of progress gets few wake-ups."""

import asyncio
import logging
import threading
from collections.abc import Iterable
from uuid import UUID

from channels.layers import get_channel_layer

from agents.harness.events import EventType
from workspace.runtime import background

logger = logging.getLogger(__name__)

GAP_SECONDS = 0.1
_PROGRESS = {EventType.CLONE, EventType.TOOL_CALL, EventType.TOOL_RESULT, EventType.RESEARCH}
_lock = threading.Lock()
#: Has only the conversations that were woken within the gap.
_written_since_waking: dict[UUID, bool] = {}


def wake_listeners(conversation_id: UUID, events: Iterable[EventType]) -> None:
    if not _PROGRESS.issuperset(events):
        background.submit(_send(conversation_id))
        return
    with _lock:
        was_just_woken = conversation_id in _written_since_waking
        _written_since_waking[conversation_id] = was_just_woken
    if not was_just_woken:
        background.submit(_send_until_quiet(conversation_id))


async def _send_until_quiet(conversation_id: UUID) -> None:
    while True:
        await _send(conversation_id)
        await asyncio.sleep(GAP_SECONDS)
        with _lock:
            if not _written_since_waking.pop(conversation_id):
                return
            _written_since_waking[conversation_id] = False


async def _send(conversation_id: UUID) -> None:
    try:
        await get_channel_layer().group_send(conversation_id.hex, {"conversation": conversation_id.hex})
    except Exception as error:  # Listeners also poll, so a lost wake-up only delays them.
        logger.info("Could not wake listeners: %s", error)
