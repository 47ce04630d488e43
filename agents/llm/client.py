"""The one way to a model: requests in the Messages format for every provider, with our own retries."""

import asyncio
import contextlib
import logging
import math
import queue
import random
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from agents.harness.model import Delta, ModelError, Reply, Request
from agents.llm import marks, routes, thinking
from agents.llm.assembly import Assembly
from agents.llm.faults import diagnose, refuses_thinking
from agents.llm.library import facts_about
from agents.llm.prices import Price, list_price, parse_prices
from agents.llm.providers import missing_key
from workspace.runtime import background
from workspace.runtime.stop import Stop

logger = logging.getLogger(__name__)

COALESCE_SECONDS = 0.025
#: The longest silence in a stream before it counts as broken.
STALL_SECONDS = 60
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 20
#: With a fallback at hand, no retry starts later than this, so that the step has time left to use it.
PATIENCE_SECONDS = 20
#: How long calls go straight to the fallback after a model has failed.
OUTAGE_SECONDS = 30


class _Failed(Exception):
    """Carries the provider's error, to tell it from one that the caller's `on_delta` raised."""


class Gateway:
    def __init__(
        self,
        attempts: int = 4,
        caching: bool = True,
        prices: Mapping[str, Any] | None = None,
        fallback: str = "",
    ) -> None:
        self._attempts, self._caching = attempts, caching
        self._prices = parse_prices({} if prices is None else prices)
        self._fallback = fallback
        #: By model: until when calls skip it, and why.
        self._outages: dict[str, tuple[float, ModelError]] = {}

    def __call__(
        self, request: Request, stop: Stop, on_delta: Callable[[Delta], None] | None = None
    ) -> Reply:
        if self._fallback in ("", request.model):
            return self._retrying(request, stop, on_delta)
        until, outage = self._outages.get(request.model, (0, None))
        if not outage or time.monotonic() >= until:
            try:
                return self._retrying(request, stop, on_delta, PATIENCE_SECONDS)
            except ModelError as error:
                if error.code not in ("model_unreachable", "model_overloaded"):
                    raise
                outage = ModelError(error.code, str(error))  # Without the traceback, which holds the request.
            self._outages[request.model] = (time.monotonic() + OUTAGE_SECONDS, outage)
            logger.warning("Using %s for %d s. %s", self._fallback, OUTAGE_SECONDS, outage)
            if on_delta:
                on_delta(Delta("restart"))
        try:
            reply = self._retrying(thinking.request_for(self._fallback, request), stop, on_delta)
        except ModelError as error:
            self._outages.pop(request.model, None)  # The first model is now the better bet.
            raise ModelError(
                outage.code, f"{str(outage).rstrip('.')}. The fallback failed too: {error}"
            ) from None
        return thinking.dropped_from(reply)

    def price_of(self, model: str) -> Price | None:
        return self._prices.get(model) or list_price(model)

    def warm(self, models: Iterable[str]) -> None:
        """Pay for imports and the first call's set-up now."""
        for model in {*models, self._fallback} - {""}:
            facts_about(model)
            with contextlib.suppress(Exception):  # Only the first turn's speed depends on it.
                routes.load(model)
                background.submit(routes.rehearse(model)).result(30)

    def _retrying(
        self,
        request: Request,
        stop: Stop,
        on_delta: Callable[[Delta], None] | None,
        patience: float = math.inf,
    ) -> Reply:
        if variable := missing_key(request.model):
            raise ModelError("model_auth", f"{request.model} needs a key. Set {variable} for the workers.")
        routes.load(request.model)
        attempt, last_start = 0, time.monotonic() + patience
        while True:
            try:
                return self._attempt(request, stop, on_delta)
            except _Failed as failed:
                if refuses_thinking(failed.args[0]) and request != (
                    plain := thinking.request_for(request.model, request)
                ):
                    request = plain
                    continue
                fault = diagnose(failed.args[0], request.model)
            attempt += 1
            backoff = min(FIRST_PAUSE_SECONDS * 2 ** (attempt - 1), LONGEST_PAUSE_SECONDS)
            pause = max(fault.retry_after, backoff * random.uniform(0.7, 1.3))
            too_late = pause >= min(stop.remaining, last_start - time.monotonic())
            if not fault.retry or attempt >= self._attempts or too_late:
                raise fault.error
            if on_delta:
                on_delta(Delta("restart"))
            logger.warning("%s failed (%s). Trying again in %.1f s.", request.model, fault.error.code, pause)
            stop.sleep(pause)

    def _attempt(self, request: Request, stop: Stop, on_delta: Callable[[Delta], None] | None) -> Reply:
        stop.refresh()
        stop.check()
        deltas: queue.SimpleQueue[Delta | None] = queue.SimpleQueue()
        call = background.submit(self._stream(request, self._body(request), deltas.put if on_delta else None))
        call.add_done_callback(lambda _: deltas.put(None))
        try:
            with stop.interrupting(call.cancel):
                while True:
                    batch = _next_batch(deltas, stop)
                    if on_delta:
                        for delta in _coalesced(batch):
                            on_delta(delta)
                    if None in batch:
                        break
                    with contextlib.suppress(TimeoutError, CancelledError):
                        call.exception(COALESCE_SECONDS)  # Lets more gather, unless the reply ends first.
            if call.cancelled():
                stop.check()
            if error := call.exception():
                raise _Failed(error)
            return call.result()
        finally:
            call.cancel()

    def _body(self, request: Request) -> dict[str, Any]:
        request, facts = thinking.readable(request), facts_about(request.model)
        max_tokens = min(request.max_tokens, facts.get("max_output_tokens") or request.max_tokens)
        body: dict[str, Any] = {"max_tokens": max_tokens}
        if request.system.strip():  # Anthropic rejects an empty block.
            body["system"] = marks.marked_system(request.system) if self._caching else request.system
        body["messages"] = (
            marks.marked_messages(request.messages) if self._caching else list(request.messages)
        )
        if request.tools:
            body["tools"] = list(request.tools)
        if setting := thinking.setting(request, facts, max_tokens):
            body["thinking"] = setting
        return body

    async def _stream(
        self, request: Request, body: dict[str, Any], put: Callable[[Delta], None] | None
    ) -> Reply:
        assembly = Assembly()
        async with asyncio.timeout(STALL_SECONDS) as silence:
            stream = await routes.open_stream(request.model, body)
            async with contextlib.aclosing(stream):
                async for chunk in stream:
                    silence.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
                    for delta in assembly.feed(chunk):
                        if put:
                            put(delta)
        used = {block["id"] for message in request.messages for block in message["content"] if "id" in block}
        usage, price = assembly.usage, self.price_of(request.model)
        usage = replace(usage, cost_usd=price.of(usage) if price else None)
        return Reply(
            assembly.content({*used, *request.earlier_ids}), assembly.stop_reason, request.model, usage
        )


def _next_batch(deltas: queue.SimpleQueue[Delta | None], stop: Stop) -> list[Delta | None]:
    """All that has arrived, once something has. None marks the end of the call."""
    while True:
        try:
            batch = [deltas.get(timeout=min(stop.remaining, STALL_SECONDS))]
        except queue.Empty:
            stop.check()
            continue
        while not deltas.empty():
            batch.append(deltas.get())
        if None not in batch:
            stop.check()
        return batch


def _coalesced(batch: list[Delta | None]) -> Iterable[Delta]:
    for kind, run in groupby(filter(None, batch), key=lambda delta: replace(delta, text="")):
        if text := "".join(delta.text for delta in run):
            yield replace(kind, text=text)


@cache
def gateway() -> Gateway:
    """The process's one gateway, as the settings describe it."""
    try:
        return Gateway(
            attempts=settings.DESCANT_MODEL_ATTEMPTS,
            caching=settings.DESCANT_PROMPT_CACHING,
            prices=settings.DESCANT_MODEL_PRICES,
            fallback=settings.DESCANT_FALLBACK_MODEL,
        )
    except ValueError as error:
        raise ImproperlyConfigured(f"DESCANT_MODEL_PRICES: {error}") from None
