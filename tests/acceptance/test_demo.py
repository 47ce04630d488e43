"""`descant demo` from an empty home, on embedded servers."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import httpx
import psutil
import psycopg
import pytest

from config.ops.demo.errands import ERRANDS
from config.ops.demo.people import PEOPLE
from config.ops.demo.questions import QUESTIONS
from config.ops.processes.children import free_port
from config.ops.processes.embedded import attached
from tests.support.client import Client
from tests.support.stack import DESCANT, clean_environment, descant
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("demo") / "a home"


@pytest.fixture
def env(home):
    return clean_environment(DESCANT_HOME=home)


def processes_of(home):
    """By working folder too, because PostgreSQL and Redis overwrite their environment."""
    return [
        process
        for process in psutil.process_iter(["environ", "cwd", "status"])
        if process.info["status"] != psutil.STATUS_ZOMBIE
        and str(home) in f"{(process.info['environ'] or {}).get('DESCANT_HOME')} {process.info['cwd']}"
    ]


@contextmanager
def running_demo(env):
    port = free_port()
    with subprocess.Popen(
        [*DESCANT, "demo", "--tenant", "maple", "--port", str(port)],
        env=env,
        stdout=subprocess.PIPE,
        text=True,
    ) as demo:
        try:
            assert any("The demo is ready" in line for line in demo.stdout)
            yield demo, f"http://127.0.0.1:{port}"
        finally:
            demo.terminate()


def by_one_click(url, person):
    """Submits the form that the sign-in page has for them."""
    with httpx.Client(base_url=url, timeout=60) as browser:
        [form] = [each for each in browser.get("/").text.split("<form") if f"as the {person}" in each]
        browser.post("/", data=dict(re.findall(r'name="(\w+)" value="(.*?)"', form)))
        asking = {"tenant": "maple", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        client = Client(url, browser.post("/chat/token", data=asking).json()["token"])
    assert client.http.get("profile").json()["group"] == (None if person == "owner" else person)
    return client


def errand(words):
    [text] = [each.text for each in ERRANDS if words in each.text]
    return text


def test_the_answer_equals_a_direct_count(home, env):
    done = descant("demo", "--ask", "How many leads did we get last week?", env=env)
    assert processes_of(home) == []

    today = datetime.now(zone := ZoneInfo("Europe/London")).date()
    monday = datetime.combine(today - timedelta(days=today.weekday()), time(), zone)
    with (
        attached(home, "postgres") as urls,
        psycopg.connect(urls["postgres"], dbname="descant_demo") as database,
    ):
        [count] = database.execute(
            "SELECT count(*) FROM leads WHERE agency_id = 1 AND created_at >= %s AND created_at < %s",
            [monday - timedelta(days=7), monday],
        ).fetchone()
    assert count > 20
    assert done.stdout.startswith(f"You got **{count} leads** last week [r")
    assert "The model is scripted" in done.stdout


def test_it_recovers_from_being_killed_and_stops_cleanly(home, env):
    with running_demo(env) as (_, url):
        client, manager, agent = (by_one_click(url, person) for person in PEOPLE)
        token = client.token
        runs = [client.ask(question.text) for question in QUESTIONS]
        narrower = [agent.ask(question.text) for question in QUESTIONS[:-1]]
        narrower.append(manager.ask(QUESTIONS[-1].text))
        assert "Sumac" in json.dumps(runs) and not re.search("Sumac|Larch", json.dumps(narrower))
        assert narrower[-1]["answer"] != runs[-1]["answer"]
        for text in (QUESTIONS[-1].text, errand("follow-ups")):
            assert "You don't have access" in agent.ask(text)["answer"]
        as_agent = ("--tenant", "maple", "--member", "agent@maple.example")
        for command in (
            ("query", *as_agent, "--source", "lettings", "SELECT name FROM properties"),
            ("ask", *as_agent, "Which 3 properties had the most leads last month?"),
        ):
            printed = descant(*command, env=env).stdout
            assert "Cedar Row" in printed and not re.search("Sumac|Larch", printed)
        for run in (*runs, *narrower):
            assert run["citations"], run
            assert "The model is scripted" in run["answer"]
            assert all(figure["verified"] for figure in run["figures"]), run["figures"]
            assert "Wharf" not in json.dumps(run)
        [approval] = client.pending(emailing := client.send(client.conversation(), errand("Email me")))
        client.decide(approval)
        assert "has gone" in client.finished(emailing)["answer"]
        assert "To: owner@maple.example" in next((home / "mail").iterdir()).read_text()
        assert "Tobias" in client.ask(errand("follow-ups"))["answer"]
        [approval] = agent.pending(moving := agent.send(agent.conversation(), errand("Move my")))
        client.decide(approval)
        assert "I have moved" in agent.finished(moving)["answer"]
        moved = f"SELECT scheduled_at FROM viewings WHERE id = {approval['current']['id']}"
        [[now_at]] = client.query("lettings", moved).json()["rows"]
        was_at = datetime.fromisoformat(approval["current"]["scheduled_at"])
        assert datetime.fromisoformat(now_at) - was_at == timedelta(days=1)
        [approval] = client.pending(alerting := client.send(client.conversation(), errand("go above")))
        client.decide(approval)
        assert "alert is set" in client.finished(alerting)["answer"]
        assert "under **Boards**" in client.ask(errand("Make me a board"))["answer"]
        [board] = client.http.get("boards").json()["results"]
        tile = client.http.get(f"boards/{board['id']}?wait=20").json()["tiles"][0]
        context = {"tile": {key: tile[key] for key in ("id", "title", "metric")}}
        why = {"text": f"Why did “{tile['title']}” move?", "context": context}
        sent = client.http.post(f"conversations/{client.conversation()}/messages", json=why)
        explained = client.finished(sent.json()["run_id"])
        assert f"**{tile['rows'][0][0]}**" in explained["answer"]
        assert all(figure["verified"] for figure in explained["figures"])
        assert "ANTHROPIC_API_KEY" in client.ask("What is the meaning of life?")["answer"]

        ours = processes_of(home)
        listening = {
            c.laddr.ip for process in ours for c in process.net_connections() if c.status == "LISTEN"
        }
        assert listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
        for process in ours:
            process.suspend()
        for process in ours:
            process.kill()

    with running_demo(env) as (demo, url):
        assert Client(url, token).run(runs[0]["id"]) == runs[0]
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
        assert processes_of(home) == []


def test_nothing_outlives_a_killed_demo(home, env):
    with running_demo(env) as (demo, _):
        demo.kill()
        eventually(lambda: not processes_of(home))
