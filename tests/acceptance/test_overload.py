"""A worker with two threads and more to do than they can take, and a database that refuses writes."""

import threading
from collections import defaultdict
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

from agents.evals.scripted import Say
from tests.support.scripts import delegate, is_clone
from tests.support.stack import running_stack
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory, postgres_url, redis_url, toy_company):
    small = {"DESCANT_WORKER_THREADS": 2, "DESCANT_STEP_ATTEMPTS": 1, "DESCANT_METRICS_TOKEN": "scrape"}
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


def is_ready(stack):
    return httpx.get(f"{stack.url}/readyz").status_code == 200


def forget_refusals(stack):
    with redis.from_url(stack.env["REDIS_URL"]) as server:
        server.delete(f"{stack.env['DESCANT_NAMESPACE']}:refused")
    return True


def test_attempts_that_a_full_disk_ended_are_not_counted(stack, acme, gates):
    """Claims still fit in their pages, as on a real disk, but messages don't."""
    stack.sql("""
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE INSERT ON agents_message EXECUTE FUNCTION no_room()
    """)
    run_id = acme.send(acme.conversation(), "Hello")
    eventually(lambda: stack.sql("SELECT 1 FROM agents_step WHERE excused = 1"))
    assert not is_ready(stack)
    stack.sql("DROP FUNCTION no_room CASCADE")
    gates["Hello"].set()
    eventually(lambda: forget_refusals(stack) and is_ready(stack))
    assert acme.finished(run_id)["answer"] == "Done."


def test_a_turn_outlasts_a_database_that_is_read_only_and_then_closed(stack, acme, gates, postgres_url):
    def alter(change):
        with psycopg.connect(postgres_url, autocommit=True) as server:
            name = urlsplit(stack.database_url).path[1:]
            server.execute(f"ALTER DATABASE {name} {change}")
            server.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
            )

    run_id = acme.send(acme.conversation(), "Hello")
    eventually(lambda: started(stack))
    stack.sql("UPDATE agents_step SET excused = 1 WHERE status = 'running'")  # Its lease may lapse meanwhile.
    try:
        alter("SET default_transaction_read_only = on")
        eventually(lambda: not is_ready(stack))
        assert acme.http.post("conversations", json={}).status_code == 503
        alter("ALLOW_CONNECTIONS false")
        refusal = acme.http.get(f"runs/{run_id}")
        assert (refusal.status_code, refusal.json()["error"]["code"]) == (503, "database_unreachable")
        # The pool's own time-out would not know the cause.
        assert "not currently accepting connections" in (stack.home / "web.log").read_text()
    finally:
        alter("RESET ALL")
        alter("ALLOW_CONNECTIONS true")
    gates["Hello"].set()
    eventually(lambda: forget_refusals(stack) and is_ready(stack))
    assert acme.finished(run_id)["answer"] == "Done."
