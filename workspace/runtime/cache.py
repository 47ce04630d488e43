"""Redis as a cache. Whatever is here can be lost, so a failure is a miss."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import redis
from django.conf import settings

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 0.25
#: After a failure, how long to do without it, so that a silent Redis doesn't slow every step.
REST_SECONDS = 5
_resting_until = 0.0


def key(*parts: object) -> str:
    return ":".join(map(str, (settings.DESCANT_NAMESPACE, *parts)))


def attempt(command: Callable[[redis.Redis], Any]) -> Any:
    """None if Redis fails."""
    global _resting_until
    if time.monotonic() < _resting_until:
        return None
    try:
        return command(_client(settings.REDIS_URL))
    except (redis.RedisError, ValueError) as error:
        logger.info("The cache is unavailable: %s", type(error).__name__)
        _resting_until = time.monotonic() + REST_SECONDS
        return None


@contextmanager
def alone(job: str, seconds: int) -> Iterator[bool]:
    """Whether no other worker seems to be at it. For work that is wasteful, but harmless, to do twice."""
    ours = bool(attempt(lambda redis: redis.set(key("job", job), "", nx=True, ex=seconds)))
    try:
        yield ours
    finally:
        if ours:
            attempt(lambda redis: redis.delete(key("job", job)))


@cache
def _client(url: str) -> redis.Redis:
    return redis.Redis.from_url(
        url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS, retry=None
    )
