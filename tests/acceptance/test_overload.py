"""A worker with two threads for steps, and more to do than they can take."""

import threading
from collections import defaultdict

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from agents.evals.scripted import Say
from tests.support.scripts import delegate, is_clone
from tests.support.stack import running_stack
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory, postgres_url, redis_url, toy_company):
    small = {"DESCANT_WORKER_THREADS": 2, "DESCANT_METRICS_TOKEN": "scrape"}
    with running_stack(tmp_path_factory.mktemp("overload"), postgres_url, redis_url, **small) as stack:
        stack.apply(toy_company)
        yield stack
        assert "Traceback" not in stack.logs()


@pytest.fixture
def stack(own_stack):
    return own_stack.reset()


@pytest.fixture
def gates(stack):
    """By question or goal: each model call is held until its gate opens. "Both" has two clones."""
    gates, over = defaultdict(threading.Event), threading.Event()

    def script(prompt):
        over.is_set() or gates[prompt.question].wait()
        fans_out = prompt.question == "Both" and not (is_clone(prompt) or prompt.calls_so_far)
        return delegate("One", "Two") if fans_out else Say("Done.")

    stack.script = script
    yield gates
    over.set()
    for gate in list(gates.values()):
        gate.set()
    eventually(lambda: not stack.sql("SELECT 1 FROM agents_run WHERE finished_at IS NULL"))


def started(stack):
    return [prompt.question for prompt in stack.requests]


def telemetry(stack, name):
    text = httpx.get(f"{stack.url}/metrics", headers={"Authorization": "Bearer scrape"}).text
    [family] = (each for each in text_string_to_metric_families(text) if each.name == f"descant_{name}")
    return family.samples[0].value


def test_upkeep_goes_on_and_threads_are_shared_while_every_thread_is_taken(stack, acme, gates):
    for name in ("Both", "Held"):
        acme.send(acme.conversation(), name)
    eventually(lambda: len(started(stack)) == 2)
    birch = stack.client("birch")
    with acme.socket(acme.conversation()) as socket:
        socket.send(type="message", text="New")
        birch.send(birch.conversation(), "Birch's")
        # Only the sweeper says this, so ticks are getting through.
        assert socket.until("backpressure")[-1]["data"]["reason"] == "workers_busy"
    assert telemetry(stack, "waiting_run_seconds") >= 3 and telemetry(stack, "workers") == 1

    # One thread now does it all: the other tenant, then the turn that has begun, and then the new one.
    gates["Both"].set()
    eventually(lambda: "Birch's" in started(stack))
    eventually(lambda: stack.sql("SELECT 1 FROM agents_step WHERE kind = 'clone'"))
    for name in ("Birch's", "One", "Two"):
        gates[name].set()
    eventually(lambda: "New" in started(stack))
    assert started(stack)[2:5] == ["Birch's", "One", "Two"]
