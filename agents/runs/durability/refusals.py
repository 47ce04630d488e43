"""PostgreSQL can be up and still refuse writes: its disk is full, or it is read-only. Work then waits."""

import logging
import threading

from cachetools import TTLCache, cached
from django.db import Error as DatabaseError
from django.db import connection

from workspace.runtime import cache

logger = logging.getLogger(__name__)

#: For this long after a refusal, Descant is not ready. Small writes often get through between refusals.
REMEMBERED_SECONDS = 15
PROBE_SECONDS = 3
_REFUSALS = ("53100", "25006")
# A row in one of our own tables could fit in a page that it has already. A new table must find room on the disk.
_PROBE = "CREATE TEMPORARY TABLE descant_probe ON COMMIT DROP AS SELECT generate_series(1, 2000)"


def note(error: BaseException) -> bool:
    """Whether the error is a refusal. If so, other processes hear of it."""
    if is_refusal := getattr(error.__cause__, "sqlstate", None) in _REFUSALS:
        cache.attempt(lambda redis: redis.set(cache.key("refused"), "", ex=REMEMBERED_SECONDS))
    return is_refusal


def any_within(seconds: float = REMEMBERED_SECONDS) -> bool:
    left = cache.attempt(lambda redis: redis.ttl(cache.key("refused"))) or 0
    return _probe_is_refused() or left > REMEMBERED_SECONDS - seconds


@cached(TTLCache(1, ttl=PROBE_SECONDS), condition=threading.Condition())
def _probe_is_refused() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute(_PROBE)
    except DatabaseError as error:
        if note(error):
            logger.warning("PostgreSQL refuses writes, so work waits: %s", error)
            return True
    return False
