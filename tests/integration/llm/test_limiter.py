"""Each gateway here stands for a worker: they share only Redis."""

import math
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from agents.evals.scripted import Fail, Profile, Say
from agents.harness.model import ModelError, Request
from agents.harness.transcript import from_user
from agents.llm import limiter
from agents.llm.client import Caller, Gateway
from agents.llm.limiter import Lesson, Limiter
from tests.integration.llm.calls import GPT, SONNET, failure, in_turn
from tests.support.waiting import eventually
from workspace.runtime.stop import Stop, Stopped


@pytest.fixture(autouse=True)
def own_redis(settings, redis_url):
    settings.REDIS_URL, settings.DESCANT_NAMESPACE = redis_url, secrets.token_hex(4)


def worker(**options):
    (limiters := cache(Limiter))("anthropic")
    return Gateway(limiters=limiters, **options)


def send(gateway, text="Hi", tenant=0, since=0, stop=None):
    return gateway(Request(SONNET, "", [from_user(text)]), stop or Stop(60), caller=Caller(tenant, since))


def figures():
    return limiter.figures().get("anthropic", {})


@pytest.fixture
def full(provider):
    """Tenant 1 holds both of the provider's places and waits for four more. Yields what frees one."""
    provider.profile, gate = Profile(calls_at_once=2, retry_after=0.5), threading.Semaphore(0)
    provider.script = lambda prompt: gate.acquire(timeout=60) and Say("Seven.")
    gateway = worker()
    with ThreadPoolExecutor(12) as threads:
        calls = [threads.submit(send, gateway, "busy", 1, 5) for _ in range(6)]
        eventually(lambda: figures() == {"running": 2, "waiting": 4, "limit": 2})
        yield gate, threads
        gate.release(100)
        assert [call.result().text for call in calls] == ["Seven."] * 6


def test_two_workers_learn_the_limit_and_every_call_gets_through(provider):
    provider.profile = Profile(calls_at_once=4, retry_after=0.2)
    provider.script, workers = in_turn(Say("Seven.", delay=0.2)), [worker(attempts=2), worker(attempts=2)]
    with ThreadPoolExecutor(16) as threads:
        replies = list(threads.map(lambda n: send(workers[n % 2]).text, range(40)))
    assert replies == ["Seven."] * 40
    assert 3 <= provider.turned_away < 24


def test_another_tenant_on_another_worker_goes_first_and_then_the_oldest_turn(provider, full):
    (gate, threads), other = full, worker()
    threads.submit(send, other, "older turn", 1, 1)
    threads.submit(send, other, "other tenant", 2, 9)
    eventually(lambda: figures()["waiting"] == 6)
    Stop().sleep(0.6)  # Retry-After, and one look at the other worker's calls.
    for count in (3, 4):
        gate.release()
        eventually(lambda count=count: len(provider.requests) >= count)
    assert [prompt.question for prompt in provider.requests[2:4]] == ["other tenant", "older turn"]


def test_waiting_is_explained_and_takes_none_of_the_steps_time(full):
    (gate, threads), stop, told = full, Stop(1), []
    stop.explain_wait = lambda reason, message: told.append(reason)
    with stop.within(math.inf) as part:
        call = threads.submit(send, worker(), stop=part)
        eventually(lambda: stop.postponed > 1.5)
        gate.release(100)
        assert (call.result().text, told) == ("Seven.", ["model_busy"])


def test_a_cancel_or_a_shorter_deadline_leaves_the_line(full):
    stop = Stop(60)
    with stop.within(0.2) as part, pytest.raises(Stopped):
        send(worker(), stop=part)
    threading.Timer(0.2, stop.set, ["cancelled"]).start()
    with pytest.raises(Stopped, match="cancelled"):
        send(worker(), stop=stop)
    eventually(lambda: figures()["waiting"] == 4)


def test_a_provider_that_takes_nothing_still_ends_the_call_and_limits_nobody(provider):
    provider.script = in_turn(Fail(429))
    assert failure(SONNET, gateway=worker()).code == "model_overloaded"
    assert (len(provider.requests), figures()["limit"]) == (4, math.inf)
    provider.script = in_turn(Fail(429, retry_after=3600), Say("Seven."))
    with pytest.raises(ModelError):
        send(gateway := worker())
    assert send(gateway).text == "Seven."


def test_the_fallback_does_not_wait_in_the_first_models_line(provider):
    provider.script = in_turn(Fail(429, retry_after=40), Say("Seven."))
    assert send(worker(fallback=GPT)).model == GPT


def test_it_works_without_redis(provider, settings, closed_port, monkeypatch):
    monkeypatch.setattr("workspace.runtime.cache._resting_until", 0)
    settings.REDIS_URL, provider.profile = (
        f"redis://127.0.0.1:{closed_port}",
        Profile(calls_at_once=2, retry_after=0.1),
    )
    provider.script, gateway = in_turn(Say("Seven.", delay=0.1)), worker()
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda _: send(gateway).text, range(8))) == ["Seven."] * 8


def test_a_limit_grows_while_nothing_is_refused_and_is_then_forgotten():
    lesson = Lesson(serving=20, since=5)
    assert [lesson.limit(now) for now in (0, 15, 20, 35, 126)] == [20, 20, 22, 36, math.inf]


def test_refusals_by_chance_teach_no_limit_and_lower_none():
    def after(lesson, *refusals):
        for now, serving in refusals:
            lesson = lesson.after_refusal(now, serving, 5)
        return lesson.limit(now)

    assert after(Lesson(), *[(100, 95)] * 5, (106, 60), (112, 30), (118, 10)) == math.inf
    assert after(Lesson(serving=20, since=100), (101, 12), (107, 8)) == 20
    assert after(Lesson(serving=20, since=100), *[(101, 8)] * 3) == 8
    assert after(Lesson(serving=20, since=100), (115, 21)) == 21
