"""A backup of format 1, made with a delivery due, two approvals waiting and one approved but not begun."""

from pathlib import Path

import pytest

from agents.evals.scripted import Say
from tests.support.scripts import acting, email
from tests.support.stack import running_stack
from tests.support.waiting import eventually

BACKUP = Path(__file__).parents[1] / "data" / "backups" / "format-1.tar.gz"
TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"


@pytest.fixture
def empty(tmp_path, postgres_url, redis_url):
    with running_stack(tmp_path, postgres_url, redis_url, (), SECRET_KEY="format-1") as stack:
        stack.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield stack


def test_a_backup_under_another_key_is_refused(empty):
    refusal = empty.descant("restore", BACKUP, env={"SECRET_KEY": ""}, check=False)
    assert refusal.returncode and "SECRET_KEY does not open 1 of" in refusal.stderr
    assert empty.sql(TABLES) == []


def test_an_interrupted_restore_is_not_finished_with_another_backup(empty):
    empty.sql("CREATE TABLE descant_restoring AS SELECT 'another' AS digest; CREATE TABLE loaded ()")
    assert "another backup was interrupted" in empty.descant("restore", BACKUP, check=False).stderr


def test_what_may_have_happened_since_is_held_and_new_work_runs(empty):
    def subjects():
        return [message["Subject"] for message in stack.mail.messages]

    stack = empty
    stack.sql("CREATE TABLE descant_restoring (digest text)")  # As an interrupted restore leaves it.
    assert "descant held" in stack.descant("restore", BACKUP).stdout
    stack.start("worker", "web", "beat")
    acme = stack.client("acme")
    held = {each["arguments"]["subject"]: each for each in acme.http.get("approvals").json()["results"]}
    assert [(each["held"], each["outcome"]) for each in held.values()] == [(True, "unknown")] * 3
    assert acme.decide(held["Waiting"]).status_code == 409

    stack.script = acting(email(subject="New"))
    [new] = acme.pending(run_id := acme.send(acme.conversation(), "Send a new one"))
    acme.decide(new).raise_for_status()
    assert (acme.finished(run_id)["status"], subjects()) == ("done", ["New"])

    stack.script = lambda prompt: Say(prompt.tool_results[-1])
    ids = [line.split()[0] for line in stack.descant("held").stdout.splitlines()]
    assert len(ids) == 4
    stack.descant("held", "--discard", held["Already sent"]["id"])
    assert "Outcome unknown" in acme.finished(held["Already sent"]["run_id"])["answer"]
    assert subjects() == ["New"]
    stack.descant("held", "--release", "all")
    acme.decide(held["Waiting"]).raise_for_status()
    eventually(lambda: sorted(subjects()) == ["Approved", "New", "The weekly report", "Waiting"])
    assert "Traceback" not in stack.logs()
