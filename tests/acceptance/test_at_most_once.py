"""An approved action happens at most once, whatever dies, and the user is told the truth."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import redis

from agents.evals.scripted import Call, Fail, Say
from config.ops.processes.embedded import attached
from tests.support.job_host import MONDAY, job_host
from tests.support.mcp_servers import Tool, mcp_server
from tests.support.scripts import acting, brain, email, use
from tests.support.stack import running_stack
from tests.support.waiting import eventually

LEASE = 2
TOO_LONG = Fail(400, "prompt is too long: 1000001 tokens > 1000000 maximum")


@pytest.fixture(scope="module")
def crm():
    with mcp_server([Tool("charge"), Tool("report", read_only=True)]) as server:
        yield server


@pytest.fixture(scope="module")
def jobs():
    with job_host() as host:
        yield host


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory, postgres_url, crm, jobs):
    home = tmp_path_factory.mktemp("once")
    settings = {"DESCANT_LEASE_SECONDS": LEASE, "DESCANT_DRAIN_SECONDS": 0.3}
    with (
        attached(home, "redis") as urls,
        running_stack(home, postgres_url, urls["redis"], **settings) as stack,
    ):
        connected = {"email": {"from": "bot@acme.example"}, "crm": {}, "app": {}}
        file = {
            "integrations": {
                "crm": {"description": "Billing.", "url": crm.url, "trust_read_only_hints": True},
                "app": jobs.declaration(),
            },
            "tenants": {
                "acme": {
                    "name": "Acme",
                    "members": {"admin@acme.example": "admin"},
                    "integrations": connected,
                }
            },
        }
        stack.apply(json.dumps(file))
        yield stack


@pytest.fixture
def stack(own_stack, crm):
    crm.calls.clear()
    return own_stack.reset()


def test_after_a_restart_and_a_flush_twenty_approvals_send_one_email(stack, acme):
    stack.script = acting(email())
    [approval] = acme.pending(run_id := acme.send(acme.conversation(), "Send it"))
    stack.kill("worker", "web", "beat")
    with redis.from_url(stack.env["REDIS_URL"]) as server:
        server.flushall()
    stack.start("worker", "web", "beat")
    with ThreadPoolExecutor(20) as pool:
        statuses = sorted(pool.map(lambda _: acme.decide(approval).status_code, range(20)))
    assert statuses == [200] + [409] * 19
    assert acme.finished(run_id)["status"] == "done"
    assert len(stack.mail.messages) == 1


def test_a_worker_killed_before_during_or_after_a_write_never_repeats_it(stack, acme, crm, jobs, gate):
    """One kill catches seven runs, each at its own point."""
    jobs.jobs = {name: {} for name in ("before", "during", "after")}
    calls = {
        "before": email("before@example.com"),
        "during": email("during@example.com"),
        "during mcp": use("crm.charge"),
        "after": email("after@example.com"),
        **{f"{name} api": use("app.moveJob", job_id=name, body={"starts_at": MONDAY}) for name in jobs.jobs},
    }

    def script(prompt):
        if not prompt.calls_so_far:
            return Say(calls=[calls[prompt.question]])
        return (not prompt.question.startswith("after") or gate.wait()) and Say("All fine.")

    stack.script = script
    runs = {name: acme.send(acme.conversation(), name) for name in calls}
    approvals = {name: acme.pending(run_id)[0] for name, run_id in runs.items()}

    def approve(moment):
        return [acme.decide(approvals[name]) and runs[name] for name in calls if name.startswith(moment)]

    after = approve("after")
    eventually(lambda: all(acme.run(each)["approvals"][0]["outcome"] == "done" for each in after))
    with stack.mail.holding() as mail_came, crm.holding() as call_came, jobs.holding() as move_came:
        approve("during")
        assert mail_came.wait(60) and call_came.wait(60) and move_came.wait(60)
        stack.kill("worker")
    approve("before")
    gate.set()
    stack.start("worker")
    ended = {name: acme.finished(run_id) for name, run_id in runs.items()}
    assert sorted(stack.mail.recipients) == [
        [f"{name}@example.com"] for name in ("after", "before", "during")
    ]
    assert crm.calls == [("charge", {})]
    assert [job_id for job_id, _ in jobs.moves] == ["after", "during", "before"]
    for name, run in ended.items():
        in_doubt = name.startswith("during")
        assert run["approvals"][0]["outcome"] == ("unknown" if in_doubt else "done")
        assert ("outcome unknown" in run["answer"]) == in_doubt


def test_a_call_id_that_comes_again_after_a_compaction_is_a_new_action(stack, acme):
    def with_one_id(to):
        return Say(calls=[Call("use_integration", email(to).arguments, id="0")])

    def script(prompt):
        if "<earlier>" in prompt.turn_text:
            return Say("Sent.") if prompt.calls_so_far else with_one_id("second@example.com")
        return TOO_LONG if prompt.calls_so_far else with_one_id("first@example.com")

    stack.script = script
    [first] = acme.pending(run_id := acme.send(acme.conversation(), "Send both"))
    acme.decide(first)
    eventually(lambda: len(acme.run(run_id)["approvals"]) == 2)
    acme.decide(acme.pending(run_id)[0])
    acme.finished(run_id)
    assert stack.mail.recipients == [["first@example.com"], ["second@example.com"]]


def test_tools_that_outlast_the_lease_run_once_and_are_billed_once(stack, acme, crm):
    stack.script = lambda prompt: acting(use(prompt.question))(prompt)
    [approval] = acme.pending(write := acme.send(acme.conversation(), "crm.charge"))
    with crm.holding():
        acme.decide(approval)
        read = acme.send(acme.conversation(), "crm.report")
        eventually(lambda: len(crm.calls) == 2)
        [(held_at,)] = stack.sql("SELECT now()")
        renewed = "SELECT count(*) FROM agents_step WHERE status = 'running' AND seen_at > %s"
        eventually(lambda: stack.sql(renewed, held_at + timedelta(seconds=1.5 * LEASE)) == [(2,)])
    runs = [acme.finished(write), acme.finished(read)]
    assert len(crm.calls) == 2 and len(stack.requests) == 4
    assert [run["usage"]["calls"] for run in runs] == [3, 3]  # Selection, and two of the brain.
    assert runs[0]["approvals"][0]["outcome"] == "done"


def test_sigterm_lets_an_action_finish_and_hands_the_rest_over(stack, acme, gate):
    slow = Say("Thinking it over", stall_after=1)
    stack.script = lambda prompt: (
        acting(email())(prompt)
        if prompt.question == "Send"
        else brain(Say("Over.") if gate.is_set() else slow)(prompt)
    )
    [approval] = acme.pending(sending := acme.send(acme.conversation(), "Send"))
    thinking = acme.send(acme.conversation(), "Think")
    eventually(lambda: any(prompt.question == "Think" for prompt in stack.requests))
    with stack.mail.holding() as came:
        acme.decide(approval)
        assert came.wait(60)
        (worker := stack.processes["worker"]).send_signal(signal.SIGTERM)
        eventually(
            lambda: stack.sql("SELECT 1 FROM agents_step WHERE run_id = %s AND status = 'ready'", thinking)
        )
    assert worker.wait(60) == 0
    gate.set()
    stack.start("worker")
    assert acme.finished(thinking)["answer"] == "Over."
    assert acme.finished(sending)["approvals"][0]["outcome"] == "done"
    assert len(stack.mail.messages) == 1
