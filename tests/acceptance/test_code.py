"""`run_code`, through real workers and a real sandbox."""

import pytest

from agents.evals.scripted import Call, Say
from tests.support.scripts import brain, call, finalize, query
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
