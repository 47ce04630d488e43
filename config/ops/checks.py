"""What `descant doctor` looks at. Each check yields findings, and raises what stops it."""

from collections.abc import Iterator

from django.conf import settings

from agents.harness.model import ModelError, Request
from agents.harness.transcript import from_user
from agents.llm.client import Gateway
from agents.llm.providers import missing_key
from agents.runs.gateway import gateway
from config.ops.services import check_redis, services
from config.ops.serving import a_worker_answers
from datasources.integrations.sandbox import executor as sandboxes
from datasources.integrations.sandbox.protocol import Unavailable
from datasources.stores.kinds import store_of
from datasources.stores.models import Source
from datasources.stores.protocol import Finding
from workspace.knowledge import vectors
from workspace.knowledge.search import Question
from workspace.stop import Stop, Stopped
from workspace.urls import host_of

MODEL_SECONDS = 20
EMBEDDING_SECONDS = 60


def database() -> Iterator[Finding]:
    yield Finding("ok", f"Reachable at {host_of(settings.DATABASE_URL)}, and migrated.")
    if not Source.objects.exists():
        yield Finding(
            "warning", "No source is declared. Draft one with `descant connect URL`, then apply it."
        )


def redis() -> Iterator[Finding]:
    with services("redis"):
        check_redis()
        yield Finding("ok", f"Reachable at {host_of(settings.REDIS_URL)}.")
        if a_worker_answers(timeout=1):
            yield Finding("ok", "A worker answers.")
        else:
            yield Finding("warning", "No worker is running. Start `descant up` or `descant worker`.")


def source(source: Source) -> Iterator[Finding]:
    store = store_of(source)
    store.tables()
    findings = store.diagnose()
    yield Finding("ok", "Reachable.")
    yield from findings
    if not source.accesses.exists():
        yield Finding("warning", "No tenant has a key for it.")
    for circuit in source.circuits.exclude(retry_at=None):
        yield Finding(
            "warning", f"`{circuit.table or source.name}` is paused after failures: {circuit.cause}"
        )


def knowledge() -> Iterator[Finding]:
    if notice := Question.embedded("A test", EMBEDDING_SECONDS).notice:
        yield Finding("warning", notice)
    elif waiting := vectors.pending().count():
        yield Finding(
            "warning", f"{waiting:,} passages are not embedded yet. A worker or `descant wiki build` does it."
        )
    else:
        yield Finding("ok", f"Every passage is embedded with {vectors.model_name()}.")


def sandbox() -> Iterator[Finding]:
    try:
        missing = sandboxes.backend().missing()
    except Unavailable as problem:
        yield Finding("warning", str(problem))
        return
    yield Finding("ok", f"The {settings.DESCANT_SANDBOX} back end is available.")
    if missing:
        names = ", ".join(group.name for group in missing)
        yield Finding("ok", f"Left for first use, or for `descant sandbox install`: {names}.")


def model(name: str) -> Iterator[Finding]:
    """Costs one call of a few tokens."""
    if variable := missing_key(name):
        yield Finding("warning", f"{variable} is not set here. Workers can't answer without it.")
        return
    request = Request(name, "This is a connection test.", [from_user("Reply with OK.")], max_tokens=16)
    try:
        Gateway(attempts=1, caching=False)(
            request, Stop(MODEL_SECONDS, f"It did not answer in {MODEL_SECONDS} s.")
        )
        yield Finding("ok", "It answers.")
    except (ModelError, Stopped) as error:
        yield Finding("problem", str(error))
    if not gateway().price_of(name):
        yield Finding(
            "warning", "Its price is unknown. Set DESCANT_MODEL_PRICES to see costs and use budgets."
        )
