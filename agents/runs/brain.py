"""One step of the brain. It never waits for clones: it saves, exits, and is sent again."""

import logging

from django.conf import settings
from django.db import InterfaceError, OperationalError

from agents.harness import loop
from agents.harness.events import EventType
from agents.harness.model import ModelError, Request
from agents.harness.outcomes import CutShort, Delegate, Finished, Outcome
from agents.harness.tools import Toolbox
from agents.harness.transcript import from_user, open_calls
from agents.runs import answers, context, fan_out, leases, lifecycle
from agents.runs.brain_journal import BrainJournal
from agents.runs.changes import changing
from agents.runs.gateway import gateway
from agents.runs.leases import Lease, LeaseLost
from agents.runs.partial import missing_parts, partial_answer
from agents.runs.results import StepResults
from agents.tools.delegate import DelegateTool
from agents.tools.finalize import Finalize
from agents.tools.plan import Plan
from agents.tools.query import Query
from datasources.stores.executor import accesses_of
from workspace.database import release_connection
from workspace.errors import Forbidden, Problem

logger = logging.getLogger(__name__)

MAX_TOKENS = 8192


def run_brain(step_id: int) -> None:
    if not (step := leases.find(step_id)):
        return
    with changing(step.run.conversation_id) as change:
        if not (lease := leases.claim(change, step)):
            return
        if step.attempts > 1:
            change.emit(lease.run, EventType.RESET)
    with leases.heartbeat.keeping(lease):
        try:
            results = StepResults(lease)
            _conclude(lease, _think(lease, results), results)
        except (ModelError, Problem) as error:
            _fail(lease, error.code, str(error))
        except (LeaseLost, OperationalError, InterfaceError):
            raise
        except Exception:
            logger.exception("Run %s failed", lease.run.id)
            _fail(
                lease,
                "internal_error",
                f"An internal error ended this run. The worker's log has it under {lease.run.id}.",
            )


def _think(lease: Lease, results: StepResults) -> Outcome:
    run, member = lease.run, lease.run.member
    if not member.active:
        raise Forbidden("The member who asked has since been removed.")
    tools = Toolbox(
        [
            Query(member, run.id, results, lease.stop, settings.DESCANT_RESULT_ROWS),
            DelegateTool(member.tenant),
            Plan(lambda plan: journal.show_plan(plan)),
            Finalize(),
        ]
    )
    request = Request(
        settings.DESCANT_BRAIN_MODEL,
        context.prompt("brain"),
        [],
        tools.specs,
        MAX_TOKENS,
        settings.DESCANT_THINKING,
    )
    journal = BrainJournal(lease, context.digest(request.model, request.system, request.tools), results)
    if journal.opened:
        reports = fan_out.reports_for(lease.step)
        for call in open_calls(journal.messages):
            if call.id in reports:
                journal.record_result(call, reports[call.id])
    elif reason := lease.stop.reason:
        return CutShort(reason)
    else:
        _open_turn(journal)
    release_connection()
    return loop.run(loop.Agent(gateway(), request, tools, settings.DESCANT_BRAIN_CALLS), journal, lease.stop)


def _open_turn(journal: BrainJournal) -> None:
    run = journal.lease.run
    sources = [access.source for access in accesses_of(run.member.tenant)]
    release_connection()
    notes = [context.about_kind(kind) for kind in sorted({source.kind for source in sources})]
    notes += [*map(context.about_source, sources), context.about_member(run.member)]
    new = {digest: note for note in notes if (digest := context.digest(note)) not in journal.holds}
    preamble = "\n".join([*new.values(), context.about_today(run.member, run.created_at)])
    journal.open_turn(from_user(preamble, run.question), list(new))


def _conclude(lease: Lease, outcome: Outcome, results: StepResults) -> None:
    if isinstance(outcome, Delegate):
        with lease.changing() as change:
            fan_out.start_clones(change, lease, outcome.tasks)
        return
    whole = isinstance(outcome, Finished)
    text = outcome.answer if isinstance(outcome, Finished) else partial_answer(lease.run, outcome.reason)
    answer = answers.check(text, results).answer
    missing = missing_parts(lease.run)
    answer |= {"answer": answer["answer"] + missing, "partial": bool(missing) or not whole}
    with lease.changing() as change:
        lease.finish(change)
        lifecycle.deliver(change, lease.run, answer, in_transcript=whole)


def _fail(lease: Lease, code: str, message: str) -> None:
    with lease.changing() as change:
        lease.finish(change)
        lifecycle.fail(change, lease.run, code, message)
