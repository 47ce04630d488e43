"""The feed for a client that asks for `render=html`: the same events, with the answer ready to show."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from agents.api.live import feed
from agents.api.live.browsers import Credential
from agents.api.plain.events import plain_draft_at
from agents.api.rendering import render
from agents.harness.events import EventType
from agents.models import Conversation
from agents.runs.answer.draft import draft_at
from workspace.tenants.models import Detail

#: It shows a client that its socket lives, which a browser can't tell from pings.
ALIVE: dict[str, Any] = {"seq": None, "run_id": None, "type": "alive", "data": {}}
#: After a draft, pieces gather for at least this long, and for several times what it took to render.
PAUSE_SECONDS, PAUSE_FACTOR, LONGEST_PAUSE_SECONDS = 0.05, 5, 1

Batch = list[dict[str, Any]]


async def follow(
    conversation: Conversation, after: int, token: Credential, detail: Detail
) -> AsyncIterator[Batch]:
    yield [ALIVE]
    drafts: dict[str, str] = {}
    earlier = partial(plain_draft_at if detail == Detail.PLAIN else draft_at, seq=after)
    async for events in feed.follow(conversation, after, token, detail):
        started = time.monotonic()
        if any(event["type"] in (EventType.TEXT, EventType.RESET, EventType.FINALIZE) for event in events):
            await asyncio.to_thread(_add_html, events, drafts, earlier)
        took = time.monotonic() - started
        yield events or [ALIVE]
        if 0 < len(events) < feed.BATCH and events[-1]["type"] == EventType.TEXT:
            await asyncio.sleep(min(LONGEST_PAUSE_SECONDS, max(PAUSE_SECONDS, took * PAUSE_FACTOR)))


def _add_html(events: Batch, drafts: dict[str, str], earlier: Callable[[str], str]) -> None:
    """To each `finalize`, and to the batch's last `text`, which gets the whole draft so far."""
    latest = None
    for event in events:
        run_id = event["run_id"]
        if event["type"] == EventType.TEXT and event["data"]:  # One that is withheld has none.
            if run_id not in drafts:
                drafts.clear()  # One run writes at a time.
                drafts[run_id] = earlier(run_id)  # What was written before the client connected.
            drafts[run_id] += event["data"]["text"]
            latest = event
        elif event["type"] == EventType.RESET and (not latest or latest["run_id"] == run_id):
            drafts[run_id], latest = "", None
        elif event["type"] == EventType.FINALIZE:
            event["data"]["html"], latest = render(event["data"]), None
    if latest:
        latest["data"]["html"] = render({"answer": drafts[latest["run_id"]]})
