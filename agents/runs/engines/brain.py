"""One step of the brain. It never waits for clones: it saves, exits, and is sent again."""

import logging
from functools import partial

from django.conf import settings
from django.db import InterfaceError, OperationalError

from agents.harness.events import EventType
from agents.harness.model import ModelError, Request
from agents.harness.outcomes import CutShort, Delegate, Finished, NeedsApproval, Outcome, Waiting
from agents.harness.transcript import open_calls
from agents.models import Run
from agents.runs import lifecycle
from agents.runs.answer import checking, files
from agents.runs.answer.partial import missing_parts, partial_answer, told_of_actions
from agents.runs.briefing.basics import prompt
from agents.runs.briefing.brain import brief
from agents.runs.durability import leases
from agents.runs.durability.changes import LeaseLost
from agents.runs.durability.leases import Lease
from agents.runs.engines import choice, fan_out, fast_path, fixed
from agents.runs.engines.relaying import relay
from agents.runs.engines.stepping import work
from agents.runs.engines.toolboxes import brain_tools
from agents.runs.results import StepResults
from agents.runs.transcript.brain_journal import BrainJournal
from agents.runs.waiting import pausing, predictions
from agents.tools.integration import INTEGRATION
from agents.tools.query import SOURCE
from agents.wiki.building import reader_of
from datasources.integrations.executor import connected
from datasources.stores.executor import accesses_of
from workspace.common.errors import Forbidden, Problem
from workspace.common.text import digest
from workspace.files.reading import Files
from workspace.knowledge import recall
from workspace.knowledge.skills.library import skills_of
from workspace.knowledge.skills.parsing import Skill
from workspace.tenants.eras import end_era

logger = logging.getLogger(__name__)

MAX_TOKENS = 8192
FELL_BACK = "\n\n**Note:** The assistant failed, so a simpler one gave this answer. It can only read data."


def run_brain(step_id: int) -> None:
    if not (step := leases.find(step_id)):
        return
    if not (lease := leases.claim(step, [(EventType.RESET, {})] if step.attempts else [])):
        return
    with leases.heartbeat.keeping(lease):
        try:
            _take_turn(lease)
        except Problem as problem:
            _fail(lease, problem.code, str(problem))
        except ModelError as error:
            _fall_back_or_fail(lease, error.code, str(error))
        except (LeaseLost, OperationalError, InterfaceError):
            raise
        except Exception:
            logger.exception("Run %s failed", lease.run.id)
            message = f"There was an internal error. The worker's log has it under {lease.run.id}."
            _fall_back_or_fail(lease, "internal_error", message)


def _take_turn(lease: Lease) -> None:
    run, results = lease.run, StepResults(lease)
    if not run.member.active:
        raise Forbidden("The member who asked has since been removed.")
    if run.relays:
        relay(lease)
    elif run.describes:
        _conclude(lease, Finished("Described."), results)
    elif not fast_path.answer(lease, results):
        think = fixed.think if run.engine == Run.Engine.FIXED else _think
        _conclude(lease, think(lease, results), results)


def _think(lease: Lease, results: StepResults) -> Outcome:
    member = lease.run.member
    accesses, integrations = accesses_of(member.tenant), connected(member.tenant)
    skills: list[Skill] = []
    tools = brain_tools(
        lease, results, accesses, skills, lambda plan: journal.show_plan(plan), lambda: journal.holds
    )
    has = {
        *(access.source.kind for access in accesses),
        *(spec["name"] for spec in tools.specs),
        *integrations,
    }
    skills += [skill for skill in skills_of(member.tenant_id).values() if skill.needs <= has]
    request = Request(
        settings.DESCANT_BRAIN_MODEL, prompt("brain"), [], tools.specs, MAX_TOKENS, settings.DESCANT_THINKING
    )
    prefix = digest(request.model, request.system, request.tools)[:16]
    journal = BrainJournal(lease, results, prefix, partial(brief, lease, accesses, skills, integrations))
    if journal.opened:
        reports = fan_out.reports_for(lease.step)
        for call in open_calls(journal.messages):
            if call.id in reports:
                journal.record_result(call, reports[call.id])
    elif reason := lease.stop.reason:
        return CutShort(reason)
    else:
        journal.open_turn()
    needs_met = [need for need, met in ((SOURCE, accesses), (INTEGRATION, integrations)) if met]
    return work(journal, request, tools, needs_met, settings.DESCANT_BRAIN_CALLS)


def _conclude(lease: Lease, outcome: Outcome, results: StepResults) -> None:
    run = lease.run
    if isinstance(outcome, Finished) or (isinstance(outcome, CutShort) and not _may_continue(lease)):
        _answer(lease, outcome, results)
        return
    with lease.changing() as change:
        lease.finish(change)
        if isinstance(outcome, Delegate):
            fan_out.start_clones(change, run, outcome.tasks)
        elif isinstance(outcome, NeedsApproval):
            pausing.pause(change, run, outcome.proposals)
        elif isinstance(outcome, Waiting):
            predictions.wait(change, run)
        else:
            lifecycle.carry_on(change, run)


def _may_continue(lease: Lease) -> bool:
    """A scheduled run that only ran out of time goes on from its transcript, a few times."""
    out_of_time = not lease.stop.remaining and lease.step.attempts <= settings.DESCANT_STEP_ATTEMPTS
    return (
        lease.run.scheduled
        and out_of_time
        and lease.run.continuations < settings.DESCANT_SCHEDULE_CONTINUATIONS
    )


def _answer(lease: Lease, outcome: Finished | CutShort, results: StepResults) -> None:
    run, whole = lease.run, isinstance(outcome, Finished)
    if isinstance(outcome, Finished):
        answer = checking.as_event(checking.checked(run, outcome.answer, results))
        answer["options"] = None if outcome.options is None else list(outcome.options)
        if outcome.options is not None:
            end_era(run.tenant_id)  # It asks the user, who may change something before replying.
    else:
        answer = partial_answer(run, outcome.reason, results)
    missing = missing_parts(run)
    actions = "".join(f"\n\n**Note:** {sentence}" for sentence in told_of_actions(run, everything=not whole))
    notes = missing + actions + FELL_BACK * bool(run.brain_error)
    answer |= {"answer": answer["answer"] + notes, "partial": bool(missing) or not whole}
    answer |= {"engine": run.engine, "verified_query": None}
    reader = reader_of(run.tenant_id, accesses_of(run.member.tenant))
    with lease.changing() as change:
        lease.finish(change)
        if not (run.describes or run.scheduled or run.pinned):
            filed = Files(run.member).has_lasting_from(run.id)
            recall.remember(
                run.member, reader, run.conversation_id, run.id, run.question, answer["answer"], filed=filed
            )
        lifecycle.deliver(change, run, files.with_files(run, answer), in_transcript=whole)


def _fall_back_or_fail(lease: Lease, code: str, message: str) -> None:
    if not choice.fall_back(lease, code, message):
        _fail(lease, **lease.run.brain_error or {"code": code, "message": message})


def _fail(lease: Lease, code: str, message: str) -> None:
    with lease.changing() as change:
        lease.finish(change)
        lifecycle.fail(change, lease.run, code, message)
