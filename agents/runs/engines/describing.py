"""Documentation clones: a run whose clones each look at one table as one tenant, and add to its page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from django.conf import settings

from agents.harness.model import Usage
from agents.harness.outcomes import Task
from agents.llm.client import gateway
from agents.models import Conversation, Run, Step
from agents.models.states import State
from agents.runs.durability.changes import changing
from agents.runs.engines import fan_out
from agents.wiki.building import basis_of_description, reader_of
from datasources.stores.scopes import Scope
from workspace.knowledge.actions import save_page
from workspace.knowledge.models import Page
from workspace.knowledge.passages import passages_of
from workspace.tenants.actions import operator_of
from workspace.tenants.models import Tenant

#: What one table is assumed to take: three calls that each read its briefing and some rows.
ASSUMED_USAGE = Usage(input_tokens=12_000, output_tokens=600)


@dataclass(frozen=True)
class PageTask(Task):
    table: str
    #: As they were when the task was set, so that a policy which narrows meanwhile hides the outcome.
    stamp: str
    basis: str


def tasks_for(scope: Scope) -> list[PageTask]:
    """The tables that have no description, or have changed since theirs was written."""
    reader = reader_of(scope.tenant_id, [scope])
    bases = basis_of_description(reader)
    described = dict(reader.pages.filter(layer=Page.Layer.DESCRIPTION).values_list("path", "basis"))
    tables = reader.pages.filter(layer=Page.Layer.CATALOG).order_by("path").values_list("path", "table")
    return [
        PageTask(
            scope.source.name,
            f"Describe the table {table}, whose page is {path}.",
            path,
            table,
            scope.stamp,
            bases[path],
        )
        for path, table in tables
        if described.get(path) != bases[path]
    ]


def estimate(tables: int) -> Decimal | None:
    price = gateway().price_of(settings.DESCANT_CLONE_MODEL)
    return price.of(ASSUMED_USAGE) * tables if price else None


def start(tenant: Tenant, tasks: Sequence[PageTask]) -> Run:
    member = operator_of(tenant)
    conversation = Conversation.objects.create(member=member)
    with changing(conversation.pk) as change:
        seconds = settings.DESCANT_TURN_SECONDS + settings.DESCANT_CLONE_SECONDS * len(tasks)
        run = conversation.runs.create(
            member=member,
            question="Describe the tables.",
            tenant=tenant,
            rights=member.rights.stamp,
            kind=Run.Kind.DESCRIPTION,
            state=State.RUNNING,
            created_at=change.now,
            deadline=change.now + timedelta(seconds=seconds),
        )
        fan_out.start_clones(change, run, tasks)
    return run


def save(step: Step, description: str) -> None:
    task, text = PageTask(**step.task), f"Notes by a model, from this customer's rows:\n{description}"
    where = {"source": task.source, "table": task.table, "stamp": task.stamp, "basis": task.basis}
    save_page(
        step.run.member.tenant_id,
        task.call_id,
        Page.Layer.DESCRIPTION,
        text,
        passages_of(task.table, text),
        **where,
    )
