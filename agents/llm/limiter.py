"""One line per provider, for all workers. It learns from 429s how many calls the provider takes at once.

Each worker posts its calls in Redis and reads the others'. All work out the same order, and start those of
their own calls that come within the limit. A stale view costs at most one more 429. Without Redis, a worker
goes by what it knows itself.
"""

import json
import logging
import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from django.utils.translation import gettext_noop
from redis import Redis

from workspace.runtime import cache
from workspace.runtime.stop import Stop

logger = logging.getLogger(__name__)

WAITING = gettext_noop("The assistant is in high demand. Your question is waiting for its turn.")
EXPLAIN_AFTER_SECONDS = 1
SYNC_SECONDS, SYNC_SECONDS_UNDER_A_LIMIT = 0.5, 0.1
#: A worker that has not posted for this long has no calls.
SILENT_SECONDS = 3
#: A limit shows as a burst of refusals: this many, and this share of the calls being served. Fewer may be chance.
LEAST_REFUSALS, LEAST_SHARE = 3, 0.2
BURST_SECONDS = 1
#: The limit has grown by a tenth after this long without a refusal. Growth is cubic: slow at first, then fast.
GROWTH_SECONDS = 15
FORGET_SECONDS = 120
_ALL = "providers"


class NoPlace(Exception):
    """The wait would be longer than the caller can bear."""


class Call(NamedTuple):
    tenant: int
    #: When its turn began.
    since: float
    model: str
    id: str


class Lesson(NamedTuple):
    """What 429s have shown."""

    #: Of the latest one, and how many its burst has had.
    at: float = 0
    in_a_row: int = 0
    #: The calls that the provider was serving when it took no more, or 0; and when the limit began to grow.
    serving: int = 0
    since: float = 0

    def limit(self, now: float) -> float:
        quiet = max(0, now - self.since)
        if not self.serving or quiet > FORGET_SECONDS:
            return math.inf
        return self.serving + int(max(2, self.serving / 10) * (quiet / GROWTH_SECONDS) ** 3)

    def after_refusal(self, now: float, serving: int, pause: float) -> "Lesson":
        in_a_row = self.in_a_row + 1 if now - self.at < BURST_SECONDS else 1
        is_a_burst = in_a_row >= max(LEAST_REFUSALS, LEAST_SHARE * serving)
        has_grown_too_far = self.limit(now) < math.inf and serving >= self.serving
        if is_a_burst or has_grown_too_far:
            return Lesson(now, in_a_row, serving, now + pause)
        return self._replace(at=now, in_a_row=in_a_row)


@dataclass
class Post:
    """What one worker knows. Times are by Redis's clock."""

    at: float = 0
    running: list[Call] = field(default_factory=list)
    waiting: list[Call] = field(default_factory=list)
    lesson: Lesson = field(default_factory=Lesson)
    #: By model: the end of its Retry-After.
    pauses: dict[str, float] = field(default_factory=dict)
    answered_at: float = 0

    @classmethod
    def read(cls, text: bytes) -> "Post":
        post = cls(**json.loads(text))
        post.running, post.waiting = (
            [Call(*each) for each in post.running],
            [Call(*each) for each in post.waiting],
        )
        post.lesson = Lesson(*post.lesson)
        return post


class Limiter:
    def __init__(self, provider: str) -> None:
        self._provider, self._id = provider, uuid.uuid4().hex
        self._changed = threading.Condition()
        self._ours, self._theirs = Post(), list[Post]()
        self._clock_offset = time.time() - time.monotonic()
        self._is_posting = False

    def now(self) -> float:
        return time.monotonic() + self._clock_offset

    @property
    def answered_at(self) -> float:
        """When the provider last finished a call of any worker's."""
        return self._ours.answered_at

    @contextmanager
    def place(self, tenant: int, since: float, model: str, stop: Stop, patience: float) -> Iterator[None]:
        """Waiting takes none of the stop's time. Raises NoPlace after `patience` seconds."""
        call = Call(tenant, since, model, uuid.uuid4().hex[:12])
        try:
            self._wait(call, stop, patience)
            yield
            self._ours.answered_at = self.now()
        finally:
            with self._changed:
                (self._ours.running if call in self._ours.running else self._ours.waiting).remove(call)
                self._admit()

    def refused(self, model: str, pause: float) -> None:
        """Call it after leaving the place."""
        with self._changed:
            self._sync()
            now, serving = self.now(), sum(len(post.running) for post in self._posts())
            self._ours.lesson = self._ours.lesson.after_refusal(now, serving, pause)
            self._ours.pauses[model] = max(now + pause, self._ours.pauses.get(model, 0))
            self._sync()

    def _wait(self, call: Call, stop: Stop, patience: float) -> None:
        with self._changed:
            self._ours.waiting.append(call)
            if not self._is_posting:
                threading.Thread(target=self._keep_posting, daemon=True, name="descant-limiter").start()
                self._is_posting = True
                self._sync()
            self._admit()
        began, postponed, is_explained = time.monotonic(), 0.0, False
        while call not in self._ours.running:
            if (waited := time.monotonic() - began) > patience:
                raise NoPlace
            # Beforehand, or the deadline could pass during the wait.
            owed = max(0, waited + SYNC_SECONDS_UNDER_A_LIMIT - postponed)
            stop.postpone(owed)
            postponed += owed
            stop.check()
            if waited > EXPLAIN_AFTER_SECONDS and not is_explained:
                is_explained = True
                stop.explain_wait("model_busy", WAITING)
            with self._changed:
                self._changed.wait_for(lambda: call in self._ours.running, SYNC_SECONDS_UNDER_A_LIMIT)

    def _admit(self) -> None:
        """The tenant with the fewest calls under way goes next, and among equals, the oldest turn."""
        now, posts, ours = self.now(), self._posts(), self._ours
        shares = Counter(call.tenant for post in posts for call in post.running)
        line = [call for post in posts for call in post.waiting if ours.pauses.get(call.model, 0) <= now]
        while ours.waiting and line and shares.total() < ours.lesson.limit(now):
            line.remove(call := min(line, key=lambda each: (shares[each.tenant], each.since, each.id)))
            shares[call.tenant] += 1
            if call in ours.waiting:
                ours.waiting.remove(call)
                ours.running.append(call)
                self._changed.notify_all()

    def _posts(self) -> list[Post]:
        return [self._ours, *(post for post in self._theirs if post.at > self.now() - SILENT_SECONDS)]

    def _keep_posting(self) -> None:
        while True:
            is_limited = self._ours.waiting or self._ours.lesson.limit(self.now()) < math.inf
            time.sleep(SYNC_SECONDS_UNDER_A_LIMIT if is_limited else SYNC_SECONDS)
            with self._changed:
                try:
                    self._sync()
                except (
                    TypeError,
                    ValueError,
                ):  # Another release's post. Waiting calls depend on this thread.
                    logger.exception("Could not read the other workers' calls")
                self._admit()
                if not (self._ours.running or self._ours.waiting):
                    self._is_posting = False
                    return

    def _sync(self) -> None:
        ours, key = self._ours, cache.key("limiter", self._provider)
        ours.at = self.now()

        def exchange(redis: Redis) -> list[Any]:
            commands = redis.pipeline(transaction=False)
            commands.hset(key, self._id, json.dumps(asdict(ours)))
            commands.expire(key, FORGET_SECONDS)
            commands.sadd(cache.key("limiter", _ALL), self._provider)
            commands.hgetall(key)
            commands.time()
            return commands.execute()

        if not (reply := cache.attempt(exchange)):
            return
        *_, posted, (seconds, microseconds) = reply
        self._clock_offset = seconds + microseconds / 1e6 - time.monotonic()
        posts = {id: Post.read(text) for id, text in posted.items() if id != self._id.encode()}
        if gone := [id for id, post in posts.items() if post.at < self.now() - FORGET_SECONDS]:
            cache.attempt(lambda redis: redis.hdel(key, *gone))
        self._theirs = list(posts.values())
        for post in self._theirs:
            ours.lesson = max(ours.lesson, post.lesson)
            ours.answered_at = max(ours.answered_at, post.answered_at)
            ours.pauses |= {name: end for name, end in post.pauses.items() if end > ours.pauses.get(name, 0)}


def figures() -> dict[str, dict[str, float]]:
    """By provider: its calls that are `running` and `waiting`, and its `limit`."""
    found = {}
    for name in cache.attempt(lambda redis: redis.smembers(cache.key("limiter", _ALL))) or ():
        key = cache.key("limiter", provider := name.decode())
        texts = cache.attempt(lambda redis, key=key: redis.hvals(key)) or ()  # type: ignore[misc]
        now, posts = time.time(), [Post.read(text) for text in texts]
        live = [post for post in posts if post.at > now - SILENT_SECONDS]
        found[provider] = {
            "running": sum(len(post.running) for post in live),
            "waiting": sum(len(post.waiting) for post in live),
            "limit": max((post.lesson for post in posts), default=Lesson()).limit(now),
        }
    return found
