"""Rate limits. The counts are in Redis, so processes share them, and nothing is refused while it is down."""

from django.conf import settings
from django.db.models import Model
from redis import Redis

from workspace.common.errors import Problem
from workspace.common.text import digest
from workspace.runtime import cache

API_WINDOW_SECONDS = 60
# A script, so that no count is ever left without an expiry.
_ADD = """
local count = redis.call('INCRBY', KEYS[1], ARGV[1])
if redis.call('TTL', KEYS[1]) < 0 then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
return {count, redis.call('TTL', KEYS[1])}
"""


class RateLimited(Problem):
    code = "rate_limited"
    status = 429

    def __init__(self, what: str, seconds: int) -> None:
        super().__init__(f"Too many {what}. Try again in {seconds} s.")
        self.retry_after = seconds


def count(what: str, who: str, limit: float, seconds: int, amount: int = 1) -> None:
    """The window opens with the first count. A limit of zero is none."""

    def add(redis: Redis) -> object:
        return redis.eval(_ADD, 1, cache.key("rate", digest(what, who)), str(amount), str(seconds))

    if limit and (counted := cache.attempt(add)) and amount > 0 and counted[0] > limit:
        raise RateLimited(what, max(1, counted[1]))


def count_request(caller: Model | None, address: str = "") -> None:
    """By member rather than by token, since tokens can be minted at will. Strangers count by address."""
    who = f"{caller._meta.label} {caller.pk}" if caller else address
    count("requests", who, settings.DESCANT_REQUESTS_PER_MINUTE, API_WINDOW_SECONDS)
