"""Limits on runs at once: a fair queue, then a refusal."""

import threading
from collections import defaultdict

import pytest

from agents.evals.scripted import Say
from tests.support.client import of_type
from tests.support.scripts import brain, delegate, report_cells
from tests.support.stack import running_stack
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory, postgres_url, redis_url, toy_company):
    limits = {
        "DESCANT_RUNS": 2,
        "DESCANT_RUNS_PER_TENANT": 2,
        "DESCANT_QUEUE_PER_TENANT": 2,
        "DESCANT_WORKER_THREADS": 4,
    }
    with running_stack(tmp_path_factory.mktemp("admission"), postgres_url, redis_url, **limits) as stack:
        stack.apply(toy_company)
        yield stack


@pytest.fixture
def stack(own_stack):
    return own_stack.reset()


@pytest.fixture
def gates(stack):
    """By question: each run stays in its model call until its gate opens."""
    gates = defaultdict(threading.Event)
    stack.script = lambda prompt: gates[prompt.question].wait() and Say("Done.")
    yield gates
    for gate in gates.values():
        gate.set()


def started(stack):
    return [prompt.question for prompt in stack.requests]


def test_past_the_limit_comes_a_fair_queue_and_then_429(stack, acme, gates):
    birch, runs = stack.client("birch"), {}
    for name in ("a1", "a2", "a3", "a4"):
        runs[name] = acme, acme.send(last := acme.conversation(), name)
    refused = acme.http.post(f"conversations/{acme.conversation()}/messages", json={"text": "a5"})
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "queue_full")
    assert int(refused.headers["Retry-After"]) > 0
    runs["b1"] = birch, birch.send(birch.conversation(), "b1")
    eventually(lambda: sorted(started(stack)) == ["a1", "a2"])
    gates["a1"].set()
    eventually(lambda: len(started(stack)) == 3)
    assert started(stack)[2] == "b1"
    for name in runs:
        gates[name].set()
    assert {client.finished(run_id)["status"] for client, run_id in runs.values()} == {"done"}
    assert of_type(acme.events(last), "backpressure")[0]["position"] == 2


def test_scheduled_work_leaves_room_for_chat(stack, acme, gates):
    for name in ("s1", "s2"):
        schedule = acme.http.post("schedules", json={"prompt": name, "cron": "0 0 1 1 *"}).json()
        acme.http.post(f"schedules/{schedule['id']}/occurrences", json={}).raise_for_status()
    eventually(lambda: started(stack))
    gates["chat"].set()
    assert acme.ask("chat")["status"] == "done"
    assert started(stack) == ["s1", "chat"]
    gates["s1"].set(), gates["s2"].set()
    eventually(lambda: not stack.sql("SELECT 1 FROM agents_run WHERE finished_at IS NULL"))


def test_brains_at_the_limit_do_not_starve_their_clones(stack, acme):
    stack.script = brain(
        delegate(*(f"SELECT count(*) FROM leads WHERE id > {n}" for n in range(6))), report_cells
    )
    runs = [acme.send(acme.conversation(), "Count") for _ in range(4)]
    assert [len(acme.finished(run_id)["citations"]) for run_id in runs] == [6] * 4


def test_a_cancelled_or_deleted_run_frees_its_place(stack, acme, gates):
    first, second = acme.conversation(), acme.conversation()
    cancelled = acme.send(first, "one")
    acme.send(second, "two")
    waiting = [acme.send(acme.conversation(), name) for name in ("three", "four")]
    acme.http.post(f"runs/{cancelled}/cancel")
    acme.http.delete(f"conversations/{second}")
    eventually(lambda: [acme.run(run_id)["status"] for run_id in waiting] == ["running"] * 2)
    for name in ("one", "two", "three", "four"):
        gates[name].set()
    assert [acme.finished(run_id)["status"] for run_id in waiting] == ["done"] * 2
