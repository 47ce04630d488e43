"""Runs the loop for one step, with its middleware."""

from collections.abc import Collection

from django.conf import settings

from agents.harness import loop
from agents.harness.middleware.base import Context
from agents.harness.middleware.stack import wrapped
from agents.harness.model import Reply, Request
from agents.harness.outcomes import Outcome
from agents.harness.tools import Toolbox, ToolCall, ToolOutcome
from agents.runs.spending.calling import call_model
from agents.runs.transcript.journal import StepJournal
from workspace.db.statements import release_connection
from workspace.runtime import telemetry


def work(
    journal: StepJournal,
    request: Request,
    toolbox: Toolbox,
    connected: Collection[str],
    max_replies: int,
    purpose: str = "",
) -> Outcome:
    lease, within = journal.lease, telemetry.here()

    def ask(request: Request) -> Reply:
        listener = None if lease.step.reports_to_id else journal.stream
        return call_model(lease, purpose or lease.step.kind, request, lease.stop, listener)

    def run_and_release(call: ToolCall) -> ToolOutcome:
        try:
            with telemetry.span("tool", parent=within, tool=call.name[:64]):
                return run_tool(call)
        finally:
            release_connection()  # This may be a thread that is about to end.

    context = Context(
        toolbox, lease.stop, journal.turn, frozenset(connected), journal.results.recent,
        settings.DESCANT_CONTEXT_TOKENS, journal.timings,
    )  # fmt: skip
    run_tool, call = wrapped(context, ask)
    release_connection()
    return loop.run(loop.Agent(request, toolbox, run_and_release, call, max_replies), journal)
