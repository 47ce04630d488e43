"""`run_code`, through real workers and a real sandbox."""

import pytest

from agents.evals.scripted import Call, Say
from tests.support.scripts import brain, call, finalize, query, sent
from tests.support.waiting import eventually

SUM = """
import csv
total = sum(int(row["id"]) for row in csv.DictReader(open("results/r1.csv")))
print("Total:", total, "Guess:", 777)
open("outputs/note.txt", "w").write(open("files/f1.txt").read().upper())
"""


@pytest.fixture(scope="module", autouse=True)
def installed(shared_stack):
    shared_stack.descant("sandbox", "install", "base", timeout=900)


def test_code_reads_results_and_uploads_and_its_output_is_citable(stack, acme):
    conversation = acme.conversation()
    acme.http.post(f"conversations/{conversation}/uploads?name=a.txt", content=b"hello").raise_for_status()
    [[total]] = acme.query("pms", "SELECT sum(id) FROM leads").json()["rows"]
    answer = finalize(f"The total is {total}, or 777 [r2].")
    stack.script = brain(
        query("SELECT id FROM leads"), call("run_code", language="python", code=SUM), answer, answer
    )
    run = acme.ask("Add them up", conversation)
    assert [figure["verified"] for figure in run["figures"]] == [True, False]
    assert acme.http.get(run["files"][0]["url"]).text == "HELLO"

    stack.script = brain(call("run_code", language="bash", code="cat outputs/note.txt; exit 3"), Say("No."))
    for each in (conversation, acme.conversation()):
        acme.ask("Again", each)
    again, elsewhere = (prompt.tool_results[0] for prompt in stack.requests[-3::2])
    assert "exit code 3" in again and "HELLO" in again and "No such file" in elsewhere


COUNT_ROWS = """
import csv
rows = list(csv.DictReader(open("results/ID.csv")))
print("Total:", sum(int(row["n"]) for row in rows))
"""


def summing(result):
    return call("run_code", language="python", code=COUNT_ROWS.replace("ID", result))


def test_code_gets_every_row_of_a_cut_result_directly_and_through_combine(stack, acme):
    stack.script = brain(
        query("SELECT n FROM leads, generate_series(1, 100) n"),
        summing("r1"),
        call("combine", sql="SELECT n, count(*) AS times FROM r1 WHERE n > 90 GROUP BY n"),
        call("combine", sql="SELECT n * times AS n FROM r3"),
        summing("r4"),
        finalize("All: 151500 [r2]. The top: 28650 [r5]."),
    )
    run = acme.ask("Add them up")
    assert "CUT" in stack.requests[1].tool_results[0]
    assert [(figure["verified"], figure["result"]) for figure in run["figures"]] == [
        (True, "r2"),
        (True, "r5"),
    ]


def test_code_is_not_run_on_a_result_beyond_the_limit(stack, acme):
    wide = "SELECT n, repeat('x', 2000) AS filler FROM leads, generate_series(1, 600) n"
    stack.script = brain(query(wide), summing("r1"), Say("Too many."))
    acme.ask("Add them up")
    reply = stack.requests[-1].tool_results[1]
    assert "the most that code can be given" in reply and "Total" not in reply


def test_an_unlisted_package_waits_for_approval(stack, acme):
    wanted = call(
        "run_code", language="python", code="print('It ran.')", packages=["numpy", "acme-owes-4210"]
    )
    stack.script = brain(wanted, Say("Without it, then."))
    [approval] = acme.pending(run_id := acme.send(acme.conversation(), "Use a library"))
    assert (approval["tool"], approval["risk"]) == ("run_code", "high")
    assert approval["summary"].startswith("Install acme-owes-4210 from")
    acme.decide(approval, "reject").raise_for_status()
    assert acme.finished(run_id)["status"] == "done"
    assert "rejected" in stack.requests[-1].tool_results[0]


def test_a_rejected_call_does_not_run_on_the_approval_of_another(stack, acme):
    # Too many packages to install, so that the approved call reaches no registry.
    wanted = {"language": "python", "code": "pass", "packages": [f"unheard-of-{n}" for n in range(31)]}
    calls = [Call("run_code", wanted), Call("run_code", wanted | {"code": "print(1)"})]
    stack.script = brain(Say(calls=calls), Say("That is all."))
    for approval in acme.pending(run_id := acme.send(acme.conversation(), "Use a library twice")):
        acme.decide(approval, "reject" if approval["arguments"]["code"] == "print(1)" else "approve")
    acme.finished(run_id)
    assert "at most 30" in sent(stack.requests[-1]) and "rejected it" in sent(stack.requests[-1])


def test_a_schedules_email_carries_its_files(stack, acme):
    stack.script = brain(
        query("SELECT id FROM leads"),
        Say(calls=[Call("export", {"result": "r1", "format": "csv"})]),
        Say("Here."),
    )
    wanted = {"prompt": "Export the leads", "cron": "0 0 1 1 *", "email_to": ["admin@acme.example"]}
    schedule = acme.http.post("schedules", json=wanted).json()
    acme.http.post(f"schedules/{schedule['id']}/occurrences", json={}).raise_for_status()
    [message] = eventually(lambda: stack.mail.messages)
    [attached] = message.iter_attachments()
    assert (attached.get_filename(), len(attached.get_content().splitlines())) == ("export.csv", 31)
