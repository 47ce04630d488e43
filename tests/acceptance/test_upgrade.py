"""What release 950af14 stored opens whole, and the work that it left waiting completes.

tests/data/upgrade/record.py had that release write the archive. The tests share one stack, and run in order.
"""

import json
import tarfile
from pathlib import Path
from unittest.mock import ANY
from urllib.parse import urlsplit

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict
from redis import Redis

from agents.evals.scripted import Say
from tests.support.client import Client
from tests.support.scripts import is_clone, obedient_clone, report_cells, sent
from tests.support.stack import running_stack
from tests.support.waiting import eventually
from workspace.knowledge.models import Page

ARCHIVE = Path(__file__).parents[1] / "data" / "upgrade" / "950af14.tar.gz"
TIME_COLUMNS = """
    SELECT table_name, string_agg(format('%I = %1$I + (SELECT gap FROM age)', column_name), ', ')
    FROM information_schema.columns
    WHERE table_schema = 'public' AND data_type = 'timestamp with time zone' GROUP BY 1
"""
#: A schedule's question ends with its prompt, and so does its relay's.
RUNS = "SELECT regexp_replace(question, '^Scheduled for.*', 'Relay'), {} FROM agents_run"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("upgrade"), filter="data")
    return folder


@pytest.fixture(scope="module")
def shown(recorded):
    """What the release showed its users."""
    return json.loads((recorded / "shown.json").read_text())


@pytest.fixture(scope="module")
def upgraded(recorded, shown, postgres_url, redis_url, toy_url):
    # The stored URL of the source is empty, so these say where it is.
    source = conninfo_to_dict(toy_url)
    source["database"] = source.pop("dbname")
    settings = {f"PG{name.upper()}": value for name, value in source.items()}
    with running_stack(recorded / "home", postgres_url, redis_url, (), **settings) as stack:
        stack.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        stack.sql((recorded / "database.sql").read_text())
        make_recent(stack.database_url, shown["stopped_at"])
        fill_redis(stack, json.loads((recorded / "redis.json").read_text()))
        stack.descant("migrate")
        stack.script = model
        stack.start("web")
        yield stack
        assert "Traceback" not in stack.logs()


@pytest.fixture
def acme(upgraded, shown):
    return Client(upgraded.url, shown["token"])


def make_recent(database_url, stopped_at):
    """Moves every stored time alike, as if the release had stopped a minute ago."""
    with psycopg.connect(database_url) as database:
        database.execute(
            f"CREATE TEMP TABLE age AS SELECT now() - '{stopped_at}' - interval '1 minute' AS gap"
        )
        for table, assignments in database.execute(TIME_COLUMNS).fetchall():
            database.execute(f"UPDATE {table} SET {assignments}")


def fill_redis(stack, keys):
    with Redis.from_url(stack.env["REDIS_URL"]) as redis:
        for each in keys:
            key = f"{stack.env['DESCANT_NAMESPACE']}:{each['key']}"
            redis.execute_command(each["command"], key, *(text.encode("latin-1") for text in each["values"]))
            if each["ms"] > 0:
                redis.pexpire(key, each["ms"])


def model(prompt):
    if is_clone(prompt):
        return (
            obedient_clone(prompt) if prompt.question.startswith("SELECT") else Say("One row for each lead.")
        )
    return report_cells(prompt) if prompt.question == "Fan-out" else Say(f"{prompt.question} is answered.")


def by_question(stack, column):
    return dict(stack.sql(RUNS.format(column)))


def subjects(stack):
    return [message["Subject"] for message in stack.mail.messages]


def still_in(new, old):
    """`new`, without the fields that have been added since `old`."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: still_in(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(still_in, new, old))
    return new


def test_each_run_gets_its_kind_and_state(upgraded):
    assert by_question(upgraded, "kind || ' ' || state") == {
        "Finished": "chat done",
        "Failed": "chat failed",
        "Cancelled": "chat cancelled",
        "Paused": "chat paused",
        "Resuming": "chat resuming",
        "Fan-out": "chat running",
        "Interrupted": "chat running",
        "Admitted": "chat admitted",
        "Behind": "chat behind",
        "Waiting": "chat waiting",
        "Scheduled": "scheduled done",
        "Relay": "relay behind",
        "Exam": "exam admitted",
        "Describe the tables.": "description running",
    }


def test_each_integration_gets_its_kind(upgraded):
    for table in ("integrations_integration", "integrations_connection"):
        assert dict(upgraded.sql(f"SELECT name, kind FROM {table}")) == {"crm": "mcp", "email": "email"}


def test_the_old_token_reads_the_old_answer_events_and_files(upgraded, acme, shown):
    run = shown["finished"]
    [file] = run["files"]
    # Its address names the server's port, its time was moved, and files no longer expire by default.
    expected = run | {"files": [file | {"url": ANY, "created_at": ANY, "expires_at": None}]}
    assert still_in(acme.run(run["id"]), expected) == expected
    assert still_in(acme.events(run["conversation_id"]), shown["events"]) == shown["events"]
    assert acme.http.get(upgraded.url + urlsplit(file["url"]).path).text == shown["download"]
    assert acme.http.get("files/memory/preferences.md").json()["content"] == "Amounts in florins."


def test_the_queued_messages_do_their_work(upgraded, acme):
    """There is no beat, so no sweeper sends these steps again."""

    def unfinished():
        return {question for question, end in by_question(upgraded, "finished_at").items() if not end}

    upgraded.start("worker")
    eventually(lambda: unfinished() == {"Paused", "Relay", "Interrupted"})
    answers = by_question(upgraded, "answer::json ->> 'answer'")
    for question in ("Admitted", "Behind", "Waiting", "Resuming", "Exam"):
        assert answers[question] == f"{question} is answered."
    fan_out = acme.run(by_question(upgraded, "id")["Fan-out"])
    assert [figure["verified"] for figure in fan_out["figures"]] == [True, True]
    assert by_question(upgraded, "state")["Describe the tables."] == "done"
    assert upgraded.sql(
        "SELECT count(*) FROM knowledge_page WHERE layer = %s", Page.Layer.DESCRIPTION.value
    ) == [(1,)]
    assert subjects(upgraded) == ["Resuming"]


def test_the_waiting_approval_sends_its_email_once(upgraded, acme):
    runs = by_question(upgraded, "id")
    [approval] = acme.pending(runs["Paused"])
    acme.decide(approval).raise_for_status()
    assert acme.finished(runs["Paused"])["approvals"][0]["outcome"] == "done"
    assert acme.decide(approval).status_code == 409
    assert acme.finished(runs["Relay"])["answer"] == "All is well."
    assert subjects(upgraded) == ["Resuming", "Paused"]


def test_a_follow_up_sees_the_old_turn(upgraded, acme, shown):
    assert acme.ask("More", shown["finished"]["conversation_id"])["answer"] == "More is answered."
    assert "There are 30 [r2] leads" in sent(upgraded.requests[-1])


def test_beat_fires_the_schedule_and_resumes_the_interrupted_run(upgraded, acme, shown):
    def statuses():
        reply = acme.http.get(f"schedules/{shown['schedule']}/occurrences").json()
        return [each["status"] for one in reply["results"] for each in (one, *one["deliveries"])]

    upgraded.sql("UPDATE scheduler_schedule SET next_due_at = now() WHERE status = 'active'")
    upgraded.start("beat")
    assert acme.finished(by_question(upgraded, "id")["Interrupted"])["answer"] == "Interrupted is answered."
    eventually(lambda: statuses() == ["done"] * 6)  # Two occurrences, each with an email and a relay.
    assert subjects(upgraded) == ["Resuming", "Paused", "Scheduled"]


def test_insights_takes_in_the_old_runs(upgraded):
    """After the last test, which starts beat."""
    counts = """
        SELECT count(*), count(run_id) FROM agents_run LEFT JOIN insights_observation ON run_id = id
        WHERE kind IN ('chat', 'scheduled') AND finished_at < now() - interval '1 minute'
    """
    assert upgraded.sql(counts)[0][0]
    eventually(lambda: len(set(upgraded.sql(counts)[0])) == 1)
