"""One round of a worker's work for insights. Turns come first: while any is under way, a round is small."""

import time
from contextlib import suppress
from datetime import timedelta

from django.db import IntegrityError
from django.db.models import Q
from django.utils import timezone

from agents.insights import observing
from agents.insights.grouping import clusters
from agents.models import Run
from agents.models.states import HOLDING_A_PLACE
from workspace.runtime import cache

#: How many runs are observed, and how many grouped, in one batch: while turns are under way, and otherwise.
WHEN_BUSY, WHEN_IDLE = (100, 20), (1000, 300)
ROUND_SECONDS = 15
RECENT = timedelta(minutes=2)
#: A search of all runs rests for this many times as long as it took, and at least for these seconds.
REST_FACTOR, LEAST_REST_SECONDS = 100, 4


def catch_up() -> None:
    ends = time.monotonic() + ROUND_SECONDS
    with suppress(
        IntegrityError
    ):  # A conversation was deleted meanwhile, and the next round goes without it.
        while True:
            is_busy = Run.objects.filter(state__in=HOLDING_A_PLACE).exists()
            has_more = _one_batch(*(WHEN_BUSY if is_busy else WHEN_IDLE))
            if is_busy or not has_more or time.monotonic() > ends:
                return


def _one_batch(to_observe: int, to_group: int) -> bool:
    """Whether there may be more."""
    observing.drop_forgotten()
    recent = Q(finished_at__gte=timezone.now() - RECENT)
    due = {*observing.unobserved(to_observe, recent), *observing.rated_anew(to_observe)}
    observing.observe(due)
    has_more = len(due) >= to_observe or _search_all(to_observe)
    return clusters.group_some(to_group) == to_group or has_more


def _search_all(limit: int) -> bool:
    """Finds the runs from before an upgrade, a restore or an outage."""
    resting = cache.key("insights", "searched")
    if cache.attempt(lambda redis: redis.exists(resting)):
        return False
    started = time.monotonic()
    # Where the last batch ended, so that each need not pass over all that is done. Without it, it starts again.
    place = cache.key("insights", "reached")
    reached = cache.attempt(lambda redis: redis.get(place))
    missed = observing.unobserved(limit, Q(finished_at__lte=reached.decode()) if reached else Q())
    observing.observe(list(missed))
    if len(missed) == limit:
        cache.attempt(lambda redis: redis.set(place, min(missed.values()).isoformat(), ex=60))
        return True
    cache.attempt(lambda redis: redis.delete(place))
    clusters.tidy()
    rest = max(LEAST_REST_SECONDS, min(60, round(REST_FACTOR * (time.monotonic() - started))))
    cache.attempt(lambda redis: redis.set(resting, "", ex=rest))
    clusters.regroup_those_without_meaning()
    return False
