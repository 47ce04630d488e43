"""What a brain's task does: claim its step, let an engine think, and act on the outcome.

It never waits for clones or people. It saves what comes next and exits, and a later step carries on.
"""

import logging

from django.conf import settings
from django.db import InterfaceError, OperationalError

from agents.harness.events import EventType
from agents.harness.model import ModelError
from agents.harness.outcomes import CutShort, Delegate, Finished, NeedsApproval, Outcome, Waiting
from agents.models import Run
from agents.runs import forgetting, lifecycle
from agents.runs.answer import apology, checking, files
from agents.runs.answer.partial import missing_parts, partial_answer, told_of_actions
from agents.runs.durability import leases
from agents.runs.durability.changes import LeaseLost
from agents.runs.durability.heartbeat import heartbeat
from agents.runs.durability.leases import Lease
from agents.runs.engines import brain, deciding, fan_out, fast_path, fixed, relaying
from agents.runs.results import StepResults
from agents.runs.waiting import pausing, predictions
from agents.wiki.building import reader_of
from approvals.models import Approval
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Forbidden, Problem
from workspace.files.models import Version
from workspace.files.reading import Files
from workspace.knowledge import recall
from workspace.tenants.eras import end_era
from workspace.tenants.members import RightsChanged, confirm_rights

logger = logging.getLogger(__name__)

FELL_BACK = "The assistant failed, so a simpler one gave this answer. It can only read data."


def run_brain(step_id: int) -> None:
    if heartbeat.draining or not (step := leases.find(step_id)):
        return
    # An earlier attempt may have streamed part of an answer, which clients must drop.
    if not (lease := leases.claim(step, [(EventType.RESET, {})] if step.attempts else [])):
        return
    with heartbeat.keeping(lease):
        try:
            _take_turn(lease)
        except RightsChanged:
            with lease.changing() as change:
                lease.finish(change)
                lifecycle.carry_on(change, lease.run)  # The next step reads the rights afresh.
        except Problem as problem:
            _fail(lease, problem.code, str(problem))
        except ModelError as error:
            apology.log_failure(lease.run, error)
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
    if run.rights != run.member.rights.stamp:
        with lease.changing() as change:
            lifecycle.take_new_rights(change, run)
    if run.kind == Run.Kind.RELAY:
        relaying.relay(lease)
    elif run.kind == Run.Kind.DECISION:
        deciding.follow_decision(lease, results)
    elif run.kind == Run.Kind.DESCRIPTION:  # Its clones have done all the work.
        _answer(lease, Finished("Described."), results)
    elif not fast_path.answer(lease, results):
        engine = fixed if run.engine == Run.Engine.FIXED else brain
        _conclude(lease, engine.think(lease, results), results)


def _conclude(lease: Lease, outcome: Outcome, results: StepResults) -> None:
    if isinstance(outcome, Finished) or (isinstance(outcome, CutShort) and not _may_continue(lease)):
        _answer(lease, outcome, results)
        return
    with lease.changing() as change:
        lease.finish(change)
        match outcome:
            case Delegate(tasks):
                fan_out.start_clones(change, lease.run, tasks)
            case NeedsApproval(proposals):
                pausing.pause(change, lease.run, proposals)
            case Waiting():
                predictions.wait(change, lease.run)
            case CutShort():
                lifecycle.carry_on(change, lease.run)


def _may_continue(lease: Lease) -> bool:
    """A scheduled run that only ran out of time goes on from its transcript, a few times."""
    run = lease.run
    out_of_time = not lease.stop.remaining and lease.step.counted_attempts <= settings.DESCANT_STEP_ATTEMPTS
    return run.is_scheduled and out_of_time and run.continuations < settings.DESCANT_SCHEDULE_CONTINUATIONS


def _answer(lease: Lease, outcome: Finished | CutShort, results: StepResults) -> None:
    run, whole = lease.run, isinstance(outcome, Finished)
    if isinstance(outcome, Finished):
        answer = checking.as_event(checking.checked(run, outcome.answer, results, locale=outcome.locale))
        answer["options"] = None if outcome.options is None else list(outcome.options)
        if outcome.options is not None:
            end_era(run.tenant_id)  # It asks the user, who may change something before replying.
    else:
        answer = partial_answer(run, outcome.reason, results)
    missing, notes = missing_parts(run), told_of_actions(run, everything=not whole)
    if run.brain_error:
        notes.append(FELL_BACK)
    text = answer["answer"] + missing + "".join(f"\n\n**Note:** {note}" for note in notes)
    answer |= {"answer": text, "partial": bool(missing) or not whole}
    answer |= {"engine": run.engine, "verified_query": None}
    reader = reader_of(run.tenant_id, scopes_of(run.member))
    with lease.changing() as change:
        confirm_rights(run.member)
        lease.finish(change)
        if run.kind == Run.Kind.CHAT:
            filed = Files(run.member).has_lasting_from(run.id)
            if not forgetting.takes_back(run, filed=filed):
                recall.remember(
                    run.member, reader, run.conversation_id, run.id, run.question, text, filed=filed
                )
        lifecycle.deliver(change, run, files.with_files(run, answer), in_transcript=whole)


def _fall_back_or_fail(lease: Lease, code: str, message: str) -> None:
    """If the fixed engine fails too, the brain's error is the one to report."""
    if not _fall_back(lease, code, message):
        cause = lease.run.brain_error or {"code": code, "message": message}
        with lease.changing() as change:
            lease.finish(change)
            Run.objects.filter(pk=lease.run.pk).update(brain_error=cause)
            told = apology.told_of(lease.run, cause["code"], cause["message"])
            lifecycle.fail(change, lease.run, cause["code"], told)


def _fall_back(lease: Lease, code: str, message: str) -> bool:
    """Hands the run to the fixed engine, unless it has already had an effect that the engine wouldn't know of."""
    run = lease.run
    if not settings.DESCANT_ENGINE_FALLBACK or run.engine != Run.Engine.BRAIN:
        return False
    if run.kind in (Run.Kind.EXAM, Run.Kind.RELAY, Run.Kind.DECISION):
        return False
    with lease.changing() as change:
        if any(model.objects.filter(run_id=run.id).exists() for model in (Approval, Version)):
            return False
        lease.finish(change)
        lifecycle.abandon_transcript(run)
        run.engine, run.brain_error, run.repairs = Run.Engine.FIXED, {"code": code, "message": message}, 0
        run.save(update_fields=["engine", "brain_error", "repairs"])
        lifecycle.carry_on(change, run)
    return True


def _fail(lease: Lease, code: str, message: str) -> None:
    with lease.changing() as change:
        lease.finish(change)
        lifecycle.fail(change, lease.run, code, message)
