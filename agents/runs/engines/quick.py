"""Quick text-to-SQL, for a host's own bot: rows for a question, with no conversation and no worker."""

import threading
import time
from typing import Any

from django.conf import settings
from django.utils import timezone

from agents.harness.model import ModelError, Reply, Request, Usage
from agents.llm.client import Caller, gateway
from agents.models import Run
from agents.runs.answer import apology
from agents.runs.briefing.clone import opening
from agents.runs.engines.one_query import one_query, tools_for
from agents.runs.spending import budgets
from agents.runs.spending.accounting import record_call, usage_of
from datasources.stores.scopes import scope_of, scopes_of
from workspace.common.errors import Conflict, NotFound, Problem
from workspace.runtime.stop import Stop, Stopped
from workspace.tenants.members import RightsChanged
from workspace.tenants.models import Member

#: In one process.
AT_ONCE = 16
_places = threading.BoundedSemaphore(AT_ONCE)


def rows_for(member: Member, question: str, source: str = "") -> dict[str, Any]:
    """Raises a Problem."""
    if not (scopes := [scope_of(member, source)] if source else scopes_of(member)):
        raise NotFound("No source is connected.")
    member = scopes[0].member  # The caller's copy may be old.
    # This run is never saved. It only gives the calls something to be counted under.
    run = Run(member=member, tenant=member.tenant, rights=member.rights.stamp, created_at=timezone.now())
    seconds = settings.DESCANT_CLONE_SECONDS
    # Somebody's HTTP request is waiting, so time in the provider's line counts too.
    stop = Stop(seconds, f"the time limit of {seconds:g} s was reached", is_postponable=False)

    def call_model(request: Request) -> Reply:
        def record(model: str, usage: Usage) -> None:
            record_call(run, "quick", model, usage, round((time.monotonic() - started) * 1000))

        with budgets.affordable(run, request, stop) as affordable:
            started = time.monotonic()
            reply = gateway()(affordable, stop, caller=Caller(run.tenant_id, wasted=record))
            record(reply.model, reply.usage)
        return reply

    if not _places.acquire(blocking=False):
        raise Problem(f"{AT_ONCE} quick queries are already running.", code="queue_full", status=429)
    try:
        tools = tools_for(run, stop, settings.DESCANT_QUERY_ROWS, source)
        found = one_query(opening(run, scopes, question).message, tools, call_model)
    except ModelError as error:
        apology.log_failure(run, error)
        raise Problem(apology.told_of(run, error.code, str(error)), code=error.code, status=503) from None
    except RightsChanged:
        raise Conflict("Your rights changed meanwhile. Ask again.") from None
    except Stopped as reason:
        raise Problem(f"There is no answer, because {reason}.", code="stopped", status=422) from None
    finally:
        _places.release()
    return {name: getattr(found, name) for name in ("source", "query", "columns", "rows", "truncated")} | {
        "usage": usage_of(run)
    }
