"""Accepted work survives its workers and Redis, and a limit gives a partial answer."""

import signal
from collections import Counter

import psutil
import pytest

from agents.evals.scripted import Fail, Say
from config.ops.processes.embedded import attached
from config.ops.processes.embedded.redis import Redis
from tests.support.client import draft, of_type
from tests.support.scripts import brain, delegate, finalize, is_clone, obedient_clone, query, report_cells
from tests.support.stack import running_stack
from tests.support.waiting import eventually

LEADS = "SELECT count(*) FROM leads"
UNITS = "SELECT count(*) FROM units"
SILENCE = Say("Hmm, well", stall_after=1)


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory, postgres_url, toy_company):
    home = tmp_path_factory.mktemp("faults")
    with attached(home, "redis") as urls, running_stack(home, postgres_url, urls["redis"]) as stack:
        stack.apply(toy_company)
        yield stack


@pytest.fixture
def stack(own_stack):
    own_stack.model.requests.clear()
    return own_stack


def hold_units_until(gate):
    def clone(prompt):
        return (prompt.question != UNITS or gate.wait()) and obedient_clone(prompt)

    return brain(delegate(LEADS, UNITS), report_cells, clone=clone)


def until_a_clone_is_done(socket):
    events = socket.until("clone")
    while events[-1]["data"]["status"] != "done":
        events += socket.until("clone")
    return events


def assert_one_whole_answer(events):
    [final] = of_type(events, "finalize")
    assert [cited["rows"] for cited in final["citations"]] == [[[30]], [[12]]]
    assert draft(events) == final["answer"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))


def test_a_worker_killed_in_mid_chord_leads_to_one_answer(stack, acme, gate):
    stack.script = hold_units_until(gate)
    with acme.socket(acme.conversation()) as socket:
        socket.send(type="message", text="Both")
        events = until_a_clone_is_done(socket)
        stack.kill("worker")
        gate.set()
        stack.start("worker")
        events += socket.until("done")
    assert_one_whole_answer(events)
    calls = Counter(prompt.question for prompt in stack.requests)
    assert (calls[LEADS], calls["Both"]) == (2, 2)  # Nothing that had finished ran again.


def test_a_frozen_worker_that_wakes_writes_nothing(stack, acme, gate):
    answer = "An answer that takes a little while to write, so that it can be frozen halfway through. " * 3
    stack.script = lambda prompt: finalize(answer, chunk_delay=0 if gate.is_set() else 0.2)
    conversation = acme.conversation()
    with acme.socket(conversation) as socket:
        socket.send(type="message", text="Talk")
        events = socket.until("text")
        stack.processes["worker"].send_signal(signal.SIGSTOP)
        gate.set()
        stack.start("worker2")
        events += socket.until("done")
        stack.kill("worker2")
        stack.processes["worker"].send_signal(signal.SIGCONT)
        socket.send(type="message", text="Again")
        later = socket.until("done")
    assert draft(events) == answer.strip()
    assert len(of_type(events, "reset")) == 1
    assert events[0]["run_id"] not in {event["run_id"] for event in later}


def test_a_worker_frozen_before_a_retry_drops_it_on_waking(stack, acme, gate):
    stack.script = lambda prompt: Say("Done.") if gate.is_set() else Fail(429, retry_after=2)
    with acme.socket(acme.conversation()) as socket:
        socket.send(type="message", text="Talk")
        eventually(lambda: "Trying again in 2.0 s" in stack.logs())
        stack.processes["worker"].send_signal(signal.SIGSTOP)
        gate.set()
        stack.start("worker2")
        socket.until("done")
        stack.kill("worker2")
        stack.model.requests.clear()
        stack.processes["worker"].send_signal(signal.SIGCONT)
        socket.send(type="message", text="Again")
        socket.until("done")
    assert [prompt.question for prompt in stack.requests] == ["Again"]


def test_a_call_that_outlasts_the_lease_runs_once(stack, acme):
    stack.script = brain(Say("Worth the wait.", delay=7))
    assert [call["purpose"] for call in acme.ask("Slowly")["usage"]["by_call"]] == ["selection", "brain"]
    assert len(stack.requests) == 1


def test_losing_all_of_redis_in_mid_chord_loses_nothing(stack, acme, gate):
    stack.script = hold_units_until(gate)
    redis = Redis(stack.home)
    keeper = psutil.Process(redis.read_state().keeper[0])
    with acme.socket(acme.conversation()) as socket:
        socket.send(type="message", text="Both")
        events = until_a_clone_is_done(socket)
        keeper.suspend()  # It would restart Redis at once.
        try:
            psutil.Process(redis.read_state().server[0]).kill()
            gate.set()
            with acme.socket(acme.conversation()) as other:
                other.send(type="message", text="Both, while Redis is down")
                waiting = other.until("backpressure")
                assert "Redis at 127.0.0.1" in waiting[-1]["data"]["message"]
                keeper.resume()
                assert_one_whole_answer(waiting + other.until("done"))
        finally:
            keeper.resume()
        assert_one_whole_answer(events + socket.until("done"))


@pytest.fixture(scope="class")
def short_limits(own_stack):
    own_stack.kill("worker")
    own_stack.start("worker", DESCANT_CLONE_SECONDS=3, DESCANT_STEP_SECONDS=4, DESCANT_TURN_SECONDS=8)


@pytest.mark.usefixtures("short_limits")
class TestLimits:
    def test_a_late_clone(self, stack, acme):
        def clone(prompt):
            return SILENCE if prompt.question == "Count the viewings" else obedient_clone(prompt)

        stack.script = brain(delegate(LEADS, "Count the viewings"), report_cells, clone=clone)
        answer = acme.ask("Both")["answer"]
        assert answer.startswith("Found: 30 [r1].")
        assert "Count the viewings (pms): the time limit of 3 s per clone was reached" in answer

    def test_a_late_step_gives_what_it_had(self, stack, acme):
        stack.script = brain(query(LEADS), SILENCE)
        conversation = acme.conversation()
        run = acme.ask("Leads?", conversation)
        assert (run["status"], run["partial"], run["citations"][0]["rows"]) == ("done", True, [[30]])
        assert "4 s per step" in run["answer"]
        assert "| 30 |" in run["answer"]
        assert draft(acme.events(conversation)) == run["answer"]
        eventually(lambda: stack.model.open_streams == 0)

        stack.script = brain(Say("Yes."))
        assert acme.ask("Still there?", conversation)["answer"] == "Yes."

    def test_a_late_turn(self, stack, acme):
        stack.script = lambda prompt: (
            SILENCE if is_clone(prompt) else delegate(f"Count the viewings, try {prompt.calls_so_far}")
        )
        answer = acme.ask("Keep trying")["answer"]
        assert "8 s per turn" in answer
        assert "Count the viewings" in answer
