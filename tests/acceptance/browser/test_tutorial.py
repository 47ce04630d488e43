"""docs/tutorial.md, followed to the letter. With DESCANT_WHEEL_BIN set, on the wheel that is installed there."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg
import yaml
from playwright.sync_api import expect

from config.ops.processes.children import accepts_connections, free_port
from tests.support.browser import Person
from tests.support.stack import clean_environment
from tests.support.waiting import eventually

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"
THEIR_JOBS = """
    SELECT count(*) FROM jobs WHERE deleted_at IS NULL
    AND extract(year FROM created_at AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin') = 2026
    AND id IN (SELECT job_id FROM job_assignments WHERE technician_id = 10)
"""


def test_five_commands_and_thirty_lines_give_a_technician_their_own_figure(browser, tmp_path):
    ours, theirs = free_port(), free_port()
    text = TUTORIAL.read_text().partition("## On your own database")[0]
    text = text.replace("8000", str(ours)).replace("3000", str(theirs))
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    install, init, apply, up, host = (
        line for kind, body in blocks if kind == "sh" for line in body.splitlines()
    )
    group, program = (body for kind, body in blocks if kind != "sh")
    assert install.startswith("pip install") and len((group + program).splitlines()) <= 30
    programs = os.environ.get("DESCANT_WHEEL_BIN") or Path(sys.executable).parent
    env = clean_environment(DESCANT_HOME=tmp_path / "home", PATH=f"{programs}:{os.environ['PATH']}")

    def run(command):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert re.search(r"\*\*[\d,]+\*\*.*\[r1\].*<descant-chat", run(init), re.DOTALL)
    with (tmp_path / "descant.yaml").open("a") as file:
        file.write(group)
    run(apply)
    (tmp_path / "host.py").write_text(program)
    with ExitStack() as running:
        for command in (up, host):
            process = running.enter_context(
                subprocess.Popen(f"exec env {command}", shell=True, cwd=tmp_path, env=env)
            )
            running.callback(process.terminate)
        eventually(lambda: accepts_connections(ours) and accepts_connections(theirs), 120)
        url = yaml.safe_load((tmp_path / "descant.yaml").read_text())["sources"]["fieldhand"]["url"]
        with psycopg.connect(url) as database:
            [(count,)] = database.execute(THEIR_JOBS)
        person = Person(running.enter_context(browser.new_context()))
        person.page.goto(re.search(r"Open <(.*?)>", text)[1])
        person.ask(re.search(r"and ask \*\*(.*?)\*\*", text)[1])
        expect(person.answer).to_contain_text(f"New jobs: {count:,} ")
        assert count > 0
