"""A clone: one generic agent, given a source and a goal. It returns failures as values."""

import json
import logging
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError

from agents.harness.events import EventType
from agents.harness.model import ModelError, Request
from agents.harness.outcomes import CutShort, Finished, Outcome
from agents.harness.results import Result, preview
from agents.models import Run, Step
from agents.runs.answer import apology
from agents.runs.briefing.basics import prompt
from agents.runs.briefing.clone import opening
from agents.runs.durability import leases
from agents.runs.durability.changes import LeaseLost
from agents.runs.durability.heartbeat import heartbeat
from agents.runs.durability.leases import Lease
from agents.runs.engines import describing, fixed
from agents.runs.engines.fan_out import finish_clone
from agents.runs.engines.stepping import work
from agents.runs.engines.toolboxes import clone_tools
from agents.runs.results import StepResults
from agents.runs.transcript.journal import Journal
from agents.tools.query import SOURCE
from agents.tools.wiki import WIKI
from datasources.stores.executor import expect_query
from datasources.stores.scopes import scope_of
from workspace.common.errors import Problem
from workspace.common.text import shorten
from workspace.runtime.stop import Stopped
from workspace.tenants.members import RightsChanged

logger = logging.getLogger(__name__)

REPORT_CHARS = 2000
QUERY_CHARS = 1200
PREVIEWS = 4
MAX_TOKENS = 2048


def run_clone(step_id: int) -> Step | None:
    """Returns the step that this clone's end made ready, if any."""
    running = (EventType.CLONE, {"clone": step_id, "status": "running", "error": None})
    if heartbeat.draining or not (step := leases.find(step_id)):
        return None
    if not (lease := leases.claim(step, [running])):
        return None
    with heartbeat.keeping(lease):
        report = _report(lease)
        with lease.changing() as change:
            if lease.run.kind == Run.Kind.DESCRIPTION and report["text"]:
                describing.save(lease.step, report["text"])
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
    except ModelError as failure:
        apology.log_failure(lease.run, failure)
        error = apology.told_of(lease.run, failure.code, str(failure))
    except (Problem, Stopped) as failure:
        error = str(failure)
    except RightsChanged:
        error = "the user's rights changed"
    except (LeaseLost, OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("A clone of run %s failed", lease.run.id)
        error = "an internal error, which the worker's log describes"
    found = [result for result in results.saved if result.source != WIKI]
    # Only the last few in full: a clone's early queries are mostly it finding its way.
    previews = [preview(result).partition("\n")[0] for result in found[:-PREVIEWS]]
    previews += [f"{preview(result)}\n{_query_of(result)}" for result in found[-PREVIEWS:]]
    return {"text": text, "error": error, "previews": previews}


def _query_of(result: Result) -> str:
    """So that the report's reader can tell what the rows count, and what they leave out."""
    query = result.query if isinstance(result.query, str) else json.dumps(result.query, ensure_ascii=False)
    return f"The query of {result.id}: {shorten(' '.join(query.split()), QUERY_CHARS)}"


def _work(lease: Lease, results: StepResults) -> Outcome:
    if reason := lease.stop.reason:
        return CutShort(reason)
    run = lease.run
    scope = scope_of(run.member, lease.step.task["source"])
    if scope.member.rights.stamp != run.rights:  # Its goal was written under the old ones.
        raise RightsChanged
    if run.engine == Run.Engine.FIXED:
        return fixed.query_once(lease, results, scope)
    expect_query(scope)
    first = opening(run, [scope], lease.step.task["goal"])
    journal = Journal(lease, results)
    journal.messages, journal.holds = [first.message], first.holds
    tools = clone_tools(journal, scope, has_metrics=first.has_metrics)
    system = prompt("describer" if run.kind == Run.Kind.DESCRIPTION else "clone")
    request = Request(
        settings.DESCANT_CLONE_MODEL,
        system,
        [],
        tools.specs,
        MAX_TOKENS,
        effort=settings.DESCANT_CLONE_EFFORT,
    )
    return work(journal, request, tools, [SOURCE], settings.DESCANT_CLONE_CALLS)
