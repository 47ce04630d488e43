"""Lets sibling clones share one cached prefix.

A provider's cache entry is readable once its writer's reply has begun, so clones that start together
would all miss, and all pay to write. One goes first, and the others wait for its first word.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from django.conf import settings

from agents.harness.model import Delta, Request
from agents.runs.durability.leases import Lease
from workspace.common.text import digest
from workspace.runtime import cache
from workspace.runtime.stop import Stop

WAIT_SECONDS = 3
POLL_SECONDS = 0.02
#: A little less than the provider keeps an entry.
WARM_SECONDS = 270
#: Less saves too little, in money and of the provider's rate limit, to keep the member waiting.
LEAST_TOKENS = 4096

Listener = Callable[[Delta], None] | None


@contextmanager
def in_turn(lease: Lease, request: Request, stop: Stop, on_delta: Listener) -> Iterator[Listener]:
    """Yields the listener to make the call with."""
    if not (lease.step.reports_to_id and (key := _key_if_cacheable(request))):
        yield on_delta
        return
    leads = cache.attempt(lambda redis: redis.set(key, "writing", nx=True, ex=WAIT_SECONDS))
    deadline = time.monotonic() + WAIT_SECONDS
    while (
        not leads
        and cache.attempt(lambda redis: redis.get(key)) == b"writing"
        and time.monotonic() < deadline
    ):
        stop.sleep(POLL_SECONDS)
    begun = False

    def listen(delta: Delta) -> None:
        nonlocal begun
        if not begun and delta.kind != "restart":
            begun = True
            cache.attempt(lambda redis: redis.set(key, "warm", ex=WARM_SECONDS))
        if on_delta:
            on_delta(delta)

    try:
        yield listen
    finally:
        if leads and not begun:
            cache.attempt(lambda redis: redis.delete(key))


def _key_if_cacheable(request: Request) -> str | None:
    """For a first request whose shared part is worth waiting for."""
    if not settings.DESCANT_PROMPT_CACHING or len(request.messages) > 1:
        return None
    shared = replace(request, messages=[{"role": "user", "content": request.messages[0]["content"][:1]}])
    if shared.size // 4 < LEAST_TOKENS:
        return None
    return cache.key("prefix", digest(shared.model, shared.system, shared.tools, shared.messages))
