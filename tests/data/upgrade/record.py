"""Has a release write a database, a home and a queue with work waiting in them, for test_upgrade.py.

It uses the release's own code and test helpers, so run it from a checkout of that release:

    cd CHECKOUT && PYTHONPATH=. python PATH/TO/record.py PATH/TO/950af14.tar.gz
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

import psycopg
from celery import Celery
from config.ops.embedded import attached
from psycopg.conninfo import conninfo_to_dict
from redis import Redis

from agents.evals.scripted import Fail, Say
from config.home import descant_home
from tests.support import scripts
from tests.support.client import Client
from tests.support.databases import scratch_database
from tests.support.stack import running_stack
from tests.support.waiting import eventually

# The source's URL is empty, so libpq takes the address from PGHOST and the like. The test can then point the
# sealed URL at its own server without touching it.
COMPANY = """
sources:
  pms:
    kind: postgres
    url: postgresql://
    tables:
      leads: {tenant: tenant_id, hidden: [national_id]}
integrations:
  crm: {command: [never-started]}
  email: {risks: {send: high}}
tenants:
  acme:
    name: Acme Living
    sources: {pms: 1}
    members: {admin@acme.example: admin}
    integrations: {email: {from: bot@acme.example}}
  birch:
    name: Birch Homes
    sources: {pms: 2}
    members: {admin@birch.example: admin}
    integrations: {crm: {}}
"""
#: What `descant eval` and `descant wiki build --describe` do, without waiting for the end.
START_EXAM_AND_DESCRIPTION = """
from agents import actions
from agents.runs import describing
from workspace.tenants.models import Tenant
birch = Tenant.objects.get(slug="birch")
actions.send_message(actions.start_conversation(birch.members.get(email__contains="@")), "Exam", pinned=True)
describing.start(birch, describing.tasks_for(birch.accesses.get()))
"""
COUNT = "SELECT count(*) FROM leads"
may_delegate, never = threading.Event(), threading.Event()


def model(prompt):
    play = {
        "Finished": scripts.brain(
            scripts.query("SELECT status, count(*) AS leads FROM leads GROUP BY 1 ORDER BY 1"),
            scripts.call("export", result="r1", format="csv", name="leads"),
            scripts.query(COUNT),
            lambda _: scripts.finalize(f"There are {scripts.first_cells(prompt)[-1]} leads: [leads.csv](f1)"),
        ),
        "Failed": lambda _: Fail(400, "No."),
        "Paused": scripts.acting(scripts.email(subject="Paused")),
        "Resuming": scripts.acting(scripts.email(subject="Resuming")),
        "Cancelled": scripts.acting(scripts.email(subject="Cancelled")),
        "Fan-out": lambda _: may_delegate.wait() and scripts.delegate(COUNT, f"{COUNT} WHERE status = 'new'"),
        "Interrupted": lambda _: never.wait(),
        "Scheduled": lambda _: Say("All is well."),
    }
    return play[prompt.question](prompt)


def leave_work_waiting(stack, redis):
    """Returns what the release showed its users. Each run's question says what state it is left in."""
    token = stack.descant("token", "--tenant", "acme", "--member", "admin@acme.example").stdout.strip()
    acme, stack.script = Client(stack.url, token), model

    def send(question):
        return acme.send(acme.conversation(), question)

    def fire(schedule):
        stack.sql("UPDATE scheduler_schedule SET next_due_at = now() WHERE id = %s", schedule)

    finished = acme.ask("Finished")
    acme.http.put("files/memory/preferences.md", json={"content": "Amounts in florins."}).raise_for_status()
    shown = {
        "token": token,
        "finished": finished,
        "events": acme.events(finished["conversation_id"]),
        "download": acme.http.get(finished["files"][0]["url"]).raise_for_status().text,
    }
    assert acme.ask("Failed")["status"] == "failed"
    acme.pending(cancelled := send("Cancelled"))
    acme.http.post(f"runs/{cancelled}/cancel").raise_for_status()
    [resuming] = acme.pending(send("Resuming"))
    acme.pending(paused := send("Paused"))

    # The schedule answers into the paused run's conversation, so its relay has to wait.
    wanted = {"prompt": "Scheduled", "every_minutes": 1440, "email_to": ["jo@example.com"]}
    shown["schedule"] = acme.http.post("schedules", json=wanted).raise_for_status().json()["id"]
    stack.sql("UPDATE scheduler_schedule SET conversation_id = %s", acme.run(paused)["conversation_id"])
    fire(shown["schedule"])
    eventually(lambda: stack.sql("SELECT status FROM scheduler_delivery") == [("done",)] * 2)
    stack.kill("beat")

    # The worker stops taking messages while two model calls are open. One of them then ends in a chord.
    send("Fan-out"), send("Interrupted")
    eventually(lambda: {"Fan-out", "Interrupted"} <= {prompt.question for prompt in stack.requests})
    prefix = stack.env["DESCANT_NAMESPACE"] + ":"
    with Celery(broker=stack.env["REDIS_URL"], broker_transport_options={"global_keyprefix": prefix}) as app:
        assert app.control.cancel_consumer("descant", reply=True, limit=1, timeout=30)
    eventually(
        lambda: not any(each["cmd"] == "brpop" and "b" in each["flags"] for each in redis.client_list())
    )
    redis.delete(f"{prefix}descant")  # Beat's last ticks, which would run the sweeper.
    may_delegate.set()
    eventually(lambda: redis.llen(f"{prefix}descant") == 2)
    stack.kill("worker")

    # This takes the last of the tenant's three places.
    acme.send(conversation := acme.conversation(), "Admitted")
    acme.send(conversation, "Behind")
    send("Waiting")
    acme.decide(resuming).raise_for_status()
    stack.descant("shell", "-c", START_EXAM_AND_DESCRIPTION)
    stack.kill("web")
    return shown | {"stopped_at": stack.sql("SELECT now()::text")[0][0]}


def commands_to_rebuild(redis, prefix):
    """Redis's own dump would tie the test to a version. Bytes are kept as Latin-1."""
    for key in sorted(redis.scan_iter(f"{prefix}*")):
        name, values = {
            b"string": lambda key: ("SET", [redis.get(key)]),
            b"list": lambda key: ("RPUSH", redis.lrange(key, 0, -1)),
            b"set": lambda key: ("SADD", sorted(redis.smembers(key))),
            b"zset": lambda key: (
                "ZADD",
                [
                    part
                    for member, score in redis.zrange(key, 0, -1, withscores=True)
                    for part in (str(score).encode(), member)
                ],
            ),
            b"hash": lambda key: ("HSET", [part for pair in redis.hgetall(key).items() for part in pair]),
        }[redis.type(key)](key)
        values = [value.decode("latin-1") for value in values]
        yield {
            "command": name,
            "key": key.decode().removeprefix(prefix),
            "values": values,
            "ms": redis.pttl(key),
        }


def dump(url):
    """As statements that any PostgreSQL client can run."""
    program = Path(os.environ["DESCANT_RUNTIME"]) / "postgres" / "bin" / "pg_dump"
    options = ["--no-owner", "--no-privileges", "--no-comments", "--rows-per-insert=1000"]
    lines = subprocess.check_output([program, *options, url], text=True).splitlines(keepends=True)
    return "".join(
        each for each in lines if not each.startswith(("\\restrict", "\\unrestrict", "SET transaction_"))
    )


def record(target, folder, urls, source_url):
    with psycopg.connect(source_url) as source:
        source.execute(Path("tests/data/guards/postgres.sql").read_bytes())
    address = conninfo_to_dict(source_url)
    address["database"] = address.pop("dbname")
    settings = {f"PG{name.upper()}": value for name, value in address.items()}
    settings |= {"DESCANT_RUNS_PER_TENANT": 3, "DESCANT_LEASE_SECONDS": 30}
    (home := folder / "home").mkdir()
    with running_stack(home, urls["postgres"], urls["redis"], **settings) as stack:
        stack.apply(COMPANY)
        stack.descant("wiki", "build")
        redis = Redis.from_url(urls["redis"])
        shown = leave_work_waiting(stack, redis)
        assert "Traceback" not in stack.logs(), stack.logs()
        keys = list(commands_to_rebuild(redis, stack.env["DESCANT_NAMESPACE"] + ":"))
        files = {
            "database.sql": dump(stack.database_url),
            "redis.json": json.dumps(keys),
            "shown.json": json.dumps(shown),
        }
        with tarfile.open(target, "w:gz") as archive:
            archive.add(home, "home", filter=lambda entry: None if entry.name.endswith(".log") else entry)
            for name, text in files.items():
                (folder / name).write_text(text)
                archive.add(folder / name, name)
        never.set()


if __name__ == "__main__":
    os.environ.setdefault("DESCANT_RUNTIME", str(descant_home() / "runtime"))
    with (
        tempfile.TemporaryDirectory() as folder,
        attached(Path(folder), "postgres", "redis") as urls,
        scratch_database(urls["postgres"]) as source_url,
    ):
        record(sys.argv[1], Path(folder), urls, source_url)
