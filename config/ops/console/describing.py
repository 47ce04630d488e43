"""`wiki build --describe`: the estimate, the question and the progress bar."""

import sys
from collections.abc import Sequence

from django.conf import settings

from agents import actions
from agents.harness.events import EventType
from agents.llm.providers import missing_key
from agents.runs.engines import describing
from config.ops.console.asking import a_worker, events_of
from config.ops.console.indexing import progress
from config.ops.errors import SetupError
from config.ops.processes.services import services
from datasources.stores.models import Source
from datasources.stores.scopes import scopes_of
from workspace.common.text import counted
from workspace.tenants.actions import operator_of
from workspace.tenants.models import Tenant


def describe(sources: Sequence[Source], only: Tenant | None, *, confirmed: bool) -> None:
    if variable := missing_key(model := settings.DESCANT_CLONE_MODEL):
        raise SetupError(f"--describe needs a model. Set {variable}, or name another in DESCANT_CLONE_MODEL.")
    work = {
        tenant: [
            task
            for scope in scopes_of(operator_of(tenant))
            if scope.source in sources
            for task in describing.tasks_for(scope)
        ]
        for tenant in ([only] if only else Tenant.objects.order_by("slug"))
    }
    if not (work := {tenant: tasks for tenant, tasks in work.items() if tasks}):
        print("Every description is up to date.")
        return
    total = sum(map(len, work.values()))
    price = "at an unknown price" if (usd := describing.estimate(total)) is None else f"for about ${usd:.2f}"
    print(f"{model} will write {counted(total, 'description')} for {counted(len(work), 'tenant')}, {price}.")
    if not confirmed and not (sys.stdin.isatty() and input("Go on? [y/N] ").strip().lower() in ("y", "yes")):
        raise SetupError("Nothing was described. Add --yes to go on without being asked.")
    failures, costs = list[str](), []
    with services("redis"), a_worker() as supervisor, progress("Describing", total) as advance:
        for tenant, tasks in work.items():
            run = describing.start(tenant, tasks)
            try:
                for event in events_of(run, supervisor):
                    if event["type"] == EventType.CLONE and event["data"]["status"] != "running":
                        failures += filter(None, [event["data"]["error"]])
                        advance(1)
                    elif event["type"] == EventType.USAGE:
                        costs.append(event["data"]["cost_usd"])
            finally:
                actions.delete_conversation(run.conversation)
    cost = "" if None in costs else f", for ${sum(costs):.4f}"
    print(f"Wrote {counted(total - len(failures), 'description')}{cost}.")
    if failures:
        raise SetupError(
            f"{len(failures)} failed, and the next build tries them again. The first: {failures[0]}"
        )
