"""Token counts and prompt caching, worked out from the request alone."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from agents.evals.scripted.script import unmarked
from agents.evals.scripted.traits import traits_of
from agents.harness.model import Block

BYTES_PER_TOKEN = 4
LOOK_BACK = 20
LIFETIMES = {"5m": 300, "1h": 3600}
_AUTOMATIC_STEP_TOKENS = 128


def tokens_in(size: int) -> int:
    return -(-size // BYTES_PER_TOKEN)


def _encode(value: Any) -> bytes:
    # Keys stay in the order sent: a vendor's cache misses when they move.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


@dataclass(frozen=True)
class Part:
    """A tool or a content block, in prefix order."""

    block: Block
    #: What else must be equal for the part to match, such as its role. It costs no tokens.
    context: Any = None

    @property
    def payload(self) -> bytes:
        kind = self.block.get("type")
        return self.block[kind].encode() if kind in ("text", "thinking") else _encode(unmarked(self.block))

    @property
    def ttl(self) -> str | None:
        mark = self.block.get("cache_control")
        return None if mark is None else str(mark.get("ttl", "5m"))


@dataclass(frozen=True)
class Bill:
    """The input tokens of one request."""

    total: int
    read: int = 0
    written: int = 0
    written_for_an_hour: int = 0
    #: The prefixes that the request writes or renews, and their lifetimes in seconds.
    entries: dict[bytes, int] = field(default_factory=dict)

    @property
    def uncached(self) -> int:
        return self.total - self.read - self.written


class PromptCache:
    """Not thread-safe: the server uses it from its event loop."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._entries: dict[bytes, tuple[float, int]] = {}
        self._next_sweep = 0.0

    def bill_by_marks(self, model: str, parts: list[Part]) -> Bill:
        """Anthropic's rules: entries are written only at marks, and each mark looks back for one."""
        keys, sizes = zip(*_prefixes(model, parts), strict=True)
        minimum = traits_of(model).cache_minimum
        marks = {
            at: LIFETIMES[part.ttl] for at, part in enumerate(parts) if part.ttl and sizes[at] >= minimum
        }
        reachable = {at for mark in marks for at in range(max(0, mark - LOOK_BACK + 1), mark + 1)}
        hit = max((at for at in reachable if self._holds(keys[at])), default=None)
        entries = {keys[at]: lifetime for at, lifetime in marks.items()}
        read = 0
        if hit is not None:
            read = sizes[hit]
            entries[keys[hit]] = self._entries[keys[hit]][1]
        cached = max((sizes[at] for at in marks), default=0)
        for_an_hour = max((sizes[at] for at in marks if marks[at] == LIFETIMES["1h"]), default=0)
        return Bill(sizes[-1], read, cached - read, max(0, for_an_hour - read), entries)

    def bill_automatically(self, model: str, parts: list[Part]) -> Bill:
        """OpenAI's rules: no marks and no charge for writing; hits grow in steps of 128 tokens."""
        prompt = b"".join(part.payload for part in parts)
        step = _AUTOMATIC_STEP_TOKENS * BYTES_PER_TOKEN
        digest = hashlib.sha256(model.encode())
        entries, read = {}, 0
        for end in range(step, len(prompt) + 1, step):
            digest.update(prompt[end - step : end])
            if tokens_in(end) >= traits_of(model).cache_minimum:
                entries[digest.digest()] = LIFETIMES["5m"]
                read = tokens_in(end) if self._holds(digest.digest()) else read
        return Bill(tokens_in(len(prompt)), read, entries=entries)

    def commit(self, bill: Bill) -> None:
        """Call when the response starts. Until then, other requests can't read what this one writes."""
        now = self._clock()
        if now >= self._next_sweep:
            self._entries = {key: entry for key, entry in self._entries.items() if entry[0] > now}
            self._next_sweep = now + LIFETIMES["5m"]
        self._entries.update({key: (now + lifetime, lifetime) for key, lifetime in bill.entries.items()})

    def _holds(self, key: bytes) -> bool:
        return key in self._entries and self._entries[key][0] > self._clock()


def _prefixes(model: str, parts: list[Part]) -> Iterator[tuple[bytes, int]]:
    """The key and the length in tokens of the prompt up to each part."""
    digest, size = hashlib.sha256(model.encode()), 0
    for part in parts:
        payload = part.payload
        digest.update(_encode([part.context, len(payload)]) + payload)
        size += len(payload)
        yield digest.digest(), tokens_in(size)
