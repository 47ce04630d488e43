"""The command line, as an operator uses it."""

import json
import subprocess

import pytest

from agents.evals.scripted import Fail, Say
from tests.support.scripts import brain, delegate, finalize, report_cells
from tests.support.stack import API_KEY, DESCANT
from tests.support.waiting import eventually

LEADS = "SELECT count(*) AS n FROM leads"


def failure(done):
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    return done.stderr.strip().splitlines()[-1]


def test_query(stack):
    done = stack.descant("query", "--tenant", "birch", "--source", "pms", "--json", LEADS)
    assert json.loads(done.stdout) == {"columns": ["n"], "rows": [[31]], "truncated": False}


def test_data_stays_text_in_a_terminal(stack):
    shown = stack.descant(
        "query", "--tenant", "acme", "--source", "pms", r"SELECT E'\x1b[2J[bold]x' AS a"
    ).stdout
    assert "\ufffd[2J[bold]x" in shown


def test_ask(stack):
    stack.script = brain(delegate(LEADS), report_cells)
    assert (
        stack.descant("ask", "--tenant", "acme", "Leads?").stdout
        == f"Found: 30 [r1].\n\n[r1] pms, 1 row: {LEADS}\n"
    )
    assert (
        json.loads(stack.descant("ask", "--tenant", "birch", "--json", "Leads?").stdout)["answer"]
        == "Found: 31 [r1]."
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "--tenant", "acme", " "], "empty"),
        (["ask", "--tenant", "acne", "Hi"], "no tenant `acne`. Tenants: acme, birch, cedar"),
        (["query", "--tenant", "acme", "--source", "pms", "DELETE FROM leads"], "refused"),
        (["query", "--tenant", "cedar", "--source", "down", "SELECT 1"], "refused"),
        (["token", "--tenant", "acme", "--member", "admin@birch.example"], "not a member"),
        (["apply", "missing.yaml"], "Can't read missing.yaml"),
        (["ask"], "required"),
    ],
)
def test_a_failure_is_one_line(stack, arguments, cause):
    done = stack.descant(*arguments, check=False)
    assert cause in failure(done)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        (
            "REDIS_URL",
            "redis://:hunter2@127.0.0.1:{port}",
            "Redis at 127.0.0.1:{port} (REDIS_URL) is unreachable",
        ),
        (
            "DATABASE_URL",
            "postgres://a:hunter2@127.0.0.1:{port}/b",
            "PostgreSQL at 127.0.0.1:{port} (DATABASE_URL)",
        ),
        ("DESCANT_TURN_SECONDS", "soon", "DESCANT_TURN_SECONDS must be a number"),
    ],
)
def test_a_bad_setting_is_named(stack, closed_port, name, value, cause):
    done = stack.descant(
        "ask", "--tenant", "acme", "Hi", env={name: value.format(port=closed_port)}, check=False
    )
    assert cause.format(port=closed_port) in failure(done)
    assert "hunter2" not in done.stderr


def test_a_wrong_key_is_named(stack):
    stack.script = lambda prompt: Fail(401, f"invalid x-api-key {API_KEY}")
    done = stack.descant("ask", "--tenant", "acme", "Hi", check=False)
    assert "Check ANTHROPIC_API_KEY" in failure(done)
    assert API_KEY not in done.stderr


def test_an_unreachable_model_is_named(stack, closed_port):
    # No worker listens in this namespace, so `ask` starts its own with these settings.
    env = {"ANTHROPIC_API_BASE": f"http://127.0.0.1:{closed_port}", "DESCANT_MODEL_ATTEMPTS": "1"}
    env |= {"DESCANT_NAMESPACE": stack.env["DESCANT_NAMESPACE"] + "-alone", "DESCANT_EMBEDDING_MODEL": "none"}
    done = stack.descant("ask", "--tenant", "acme", "Hi", env=env, check=False)
    assert f"127.0.0.1:{closed_port} (ANTHROPIC_API_BASE)" in failure(done)


def test_chat_reconnects_by_itself(stack, acme, gate):
    def script(prompt):
        return (
            (gate.wait() and finalize("The first answer."))
            if prompt.question == "one"
            else Say("The second.")
        )

    stack.script = script
    with subprocess.Popen(
        [*DESCANT, "chat"],
        env=stack.env | {"DESCANT_TOKEN": acme.token},
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    ) as chat:
        chat.stdin.write("one\ntwo\n")
        chat.stdin.flush()
        eventually(lambda: stack.requests)
        stack.kill("web")
        gate.set()
        stack.start("web")
        out, errors = chat.communicate(timeout=60)
    assert out == "The first answer.\nThe second.\n"
    assert "Reconnecting" in errors
    assert len(stack.requests) == 2
