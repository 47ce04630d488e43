"""What `descant doctor` looks at. Each check yields findings, and raises what stops it."""

from collections.abc import Iterator

from django.conf import settings

from agents.harness.model import ModelError, Request
from agents.harness.results import unpadded
from agents.harness.transcript import from_user
from agents.llm.client import Gateway, gateway
from agents.llm.direct import route_setting, why_litellm
from agents.llm.providers import format_of, missing_key
from agents.metrics.replies import query_metrics
from agents.metrics.requests import MetricQuery
from config.ops.processes.services import check_redis, services
from config.ops.processes.serving import a_worker_answers
from datasources.integrations import separation
from datasources.integrations.models import Integration
from datasources.integrations.sandbox import executor as sandboxes
from datasources.integrations.sandbox.protocol import Unavailable
from datasources.metrics import actions as metric_actions
from datasources.metrics.library import library_of
from datasources.stores import group_actions, shared_keys, verdicts
from datasources.stores.actions import record_late_proof
from datasources.stores.admission import examine, some_keys
from datasources.stores.errors import StoreError
from datasources.stores.kinds import store_of, url_of
from datasources.stores.models import Source
from datasources.stores.policy import Policy, PolicyError
from datasources.stores.protocol import Finding
from datasources.stores.scopes import scopes_of
from datasources.stores.survey.proof import Proof
from datasources.stores.survey.reader import Progress
from workspace.common.errors import Problem
from workspace.common.text import counted, listed
from workspace.common.urls import host_of
from workspace.keys import signing
from workspace.knowledge import vectors
from workspace.knowledge.search import Question
from workspace.runtime.stop import Stop, Stopped
from workspace.tenants.actions import operator_of
from workspace.tenants.logins import public_url
from workspace.tenants.models import Group, Tenant
from workspace.tenants.secrets import Undecryptable

MODEL_SECONDS = 20
EMBEDDING_SECONDS = 60
MEMBERS_NAMED = 20
TENANTS_TRIED = 20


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


def source(source: Source, progress: Progress = lambda step: None) -> Iterator[Finding]:
    policy = Policy.model_validate(source.policy)
    proof = examine(source.kind, url_of(source), policy, some_keys(source.name), progress)
    if source.proof is None:
        source = record_late_proof(source, proof)
    yield Finding("ok", "Reachable.")
    yield from store_of(source).diagnose()
    yield from _proved(source, policy, proof)
    for text in group_actions.outdated(source, proof.ties):
        yield Finding("problem", text)
    if not source.accesses.exists():
        yield Finding("warning", "No tenant has a key for it.")
    for slugs in shared_keys.unmeant(source):
        yield Finding("problem", shared_keys.complaint(source, slugs))
    for circuit in source.circuits.exclude(retry_at=None):
        yield Finding(
            "warning", f"`{circuit.table or source.name}` is paused after failures: {circuit.cause}"
        )


def _proved(source: Source, policy: Policy, proof: Proof) -> Iterator[Finding]:
    for objection in proof.objections:
        yield Finding("problem", f"`{objection.path[1]}`: {objection.text}")
    if not proof.objections:
        yield Finding("ok", verdicts.extent_of(proof))
        if withheld := [name for name in source.proof["withheld"] if name not in proof.misfits]:
            yield Finding("problem", f"{listed(withheld)} can't be queried until the next `descant apply`.")
    if trouble := verdicts.zone_trouble(source):
        yield Finding("problem", trouble)
    for table, columns in verdicts.new_columns(policy, proof, source.columns).items():
        names = ", ".join(f"{table}.{column}" for column in columns)
        yield Finding("warning", f"New, and unseen until the next `descant apply`: {names}.")
    for objection in verdicts.new_secrets(policy, proof, source.columns):
        yield Finding("warning", f"`{objection.path[1]}`: {objection.text}")
    for text in verdicts.warnings_of(policy, proof, source.columns):
        yield Finding("warning", text)


def integration(server: Integration) -> Iterator[Finding]:
    connections = server.connections.defer("tools")
    if trouble := next(filter(None, map(separation.confusion, connections)), None):
        yield Finding("problem", trouble)
    else:
        yield Finding("ok", f"Connected by {counted(len(connections), 'tenant')}.")
    if server.identity:
        try:
            yield Finding(
                "ok", f"Requests are signed with the key {signing.signer().kid}, as {public_url()}."
            )
        except Undecryptable:
            yield Finding("problem", "The signing key can't be read. Run `descant rotate_identity --now`.")


def group(group: Group) -> Iterator[Finding]:
    try:
        notes = group_actions.check(group_actions.definition_of(group))
    except PolicyError as error:
        yield Finding("problem", f"{'.'.join(map(str, error.path))}: {error}")
    else:
        yield Finding("ok", "Its rules fit its sources.")
        yield from (Finding("ok", note) for note in notes)
    for attribute, members in group_actions.members_lacking(group).items():
        yield Finding(
            "problem",
            f"These members lack the attribute `{attribute}`, so the queries that need it are refused: "
            f"{listed(members, MEMBERS_NAMED)}.",
        )


def metrics() -> Iterator[Finding]:
    """Checks each against today's schema, and works it out once, for a tenant that has it."""
    planned = metric_actions.troubles()
    for name, definition in metric_actions.stored_definitions().items():
        if name in planned:
            yield Finding("problem", f"`{name}`: {planned[name]}")
        else:
            yield _tried(name, definition.source)


def _tried(name: str, source: str | None) -> Finding:
    tenants = Tenant.objects.filter(**{"accesses__source__name": source} if source else {}).order_by("id")
    for tenant in tenants[:TENANTS_TRIED]:
        member = operator_of(tenant)
        if metric := library_of(scopes_of(member)).metrics.get(name):
            period = "last month" if metric.has_time else None
            try:
                [[value]] = query_metrics(member, MetricQuery(metrics=[name], period=period))["rows"]
            except (Problem, StoreError) as error:
                return Finding("problem", f"`{name}` fails for `{tenant}`: {error}")
            return Finding("ok", f"`{name}` is {unpadded(value)} for `{tenant}` {period or 'now'}.")
    return Finding("warning", f"`{name}` was not run, since no tenant was found that has all that it reads.")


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


def route(name: str) -> Finding:
    variable, chosen = route_setting(name)
    setting = f"{variable} is {chosen}"
    if not (reason := why_litellm(name)):
        return Finding("ok", f"It is called directly. {setting}.")
    if chosen == "litellm":
        return Finding("ok", f"It is called through LiteLLM. {setting}.")
    return Finding("warning", f"It needs LiteLLM, which is slower, because {reason}. {setting}.")


def model(name: str) -> Iterator[Finding]:
    """Costs one call of a few tokens."""
    if format_of(name):
        yield route(name)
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
