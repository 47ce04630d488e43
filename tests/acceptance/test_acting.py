"""Acting in the host's own product, as the member, on real workers."""

import json
import time
from functools import partial
from itertools import groupby

import httpx
import pytest

from agents.evals.scripted import Call, Say
from tests.support.client import of_type
from tests.support.job_host import MONDAY, job_host
from tests.support.scripts import acting, brain, email, finalize, sent, use
from tests.support.stack import running_stack
from tests.support.waiting import eventually

WEDNESDAY, THURSDAY = "2027-03-03T09:00:00+01:00", "2027-03-04T09:00:00+01:00"
TESS = "tess@elm.example"
SHARED_FACT = Call("write_file", {"path": "shared/fact.md", "content": "A fact."})


@pytest.fixture(scope="module")
def serving(tmp_path_factory, postgres_url, redis_url):
    with (
        job_host() as host,
        running_stack(tmp_path_factory.mktemp("acting"), postgres_url, redis_url) as stack,
    ):
        host.trust(stack.url)
        members = {
            "admin@elm.example": {"role": "admin", "group": None},
            "clerk@elm.example": {"role": "member", "group": None},
            TESS: {"role": "member", "group": "fitter", "attributes": {"van": 7}},
        }
        file = {
            "integrations": {"app": host.declaration()},
            "groups": {"fitter": {}},
            "tenants": {"elm": {"name": "Elm", "members": members, "integrations": {"app": {}}}},
        }
        stack.apply(json.dumps(file))
        key = stack.descant("key", "--name", "tests").stdout.strip()
        with httpx.Client(
            base_url=f"{stack.url}/api/v1/host/", headers={"Authorization": f"Bearer {key}"}
        ) as backend:
            yield stack, host, backend
        assert "Traceback" not in stack.logs()


@pytest.fixture
def stack(serving):
    return serving[0].reset()


@pytest.fixture
def jobs(serving):
    return serving[1].reset()


@pytest.fixture
def backend(serving):
    return serving[2]


@pytest.fixture
def tess(stack, jobs):
    return stack.client("elm", TESS)


def move(job_id="J-2437", to=WEDNESDAY):
    return use("app.moveJob", job_id=job_id, body={"starts_at": to})


def waiting(client, conversation=None):
    run_id = client.send(conversation or client.conversation(), "Please do it")
    return run_id, client.pending(run_id)[0]


def test_a_move_waits_is_edited_by_somebody_else_and_happens_once_as_the_member(stack, jobs, tess):
    stack.script, admin = acting(move()), stack.client("elm")
    run_id, approval = waiting(tess)
    assert (jobs.moves, approval["current"]["starts_at"]) == ([], MONDAY)
    assert approval["id"] in [
        each["id"] for each in admin.http.get("approvals?status=pending").json()["results"]
    ]
    edit = partial(admin.decide, approval, "edit")
    assert edit(arguments={"job_id": "../x", "body": {"starts_at": THURSDAY}}).status_code == 400
    edited = {"job_id": "J-2437", "body": {"starts_at": THURSDAY}}
    assert [edit(arguments=edited).status_code for _ in range(2)] == [200, 409]
    assert tess.finished(run_id)["approvals"][0]["outcome"] == "done"
    [(job_id, claims)] = jobs.moves
    assert jobs.jobs[job_id]["starts_at"] == THURSDAY
    assert (claims["sub"], claims["tenant"], claims["approved_by"]) == (TESS, "elm", "admin@elm.example")
    assert (claims["group"], claims["attributes"]) == ("fitter", {"van": 7})
    assert jobs.requests[-1].headers["descant-identity"] not in sent(stack.requests[-1]) + stack.logs()


def test_the_hosts_refusal_is_in_the_answer_whatever_the_model_says(stack, jobs, tess):
    stack.script = brain(Say(calls=[move("J-2438")]), Say("I have moved it."))
    run_id, approval = waiting(tess)
    assert approval["current"] is None
    tess.decide(approval)
    assert "That job is another technician" in tess.finished(run_id)["answer"]
    assert "That job is another technician" in stack.requests[-1].tool_results[-1]
    assert jobs.moves == []


def test_nobody_is_asked_about_arguments_that_dont_fit(stack, jobs, tess):
    stack.script = acting(move(to="Wednesday"))
    assert tess.ask("Move it")["approvals"] == [] and jobs.requests == []
    assert "offset from UTC" in stack.requests[-1].tool_results[-1]


def test_a_page_of_records_is_cited_but_is_not_the_total(stack, tess):
    answer = "You have 57 jobs [r1]. J-2438 comes to 9900 cents [r1]."
    stack.script = brain(Say(calls=[use("app.listJobs")]), finalize(answer))
    run = tess.ask("My jobs?")
    assert run["answer"] == answer and run["citations"][0]["truncated"]
    assert {"57", "9900"} <= {figure["text"] for figure in run["figures"] if figure["verified"]}


@pytest.mark.parametrize("change", [{"attributes": {"van": 8}}, None], ids=["narrowed", "removed"])
def test_rights_that_were_withdrawn_meanwhile_get_no_action(stack, backend, jobs, change):
    route = f"tenants/elm/members/{(address := f'{bool(change)}@elm.example'.lower())}"
    backend.put(
        route, json={"role": "member", "group": "fitter", "attributes": {"van": 7}}
    ).raise_for_status()
    jobs.jobs["J-2437"]["owner"], stack.script = address, acting(move())
    _, approval = waiting(stack.client("elm", address))
    (backend.put(route, json=change) if change else backend.delete(route)).raise_for_status()
    stack.client("elm").decide(approval)
    ended = "SELECT 1 FROM approvals_approval WHERE id = %s AND (status = 'withdrawn' OR outcome = 'failed')"
    eventually(lambda: stack.sql(ended, approval["id"]))
    assert jobs.moves == []


def test_a_message_sent_while_the_turn_thinks_withdraws_what_it_proposes(stack, jobs, tess, gate):
    stack.script = lambda prompt: (
        Say("I won't.") if "wait" in prompt.question else gate.wait() and Say(calls=[move()])
    )
    first = tess.send(conversation := tess.conversation(), "Move it")
    second = tess.send(conversation, "No wait, don't")
    gate.set()
    assert tess.finished(second)["answer"] == "I won't."
    assert (tess.run(first)["status"], tess.run(first)["approvals"][0]["status"]) == (
        "cancelled",
        "withdrawn",
    )


@pytest.mark.parametrize(
    ("decision", "told", "status"),
    [("reject", "rejected it, so it was not done", 404), ("approve", "approved it, and it was done", 200)],
)
def test_what_waits_for_an_admin_outlasts_the_next_message(stack, jobs, decision, told, status):
    clerk, admin = stack.client("elm", "clerk@elm.example"), stack.client("elm")
    stack.script = acting(SHARED_FACT)
    first, approval = waiting(clerk, conversation := clerk.conversation())
    stack.script = brain(Say("It is sunny."))
    assert clerk.ask("And the weather?", conversation)["answer"] == "It is sunny."
    assert "waiting for an admin" in clerk.run(first)["answer"]
    admin.decide(approval, decision).raise_for_status()
    events = clerk.events(conversation, runs=3)
    assert told in of_type(events, "finalize")[-1]["answer"]
    assert [each["id"] for each in of_type(events, "decision")] == [approval["id"]]
    assert clerk.http.get("files/shared/fact.md").status_code == status
    clerk.ask("Thanks", conversation)
    assert told in sent(stack.requests[-1])


def note(name):
    return Call("write_file", {"path": f"shared/{name}.md", "content": "A fact."})


def ending(stack, approval):
    ended = "SELECT status, outcome FROM approvals_approval WHERE id = %s AND (status = 'withdrawn' OR outcome = 'done')"
    return eventually(lambda: stack.sql(ended, approval["id"]), 15)[0]


def set_aside(stack, member, *calls):
    stack.script = acting(*calls)
    _, approval = waiting(member, conversation := member.conversation())
    stack.script = brain(Say("Hello."))
    member.ask("Hello?", conversation)
    return conversation, approval


def test_what_an_admin_has_approved_outlasts_the_next_message_too(stack, jobs):
    clerk, admin = stack.client("elm", "clerk@elm.example"), stack.client("elm")
    stack.script = acting(note("one"), note("two"))
    one, two = clerk.pending(clerk.send(conversation := clerk.conversation(), "Note both"))
    admin.decide(one).raise_for_status()
    stack.script = brain(Say("Hello."))
    clerk.ask("Hello?", conversation)
    assert ending(stack, one) == ("approved", "done")
    admin.decide(two).raise_for_status()
    assert ending(stack, two) == ("approved", "done")


@pytest.mark.parametrize("is_thinking", [False, True])
def test_a_decision_does_not_wait_behind_another_request_to_an_admin(stack, jobs, gate, is_thinking):
    clerk, admin = stack.client("elm", "clerk@elm.example"), stack.client("elm")
    conversation, first = set_aside(stack, clerk, note(f"first-{is_thinking}"))
    stack.script = lambda prompt: gate.wait() and Say(calls=[note(f"second-{is_thinking}")])
    run_id = clerk.send(conversation, "And another")
    if is_thinking:
        admin.decide(first).raise_for_status()
        time.sleep(2)  # The sweeper must not announce it ahead of its run.
    gate.set()
    [second] = eventually(lambda: clerk.run(run_id)["approvals"])
    admin.decide(first)
    assert ending(stack, first) == ("approved", "done")
    admin.decide(second).raise_for_status()
    assert ending(stack, second) == ("approved", "done")
    in_order = [run for run, _ in groupby(each["run_id"] for each in clerk.events(conversation, runs=5))]
    assert len(in_order) == 5


def test_what_was_set_aside_stays_held_after_a_restore_until_it_is_released(stack, jobs, gate):
    clerk = stack.client("elm", "clerk@elm.example")
    conversation, approval = set_aside(stack, clerk, note("held"))
    stack.script = lambda prompt: gate.wait() and Say("Still here.")
    clerk.send(conversation, "Still there?")
    stack.client("elm").decide(approval).raise_for_status()
    stack.sql("UPDATE approvals_approval SET held = true WHERE id = %s", approval["id"])
    gate.set()
    assert "It is held" in of_type(clerk.events(conversation, runs=4), "finalize")[-1]["answer"]
    assert clerk.http.get(f"approvals/{approval['id']}").json()["held"]
    stack.sql("UPDATE approvals_approval SET held = false, announced = false WHERE id = %s", approval["id"])
    assert ending(stack, approval) == ("approved", "done")


def test_what_was_set_aside_is_withheld_once_its_askers_rights_have_narrowed(stack, backend, jobs):
    route = "tenants/elm/members/lee@elm.example"
    backend.put(route, json={"role": "member", "group": None}).raise_for_status()
    lee = stack.client("elm", "lee@elm.example")
    conversation, approval = set_aside(stack, lee, note("takings"))
    backend.put(route, json={"group": "fitter", "attributes": {"van": 8}}).raise_for_status()
    stack.client("elm").decide(approval).raise_for_status()
    events = lee.events(conversation, runs=3)
    assert "takings" not in json.dumps(events)
    assert "rights changed" in of_type(events, "finalize")[-1]["answer"]
    assert ending(stack, approval) == ("withdrawn", "")


def test_what_was_set_aside_ends_when_it_expires_or_its_asker_is_removed(stack, backend, jobs):
    backend.put(
        route := "tenants/elm/members/kit@elm.example", json={"role": "member", "group": None}
    ).raise_for_status()
    kit = stack.client("elm", "kit@elm.example")
    conversation, lapsed = set_aside(stack, kit, note("lapsed"))
    stack.sql("UPDATE approvals_approval SET expires_at = now() WHERE id = %s", lapsed["id"])
    assert "in time" in of_type(kit.events(conversation, runs=3), "finalize")[-1]["answer"]
    _, orphaned = set_aside(stack, kit, note("orphaned"))
    backend.delete(route).raise_for_status()
    stack.client("elm").decide(orphaned)
    assert ending(stack, orphaned) == ("withdrawn", "")


def test_a_request_that_has_waited_a_while_is_emailed_once_to_all_who_may_decide(stack, jobs, tess):
    stack.sql("DELETE FROM approvals_notice")
    stack.script = acting(move(), move(to=THURSDAY))
    _, decided = waiting(tess)
    tess.http.post(f"runs/{decided['run_id']}/cancel").raise_for_status()
    waiting(tess)
    assert stack.mail.messages == []
    stack.sql("UPDATE approvals_notice SET due_at = now()")
    eventually(lambda: not stack.sql("SELECT 1 FROM approvals_notice WHERE outcome <> 'done'"))
    assert sorted(stack.mail.recipients) == [["admin@elm.example"], [TESS]]
    assert "J-2437" not in str(stack.mail.messages[0])


def test_deleting_a_conversation_withdraws_what_was_set_aside(stack, jobs):
    clerk = stack.client("elm", "clerk@elm.example")
    stack.script = acting(Call("write_file", {"path": "shared/other.md", "content": "A fact."}))
    _, approval = waiting(clerk, conversation := clerk.conversation())
    stack.script = brain(Say("Hello."))
    clerk.ask("Hello?", conversation)
    clerk.http.delete(f"conversations/{conversation}").raise_for_status()
    assert stack.client("elm").decide(approval).status_code == 409


def test_without_an_email_integration_only_colleagues_are_emailed(stack, tess):
    stack.script = acting(email("stranger@example.com"))
    assert tess.ask("Email this to a friend")["approvals"] == []
    assert "only to members of this account" in stack.requests[0].turn_text
    assert "not to stranger@example.com" in stack.requests[-1].tool_results[-1]

    stack.script, stack.mail.refused = (
        acting(email(["Clerk@elm.example", "admin@elm.example"])),
        {"admin@elm.example"},
    )
    run_id, approval = waiting(tess)
    to_a_stranger = approval["arguments"] | {"to": "stranger@example.com"}
    assert tess.decide(approval, "edit", arguments=to_a_stranger).status_code == 400
    tess.decide(approval)
    assert "The mail server refused admin@elm.example" in tess.finished(run_id)["answer"].replace("\\", "")
    stack.mail.refused = set()
    assert ["Clerk@elm.example"] in stack.mail.recipients
