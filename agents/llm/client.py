"""The one way to a model: requests in the Messages format for every provider, with our own retries."""

import asyncio
import contextlib
import logging
import math
import queue
import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from typing import Any

from cachetools import cached
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from agents.harness.model import Delta, ModelError, Reply, Request, Usage
from agents.llm import composing, routes, thinking
from agents.llm.assembly import Assembly
from agents.llm.faults import Fault, diagnose, refuses_thinking, wants_responses
from agents.llm.library import facts_about
from agents.llm.limiter import Limiter, NoPlace
from agents.llm.prices import Price, list_price, parse_prices
from agents.llm.providers import Format, format_of, missing_key, provider_of, send_to_responses
from agents.llm.routes import Route
from workspace.runtime import background
from workspace.runtime.stop import Stop

logger = logging.getLogger(__name__)

COALESCE_SECONDS = 0.025
#: A call that is silent for a third of its step's time counts as broken, within these bounds.
SHORTEST_STALL_SECONDS, STALL_SECONDS = 20, 60
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 20
#: With a fallback at hand, no retry starts later than this, so that the step has time left to use it.
PATIENCE_SECONDS = 20
#: How long calls go straight to the fallback after a model has failed.
OUTAGE_SECONDS = 30
#: A longer Retry-After is not waited out.
LONGEST_RETRY_AFTER_SECONDS = 60
LONGEST_WAIT_SECONDS = 600
#: A 429 is no failed try while the provider is answering others, up to this many times.
MOST_REFUSALS = 20
_FOR_THE_FALLBACK = ("model_unreachable", "model_overloaded", "model_quota", "model_not_found")


@dataclass(frozen=True)
class Caller:
    """Whose call it is."""

    tenant: int = 0
    #: When their turn began. Older turns go first.
    since: float = field(default_factory=time.time)
    #: Given the model and usage of each try that broke off or was cancelled, which is charged all the same.
    wasted: Callable[[str, Usage], object] = lambda model, usage: None


class _Failed(Exception):
    """Carries the provider's error, to tell it from one that the caller's `on_delta` raised."""


class Gateway:
    def __init__(
        self,
        attempts: int = 4,
        caching: bool = True,
        prices: Mapping[str, Any] | None = None,
        fallback: str = "",
        limiters: Callable[[str], Limiter] | None = None,
    ) -> None:
        self._attempts, self._caching = attempts, caching
        self._prices = parse_prices({} if prices is None else prices)
        self._fallback, self._limiters = fallback, limiters
        #: By model: until when calls skip it, and why.
        self._outages: dict[str, tuple[float, ModelError]] = {}

    def __call__(
        self,
        request: Request,
        stop: Stop,
        on_delta: Callable[[Delta], None] | None = None,
        caller: Caller | None = None,
    ) -> Reply:
        caller = caller or Caller()
        if self._fallback in ("", request.model):
            return self._retrying(request, stop, on_delta, caller)
        until, outage = self._outages.get(request.model, (0, None))
        if not outage or time.monotonic() >= until:
            try:
                return self._retrying(request, stop, on_delta, caller, PATIENCE_SECONDS)
            except ModelError as error:
                if error.code not in _FOR_THE_FALLBACK:
                    raise
                outage = ModelError(error.code, str(error))  # Without the traceback, which holds the request.
            self._outages[request.model] = (time.monotonic() + OUTAGE_SECONDS, outage)
            logger.warning("Using %s for %d s. %s", self._fallback, OUTAGE_SECONDS, outage)
            if on_delta:
                on_delta(Delta("restart"))
        try:
            reply = self._retrying(thinking.request_for(self._fallback, request), stop, on_delta, caller)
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
                routes.route_to(model)
                background.submit(routes.rehearse(model)).result(30)

    def _retrying(
        self,
        request: Request,
        stop: Stop,
        on_delta: Callable[[Delta], None] | None,
        caller: Caller,
        patience: float = math.inf,
    ) -> Reply:
        if variable := missing_key(request.model):
            raise ModelError("model_auth", f"{request.model} needs a key. Set {variable} for the workers.")
        limiter = self._limiters(provider_of(request.model)) if self._limiters else None
        tries, refusals, refused_at, last_start = 0, 0, math.inf, time.monotonic() + patience
        while True:
            wait = min(LONGEST_WAIT_SECONDS, last_start - time.monotonic() if tries else math.inf)
            place = limiter.place(caller.tenant, caller.since, request.model, stop, wait) if limiter else None
            sent_as = format_of(request.model)
            try:
                with place or contextlib.nullcontext():
                    return self._attempt(request, stop, on_delta, caller)
            except NoPlace:
                raise ModelError("model_overloaded", f"{request.model} is over its rate limit.") from None
            except _Failed as failed:
                if mended := _mended(request, failed.args[0], sent_as):
                    request = mended
                    continue
                fault = diagnose(failed.args[0], request.model)
            pause = _pause_after(fault, tries)
            if limiter and fault.is_rate_limit and pause <= LONGEST_RETRY_AFTER_SECONDS:
                limiter.refused(request.model, pause)
                refusals += 1
                if limiter.answered_at < refused_at or refusals > MOST_REFUSALS:
                    tries += 1
                refused_at, sleep = limiter.now(), 0.0  # The limiter does the waiting.
            else:
                tries, sleep = tries + 1, pause
            is_too_late = sleep >= stop.remaining or pause >= last_start - time.monotonic()
            if not fault.retry or tries >= self._attempts or is_too_late:
                raise fault.error
            if on_delta:
                on_delta(Delta("restart"))
            logger.warning("%s failed (%s). Trying again in %.1f s.", request.model, fault.error.code, pause)
            stop.sleep(sleep)

    def _attempt(
        self, request: Request, stop: Stop, on_delta: Callable[[Delta], None] | None, caller: Caller
    ) -> Reply:
        stop.refresh()
        stop.check()
        route = routes.route_to(request.model)
        assembly = route.assembly()
        try:
            self._receive(request, route, assembly, stop, on_delta)
        except Exception:
            if assembly.has_begun:
                caller.wasted(request.model, self._priced(request, assembly))
            raise
        used = {block["id"] for message in request.messages for block in message["content"] if "id" in block}
        content = assembly.content({*used, *request.earlier_ids})
        return Reply(content, assembly.stop_reason, request.model, self._priced(request, assembly))

    def _priced(self, request: Request, assembly: Assembly) -> Usage:
        usage, price = assembly.usage(request), self.price_of(request.model)
        return replace(usage, cost_usd=price.of(usage) if price else None)

    def _receive(
        self,
        request: Request,
        route: Route,
        assembly: Assembly,
        stop: Stop,
        on_delta: Callable[[Delta], None] | None,
    ) -> None:
        body = composing.body_of(request, route.format, caching=self._caching)
        stall = min(STALL_SECONDS, max(SHORTEST_STALL_SECONDS, stop.remaining / 3))
        deltas: queue.SimpleQueue[Delta | None] = queue.SimpleQueue()
        call = background.submit(_stream(route, body, assembly, stall, deltas.put if on_delta else None))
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
        finally:
            call.cancel()


async def _stream(
    route: Route, body: dict[str, Any], assembly: Assembly, stall: float, put: Callable[[Delta], None] | None
) -> None:
    async with asyncio.timeout(stall) as silence:
        stream = await route.open(body)
        async with contextlib.aclosing(stream):
            async for chunk in stream:
                silence.reschedule(asyncio.get_running_loop().time() + stall)
                for delta in assembly.feed(chunk):
                    if put:
                        put(delta)
    assembly.check_whole()


def _mended(request: Request, error: Exception, sent_as: Format | None) -> Request | None:
    """The request to send at once instead, where the refusal says what would work."""
    if wants_responses(error) and sent_as != "responses" and send_to_responses(request.model):
        return request
    plain = thinking.request_for(request.model, request)
    return plain if refuses_thinking(error) and plain != request else None


def _pause_after(fault: Fault, earlier_tries: int) -> float:
    backoff: float = min(FIRST_PAUSE_SECONDS * 2**earlier_tries, LONGEST_PAUSE_SECONDS)
    return max(fault.retry_after, backoff * random.uniform(0.7, 1.3))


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
            limiters=cached({}, lock=threading.Lock())(Limiter),
        )
    except ValueError as error:
        raise ImproperlyConfigured(f"DESCANT_MODEL_PRICES: {error}") from None
