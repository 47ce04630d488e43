"""The fixed engine: triage, one query for each chosen source as a chord, and an analyst's merge.

It keeps no transcript. Each step is told afresh what is remembered of the member, and the conversation so far.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from django.conf import settings

from agents.harness.model import Reply, Request
from agents.harness.outcomes import Delegate, Finished, Outcome, Task
from agents.harness.results import Found
from agents.harness.tools import Tool, Toolbox, ToolCall, ToolReply
from agents.harness.transcript import from_user
from agents.runs.answer import checking
from agents.runs.answer.files import shelf_of
from agents.runs.briefing import basics, triage
from agents.runs.briefing.clone import opening
from agents.runs.durability.leases import Lease
from agents.runs.engines import fan_out
from agents.runs.engines.one_query import one_query, tools_for
from agents.runs.engines.stepping import work
from agents.runs.results import StepResults
from agents.runs.spending.calling import call_model
from agents.runs.transcript.journal import Journal
from agents.tools.combine import Combine
from agents.tools.compute import Compute
from agents.tools.delegate import Route
from agents.tools.finalize import Finalize
from agents.tools.query import SOURCE
from agents.tools.whole import WholeResults
from datasources.stores.scopes import Scope, scopes_of

MAX_TOKENS = 2048
TRIAGE_CALLS = 2
ANALYST_CALLS = 4


def think(lease: Lease, results: StepResults) -> Outcome:
    run = lease.run
    context = triage.context_for(run)
    tools: list[Tool[Any]]
    if reports := fan_out.reports_for(lease.step):
        rows, zone = settings.DESCANT_RESULT_ROWS, run.member.tenant.timezone
        tools = [
            Compute(results, partial(checking.users_words, run), zone),
            Combine(WholeResults(results, shelf_of(lease), lease.stop), lease.stop, rows, zone),
            Finalize(),
        ]
        role, calls = "analyst", ANALYST_CALLS
        context += [report.text for report in reports.values()]
    else:
        tools, role, calls = [Route(run.member)], "triage", TRIAGE_CALLS
        context = [*triage.blocks_for(run, scopes_of(run.member)), *context]
    toolbox = Toolbox(tools)
    request = Request(
        settings.DESCANT_FIXED_MODEL,
        basics.prompt(role),
        [],
        toolbox.specs,
        MAX_TOKENS,
        effort=settings.DESCANT_CLONE_EFFORT,
    )
    journal = Journal(lease, results)
    journal.messages = [from_user("\n".join(context), run.question)]
    outcome = work(journal, request, toolbox, [SOURCE], calls, purpose=role)
    return _one_for_each_source(outcome.tasks) if isinstance(outcome, Delegate) else outcome


def _one_for_each_source(tasks: tuple[Task, ...]) -> Delegate:
    merged: dict[str, Task] = {}
    for task in tasks:
        earlier = merged.get(task.source)
        merged[task.source] = replace(earlier, goal=f"{earlier.goal}\n{task.goal}") if earlier else task
    return Delegate(tuple(merged.values()))


def query_once(lease: Lease, results: StepResults, scope: Scope) -> Outcome:
    """What a clone of this engine does."""
    run, task, journal = lease.run, lease.step.task, Journal(lease, results)

    def watch(reply: Reply, call: ToolCall, outcome: ToolReply | Found) -> None:
        journal.record_reply(reply)
        journal.record_result(call, outcome)

    first = opening(run, [scope], task["goal"]).message
    tools = tools_for(run, lease.stop, settings.DESCANT_RESULT_ROWS, task["source"])
    one_query(first, tools, lambda request: call_model(lease, "clone", request, lease.stop), watch)
    return Finished(f"Asked for: {task['goal']}")
