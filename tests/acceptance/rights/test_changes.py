"""A change of rights holds at once, for what was seen, begun or saved before it too."""

import json

import httpx
import pytest

from agents.evals.scripted import Call, Say
from tests.acceptance.rights.company import (
    QUESTION,
    TITLES,
    by_every_route,
    canaries,
    move,
)
from tests.acceptance.test_exposure import events_by_every_way
from tests.support.client import Client, of_type
from tests.support.scripts import brain, call, delegate, email, finalize, query, sent
from tests.support.waiting import eventually

# What wider members have left must stay unseen as well.
pytestmark = pytest.mark.usefixtures("wider")


def test_a_schedule_mails_only_the_members_who_cover_its_owner(stack):
    boss, wanted = stack.client("acme"), {"prompt": QUESTION, "cron": "0 0 1 1 *"}
    refused = boss.http.post("schedules", json=wanted | {"email_to": ["Tech@acme.example"]})
    assert refused.status_code == 400 and "tech@acme.example" in refused.text
    move(stack, None)
    recipients = {"email_to": ["moved@acme.example", "admin@acme.example"]}
    schedule = boss.http.post("schedules", json=wanted | recipients).raise_for_status().json()["id"]
    move(stack, "crew")
    stack.script = brain(query(TITLES), Say("Most are zztitle [r1]."))
    boss.http.post(f"schedules/{schedule}/occurrences").raise_for_status()
    assert eventually(lambda: stack.mail.recipients) == [["admin@acme.example"]]


def test_what_a_member_saw_before_they_were_moved_is_withheld_from_them_and_their_model(stack):
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    stack.script = brain(
        query(TITLES, thinking="zzthought"),
        Say(
            "Saving zztitle.",
            [
                Call("export", {"result": "r1", "format": "csv", "name": "zzexport"}),
                Call("write_file", {"path": "memory/most.md", "content": "zztitle is most"}),
            ],
        ),
        finalize("Most are zztitle: 30 [r1]. [f1]"),
    )
    run = moved.ask(QUESTION, conversation := moved.conversation())
    stack.script = brain(Say(calls=[email(subject="zztitle")]), Say("Sent."))
    [approval] = moved.pending(mailing := moved.send(moved.conversation(), "Mail it"))
    move(stack, "crew")

    stack.model.requests.clear()
    reaching_back = [
        Call("read_result", {"result": "r1"}),
        Call("export", {"result": "r1"}),
        Call("combine", {"sql": "SELECT * FROM r1"}),
        Call("read_file", {"path": "f1"}),
        Call("read_file", {"path": "memory/most.md"}),
    ]
    stack.script = brain(
        Say(calls=reaching_back), query(TITLES), finalize("There were 30 [r1]."), Say("It is gone.")
    )
    assert not moved.ask("And again?", conversation)["citations"]
    assert QUESTION in sent(stack.requests[-1]) and "Fix the tap" in sent(stack.requests[-1])
    assert canaries(*map(sent, stack.model.requests)) == []

    assert "withheld" in moved.run(run["id"])["answer"] and moved.decide(approval).status_code == 404
    ids = {"conversations": conversation, "runs": run["id"], "artifacts": run["files"][0]["id"]}
    ids |= {"approvals": approval["id"], "files": "memory/most.md", "download": run["files"][0]["url"]}
    assert canaries(*by_every_route(moved, ids)) == []
    for after in (0, 6):
        assert (
            canaries(*map(json.dumps, events_by_every_way(stack, moved, moved.headers, conversation, after)))
            == []
        )

    stack.script = brain(Say("I can't."))
    stack.client("acme").decide(approval).raise_for_status()
    assert moved.finished(mailing)["status"] == "done" and stack.mail.messages == []

    move(stack, None)
    assert moved.run(run["id"])["answer"] == run["answer"]


def test_code_finds_none_of_the_files_that_it_wrote_under_wider_rights(stack):
    stack.descant("sandbox", "install", "base", timeout=900)
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    conversation = moved.conversation()

    def printed_by(code):
        stack.script = brain(query(TITLES), call("run_code", language="bash", code=code), Say("Done."))
        moved.ask("Run it", conversation)
        return stack.requests[-1].tool_results[-1]

    looking = "cat kept.csv results/*"
    printed_by("cp results/r1.csv kept.csv")
    assert "zztitle" in printed_by(looking)
    move(stack, "crew")
    assert "No such file" in (after := printed_by(f"{looking} results/r1.csv")) and canaries(after) == []


@pytest.mark.parametrize(
    "late", [query("SELECT * FROM jobs"), finalize("Most are zztitle [r1]."), delegate(TITLES)]
)
def test_a_change_in_the_middle_of_a_turn_holds_from_the_next_call_on(stack, gate, late):
    def script(prompt):
        if "rights have changed" in sent(prompt):
            return brain(query(TITLES), Say("Done."))(prompt)
        return brain(query(TITLES), lambda _: gate.wait() and late)(prompt)

    move(stack, None)
    stack.script, moved = script, stack.client("acme", "moved@acme.example")
    run_id = moved.send(conversation := moved.conversation(), QUESTION)
    eventually(lambda: len(stack.requests) == 2)
    assert "zztitle" in sent(stack.requests[1])
    move(stack, "crew")
    gate.set()
    run, events = moved.finished(run_id), moved.events(conversation)
    assert run["answer"] == "Done." and "rights_changed" in json.dumps(of_type(events, "warning"))
    assert canaries(json.dumps(events), *map(sent, stack.requests[2:])) == []
    assert '[\\"Fix the tap\\",3]' in sent(stack.requests[-1]).replace(", 3", ",3")


def test_an_approval_from_before_a_move_is_in_no_later_event_or_audit_entry(stack):
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    stack.script = brain(Say(calls=[email(subject="zztitle")]))
    [approval] = moved.pending(run_id := moved.send(conversation := moved.conversation(), "Mail it"))
    move(stack, "crew")
    stack.script = brain(Say("I can't."))
    edited = approval["arguments"] | {"body": "zzbonus"}
    stack.client("acme").decide(approval, "edit", arguments=edited).raise_for_status()
    assert moved.finished(run_id)["status"] == "done"
    audit = stack.client("acme", "tech@acme.example").http.get("audit").text
    assert [canaries(json.dumps(moved.events(conversation))), canaries(audit)] == [[], []]


def test_a_schedules_prompt_from_before_a_move_is_in_no_narrower_admins_audit_log(stack):
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    schedule = moved.http.post("schedules", json={"prompt": "Any zztitle?", "cron": "0 0 1 1 *"}).json()["id"]
    move(stack, "crew")
    moved.http.patch(f"schedules/{schedule}", json={"paused": True}).raise_for_status()
    audit = stack.client("acme", "tech@acme.example").http.get("audit").text
    moved.http.delete(f"schedules/{schedule}").raise_for_status()
    assert canaries(audit) == []


def test_a_public_link_is_closed_while_its_owner_does_not_cover_the_file(stack):
    move(stack, None)
    moved = stack.client("acme", "moved@acme.example")
    stack.script = brain(query(TITLES), call("export", result="r1", format="csv"), finalize("Here: [f1]"))
    [file] = moved.ask(QUESTION)["files"]
    link = moved.http.post(f"artifacts/{file['id']}/link", json={}).json()["public_url"]
    move(stack, "crew")
    assert httpx.get(link).status_code == 404
    move(stack, None)
    assert "zztitle" in httpx.get(link).text


def test_a_socket_that_was_opened_without_a_group_follows_a_move(stack, gate):
    def script(prompt):
        if "rights have changed" in sent(prompt):
            return Say("Done.")
        return brain(query(TITLES), lambda _: gate.wait() and Say("Most are zztitle [r1]."))(prompt)

    move(stack, None)
    stack.script, moved = script, stack.client("acme", "moved@acme.example")
    with moved.socket(conversation := moved.conversation()) as socket:
        moved.send(conversation, QUESTION)
        socket.until("tool_result")
        eventually(lambda: len(stack.requests) == 2)
        move(stack, "crew")
        gate.set()
        events = socket.until("done")
    assert canaries("".join(text.get("text", "") for text in of_type(events, "text"))) == []
    assert of_type(events, "finalize")[0]["answer"] == "Done."


def test_the_host_must_name_a_new_members_group_and_can_do_so_with_their_token(stack):
    asking = {"tenant": "acme", "member": "new@acme.example", "role": "admin"}
    for refused in (
        asking,
        asking | {"group": "nobody"},
        asking | {"group": "crew", "attributes": {"worker": {}}},
    ):
        assert stack.host.post("tokens", json=refused).status_code == 400
    assert stack.host.put("tenants/acme/members/new@acme.example", json={}).status_code == 400
    assert stack.host.get("tenants/acme/members/new@acme.example").status_code == 404

    def jobs_seen_with(**rights):
        minted = stack.host.post("tokens", json=asking | rights).raise_for_status()
        return Client(stack.url, minted.json()["token"]).query("pms", "SELECT count(*) FROM jobs").json()

    assert jobs_seen_with(group="crew", attributes={"worker": 7})["rows"] == [[3]]
    assert jobs_seen_with(attributes={"worker": 8})["rows"] == [[30]]
    for attributes, cause in ((None, "needs the attribute `worker`"), ({"worker": "x"}, "wrong type")):
        error = jobs_seen_with(attributes=attributes)["error"]
        assert (error["code"], error["attribute"]) == ("refused", "worker") and cause in error["message"]
    assert jobs_seen_with(group=None)["rows"] == [[33]]


def test_a_narrower_policy_keeps_earlier_rows_from_the_model_and_from_other_admins(stack):
    boss, moved = stack.client("acme"), stack.client("acme", "moved@acme.example")
    move(stack, None)
    stack.script = brain(query("SELECT max(status) FROM jobs"), Say("It is zzstatus [r1]."))
    run = moved.ask("Which status?", conversation := moved.conversation())
    moved.http.put(f"runs/{run['id']}/rating", json={"score": "up"})
    assert "It is zzstatus" in boss.http.get("ratings").text
    stack.declare(hidden="status")
    stack.script = brain(call("read_result", result="r1"), Say("It is gone."))
    moved.ask("Again?", conversation)
    assert "zzstatus" not in sent(stack.requests[-1]) + boss.http.get("ratings").text
    assert "max(status)" not in boss.http.get("audit").text
    assert moved.run(run["id"])["answer"] == run["answer"]
