"""A clone: one generic agent, given a source and a goal. It returns failures as values."""

import logging
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError

from agents.harness import loop
from agents.harness.events import EventType
from agents.harness.model import ModelError, Request
from agents.harness.outcomes import CutShort, Finished
from agents.harness.results import preview
from agents.harness.tools import Toolbox
from agents.harness.transcript import from_user
from agents.models import Step
from agents.runs import context, leases
from agents.runs.changes import changing
from agents.runs.fan_out import finish_clone
from agents.runs.gateway import gateway
from agents.runs.journal import StepJournal
from agents.runs.leases import Lease, LeaseLost
from agents.runs.results import StepResults
from agents.tools.query import Query
from datasources.stores.executor import access_to
from workspace.database import release_connection
from workspace.errors import Problem
from workspace.text import shorten

logger = logging.getLogger(__name__)

REPORT_CHARS = 2000
MAX_TOKENS = 2048


def run_clone(step_id: int) -> Step | None:
    """Returns the step that this clone's end made ready, if any."""
    if not (step := leases.find(step_id)):
        return None
    with changing(step.run.conversation_id) as change:
        if not (lease := leases.claim(change, step)):
            return None
        change.emit(lease.run, EventType.CLONE, {"clone": step.pk, "status": "running", "error": None})
    with leases.heartbeat.keeping(lease):
        report = _report(lease)
        with lease.changing() as change:
            return finish_clone(change, lease, report)


def _report(lease: Lease) -> dict[str, Any]:
    results = StepResults(lease)
    text = error = None
    try:
        match _work(lease, results):
            case Finished(answer):
                text = shorten(answer, REPORT_CHARS)
            case CutShort(reason):
                error = reason
    except (ModelError, Problem) as failure:
        error = str(failure)
    except (LeaseLost, OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("A clone of run %s failed", lease.run.id)
        error = "an internal error, which the worker's log describes"
    return {"text": text, "error": error, "previews": [preview(result) for result in results.saved]}


def _work(lease: Lease, results: StepResults) -> loop.Outcome:
    if reason := lease.stop.reason:
        return CutShort(reason)
    member, task = lease.run.member, lease.step.task
    source = access_to(member.tenant, task["source"]).source
    release_connection()
    # The same for every clone on this source, so that they share a cached prefix.
    shared = "\n".join([context.about_kind(source.kind), context.about_source(source)])
    opening = from_user(shared, context.about_today(member, lease.run.created_at), task["goal"])
    tools = Toolbox(
        [Query(member, lease.run.id, results, lease.stop, settings.DESCANT_RESULT_ROWS, source.name)]
    )
    request = Request(settings.DESCANT_CLONE_MODEL, context.prompt("clone"), [], tools.specs, MAX_TOKENS)
    agent = loop.Agent(gateway(), request, tools, settings.DESCANT_CLONE_CALLS)
    return loop.run(agent, StepJournal(lease, [opening]), lease.stop)
