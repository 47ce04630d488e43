"""Runs the loop for one step of any engine, with its middleware."""

from collections.abc import Callable, Collection
from functools import partial

from django.conf import settings

from agents.harness import loop
from agents.harness.middleware import Context, wrapped
from agents.harness.model import Reply, Request
from agents.harness.outcomes import Finished, Outcome
from agents.harness.tools import Toolbox, ToolCall, ToolOutcome, ToolReply
from agents.harness.transcript import from_user, result_of
from agents.models import Step
from agents.runs.answer import checking
from agents.runs.engines.head_start import HeadStart
from agents.runs.spending.calling import call_model
from agents.runs.transcript.compaction import cut_tool_replies
from agents.runs.transcript.journal import Journal
from workspace.db.statements import update
from workspace.runtime import telemetry
from workspace.runtime.stop import Stop
from workspace.tenants.members import confirm_rights

#: How often in a turn an answer is sent back for its faults.
REPAIRS = 1


def work(
    journal: Journal,
    request: Request,
    toolbox: Toolbox,
    connected: Collection[str],
    max_replies: int,
    *,
    purpose: str = "",
    compact: Callable[[], bool] | None = None,
    head_start: HeadStart | None = None,
) -> Outcome:
    """`connected` is what the tenant has: see `Tool.needs`. `purpose` labels the model's calls in the accounts."""
    lease, step_span = journal.lease, telemetry.here()
    # A clone's words are for the brain, so they are neither streamed nor checked.
    writes_the_answer = lease.step.kind == Step.Kind.BRAIN

    def call(request: Request, stop: Stop) -> Reply:
        listener = journal.stream if writes_the_answer else None
        return call_model(lease, purpose or lease.step.kind, request, stop, listener)

    def ask(request: Request) -> Reply:
        return head_start.ask(request, call) if head_start else call(request, lease.stop)

    context = Context(
        toolbox=toolbox,
        stop=lease.stop,
        turn=journal.turn,
        connected=frozenset(connected),
        max_context_tokens=settings.DESCANT_CONTEXT_TOKENS,
        timings=journal.timings,
        confirm_rights=partial(confirm_rights, lease.run.member),
    )
    run_tool, ask_model = wrapped(context, ask)

    def run_traced(call: ToolCall) -> ToolOutcome:
        with telemetry.span("tool", parent=step_span, tool=call.name[:64]):
            return run_tool(call)

    agent = loop.Agent(
        request=request,
        toolbox=toolbox,
        run_tool=run_traced,
        call_model=ask_model,
        max_replies=max_replies,
        review=partial(_review, journal) if writes_the_answer else loop.accept,
        compact=compact or partial(cut_tool_replies, journal),
    )
    return loop.run(agent, journal)


def _review(journal: Journal, answer: Finished, call: ToolCall | None) -> bool:
    """Sends an answer with faults back to the model, unless there is no time or no repair left."""
    lease, run = journal.lease, journal.lease.run
    if run.repairs >= REPAIRS or lease.stop.reason:
        return True
    if not (faults := checking.checked(run, answer.answer, journal.results, locale=answer.locale).faults):
        return True
    objection = "\n".join(["Not delivered. Mend these, then give the whole answer again:", *faults])
    with lease.changing() as change:
        update(run, repairs=run.repairs + 1)
        journal.append(change, result_of(call, ToolReply(objection, True)) if call else from_user(objection))
    return False
