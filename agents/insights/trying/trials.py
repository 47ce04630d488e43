"""Starts and stops trials. Workers do the rest, in `replaying`."""

from dataclasses import asdict
from decimal import Decimal

from celery import current_app
from django.db import transaction

from agents.insights.mending.kinds import kind_of
from agents.insights.models import Mend, Observation, Replay, Trial
from agents.insights.subjects import READ_RUNS, Subject
from agents.insights.trying.outcomes import outcome_of
from agents.runs.durability import queue
from workspace.common.errors import Conflict
from workspace.db.statements import lock

TASK = "descant.advance_trials"
USUAL_QUESTIONS, MOST_QUESTIONS = 10, 50
USUAL_USD, MOST_USD = Decimal(2), Decimal(50)
MOST_AT_ONCE = 3


def start(mend: Mend, questions: int, limit_usd: Decimal) -> Trial:
    """If one of this mend is under way, returns that one."""
    with transaction.atomic():
        lock("trials")
        running = Trial.objects.filter(finished_at=None)
        if trial := running.filter(mend=mend).first():
            if trial.change not in (None, mend.change):
                raise Conflict("A trial of its earlier text is under way. Stop that one, or wait for it.")
            return trial
        if running.count() >= MOST_AT_ONCE:
            raise Conflict(f"{MOST_AT_ONCE} trials are under way. Wait for one to end.")
        if not (chosen := _chosen(mend, questions)):
            raise Conflict(
                "There is no question to replay: they are another tenant's, or their askers have gone."
            )
        is_in_use = kind_of(mend).is_in_use
        trial = Trial.objects.create(
            mend=mend, change=None if is_in_use else mend.change, limit_usd=limit_usd
        )
        for each in chosen:
            # Nobody can ask without a mend that is in use, so the answer that they got stands for that.
            recorded = asdict(outcome_of(each.run)) if is_in_use else None
            Replay.objects.create(trial=trial, observation=each, with_mend=False, outcome=recorded)
            Replay.objects.create(trial=trial, observation=each, with_mend=True)
    wake_a_worker()
    return trial


def stop(trial: Trial, why: str) -> None:
    Trial.objects.filter(pk=trial.pk, finished_at=None, stopped="").update(stopped=why)


def wake_a_worker() -> None:
    queue.publish(current_app.signature(TASK), ignore_result=True)


def _chosen(mend: Mend, count: int) -> list[Observation]:
    """As many different wordings and askers as there is room for."""
    if not (subject := Subject.of(mend)):
        return []
    affected = subject.affected.filter(member__active=True)
    affected = affected.filter(tenant=mend.tenant_id) if mend.tenant_id else affected
    affected = affected.filter(at__lt=mend.saved_at) if mend.saved_at else affected
    asked = [*affected.filter(pk=subject.about.pk), *affected[:READ_RUNS]]
    left = list({(each.member_id, each.run.question): each for each in asked}.values())
    chosen: list[Observation] = []
    while left and len(chosen) < count:
        seen = {value for each in chosen for value in _traits(each)}
        chosen.append(min(left, key=lambda each: len(seen & _traits(each))))
        left.remove(chosen[-1])
    return chosen


def _traits(observation: Observation) -> set[object]:
    return {
        ("tenant", observation.tenant_id),
        ("asker", observation.member_id),
        observation.run.question.lower(),
    }
