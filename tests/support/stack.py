"""The product as an operator runs it: real processes on real servers, with a scripted model."""

import hashlib
import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psycopg
from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from agents.evals.scripted import Fail, Say, ScriptedServer
from config.ops.processes.children import accepts_connections, free_port
from tests.support.client import Client
from tests.support.databases import scratch_database
from tests.support.mail import smtp_server
from tests.support.scripts import fixed_role
from tests.support.waiting import eventually

DESCANT = [sys.executable, "-m", "config.cli"]
API_KEY = "sk-test-do-not-show"
#: By server: a migrated database to copy, which spares each stack its own `migrate`.
TEMPLATES = {}
_ISSUE = """
    INSERT INTO tenants_apitoken (label, digest, member_id) SELECT %s, %s, member.id
    FROM tenants_member member JOIN tenants_tenant tenant ON tenant.id = tenant_id WHERE slug = %s AND email = %s
    RETURNING id
"""


def clean_environment(**extra):
    """No provider's key, address or setting of the person who runs the tests."""
    ours = (
        "ANTHROPIC_",
        "OPENAI_",
        "OPENROUTER_",
        "DESCANT_",
        "DJANGO_",
        "DATABASE_URL",
        "REDIS_URL",
        "SECRET_KEY",
        "EMAIL_URL",
    )
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return {**kept, "DESCANT_RUNTIME": os.environ["DESCANT_RUNTIME"], **{k: str(v) for k, v in extra.items()}}


def descant(*arguments, env, check=True, timeout=240, **options):
    done = subprocess.run(
        [*DESCANT, *map(str, arguments)], env=env, capture_output=True, text=True, timeout=timeout, **options
    )
    assert done.returncode == 0 or not check, done.stderr
    return done


class Stack:
    def __init__(self, home, database_url, redis_url, model, settings):
        self.home, self.database_url, self.model = home, database_url, model
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = {}
        #: For brains and clones, and for the model that picks skills.
        self.script = self.selector = None
        #: For the fixed engine and quick queries.
        self.fixed = None
        self._clients = {}
        self.env = clean_environment(
            DESCANT_HOME=home,
            DATABASE_URL=database_url,
            REDIS_URL=redis_url,
            DESCANT_NAMESPACE=f"descant-test-{secrets.token_hex(4)}",
            ANTHROPIC_API_BASE=model.url,
            ANTHROPIC_API_KEY=API_KEY,
            **{"DESCANT_LEASE_SECONDS": 4, "DESCANT_SELECTION_SECONDS": 30, **settings},
        )

    @property
    def requests(self):
        """What brains and clones have sent to the model."""
        return [prompt for prompt in self.model.requests if prompt.tool_names and not fixed_role(prompt)]

    def reset(self):
        self.script = self.selector = self.fixed = None
        for seen in (self.model.requests, self.mail.messages, self.mail.recipients):
            seen.clear()
        return self

    def descant(self, *arguments, env=None, **options):
        return descant(*arguments, env=self.env | (env or {}), **options)

    def apply(self, text):
        (path := self.home / "descant.yaml").write_text(text)
        return self.descant("apply", path)

    def client(self, tenant, member=None):
        """With a token put straight into the database, which spares the start of a process."""
        member = member or f"admin@{tenant}.example"
        if member not in self._clients:
            token = f"dsc_{secrets.token_hex(29)}"
            [_] = self.sql(_ISSUE, token[:14], hashlib.sha256(token.encode()).hexdigest(), tenant, member)
            self._clients[member] = Client(self.url, token)
        return self._clients[member]

    def sql(self, statement, *values):
        with psycopg.connect(self.database_url) as database:
            cursor = database.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def start(self, *names, arguments=(), **settings):
        for name in names:
            command = ["web", "--port", str(self.port)] if name == "web" else [name.rstrip("0123456789")]
            with (self.home / f"{name}.log").open("a") as log:
                env = self.env | {key: str(value) for key, value in settings.items()}
                self.processes[name] = subprocess.Popen(
                    [*DESCANT, *command, *arguments], env=env, stdout=log, stderr=log
                )
        for name in names:
            eventually(lambda name=name: self._is_ready(name), 120)

    def kill(self, *names):
        for name in names:
            process = self.processes.pop(name)
            process.send_signal(signal.SIGKILL)
            process.wait()

    def logs(self):
        return "\n".join(path.read_text() for path in sorted(self.home.glob("*.log")))

    def _is_ready(self, name):
        process = self.processes[name]
        assert process.poll() is None, self.logs()
        if not name.startswith("worker"):
            return name != "web" or accepts_connections(self.port)
        options = {"global_keyprefix": self.env["DESCANT_NAMESPACE"] + ":"}
        with Celery(
            broker=self.env["REDIS_URL"], broker_transport_options=options, set_as_current=False
        ) as app:
            try:
                replies = app.control.ping(timeout=0.3)
            except (RedisError, KombuError):  # A pooled connection from before Redis was restarted.
                return False
            return any(f"-{process.pid}@" in worker for reply in replies for worker in reply)


@contextmanager
def running_stack(home, postgres_url, redis_url, processes=("worker", "web", "beat"), **settings):
    def play(prompt):
        if not prompt.tool_names:
            return stack.selector(prompt) if stack.selector else Say('{"chosen": []}')
        script = stack.fixed if fixed_role(prompt) else stack.script
        return script(prompt) if script else Fail(400, "This test gave the model no script.")

    with ExitStack() as cleanup:
        template = TEMPLATES.get(postgres_url)
        database_url = cleanup.enter_context(scratch_database(postgres_url, template or "template1"))
        model = cleanup.enter_context(ScriptedServer(play, api_key=API_KEY))
        mail = cleanup.enter_context(smtp_server())
        stack = Stack(home, database_url, redis_url, model, {"EMAIL_URL": mail.url, **settings})
        stack.mail = mail
        cleanup.callback(lambda: stack.kill(*stack.processes))
        if not template:
            stack.descant("migrate")
        stack.start(*processes)
        yield stack
