"""Takes trials forward. Every step can be repeated, so a worker's crash only delays them."""

import time
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Sum
from django.utils import timezone

from agents import actions
from agents.insights.models import Replay, Trial
from agents.insights.trying import stand_ins, trials
from agents.insights.trying.outcomes import Outcome, outcome_of
from agents.models import Conversation, ModelCall, Run
from agents.runs.briefing.history import remembered_runs
from agents.runs.durability.heartbeat import heartbeat
from workspace.common.errors import Problem
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError
from workspace.knowledge.models import Chunk
from workspace.tenants.models import StandIn

#: Of one trial, so that its tenants' own turns keep their places.
AT_ONCE = 4
#: A question is replayed after this many of the turns before it.
EARLIER_TURNS = 3
LONGEST_MINUTES = 30
ROUND_SECONDS, PAUSE_SECONDS = 5, 0.25


def has_work() -> bool:
    return Trial.objects.filter(finished_at=None).exists() or StandIn.objects.exists()


def advance_all() -> None:
    ends = time.monotonic() + ROUND_SECONDS
    while time.monotonic() < ends and not heartbeat.draining:
        running = Trial.objects.filter(finished_at=None)
        for orphan in StandIn.objects.exclude(trial_id__in=running.values("pk")):  # Its mend was deleted.
            stand_ins.erase(orphan)
        if not (due := list(running.select_related("mend"))):
            return
        for trial in due:
            with suppress(IntegrityError, Conversation.DoesNotExist):  # Something was deleted meanwhile.
                _advance(trial)
        time.sleep(PAUSE_SECONDS)


def _advance(trial: Trial) -> None:
    if timezone.now() - trial.started_at > timedelta(minutes=LONGEST_MINUTES):
        trials.stop(trial, f"It took more than {LONGEST_MINUTES} minutes.")
    waiting = trial.replays.filter(outcome=None).select_related("observation__run__member").order_by("pk")
    for replay in [] if trial.stopped else waiting[:AT_ONCE]:
        if outcome := _outcome(trial, replay):
            Replay.objects.filter(pk=replay.pk).update(outcome=asdict(outcome))
            if outcome.reached_limit:
                trials.stop(trial, "The next call could have gone over its cost limit.")
    # The stand-ins stay until the end, because the limit is held against their calls.
    calls = ModelCall.objects.filter(run__member__stand_in__trial_id=trial.pk)
    spent = calls.aggregate(usd=Sum("cost_usd", default=0))["usd"]
    Trial.objects.filter(pk=trial.pk, spent_usd__lt=spent).update(spent_usd=spent)
    if trial.stopped or not waiting.exists():
        for stand_in in StandIn.objects.filter(trial_id=trial.pk):
            stand_ins.erase(stand_in)
        Trial.objects.filter(pk=trial.pk).update(finished_at=timezone.now())


def _outcome(trial: Trial, replay: Replay) -> Outcome | None:
    """Begins the replay if need be. None while it is under way."""
    original = replay.observation.run
    if not (conversation_id := replay.conversation_id or _begin(trial, replay)):
        return None
    if not (conversation := Conversation.objects.filter(pk=conversation_id).first()):
        return Outcome("Its stand-in was removed.", ["failed"])
    if last := conversation.runs.filter(idempotency_key=str(original.pk)).first():
        return outcome_of(last) if last.finished_at else None
    with suppress(EmbeddingError):
        vectors.embed_pending(Chunk.objects.filter(page__stamp=conversation.member.stand_in.stamp))
    earlier = remembered_runs(original).filter(kind=Run.Kind.CHAT, status=Run.Status.DONE)[:EARLIER_TURNS]
    engine = Run.Engine.BRAIN if original.brain_error else original.engine
    with suppress(Problem):  # The tenant's queue is full. The keys make sending them again harmless.
        for run in [*reversed(earlier), original]:
            actions.send_message(
                conversation, run.question, str(run.pk), run.context, kind=Run.Kind.EXAM, engine=engine
            )
    return None


@transaction.atomic
def _begin(trial: Trial, replay: Replay) -> UUID | None:
    if not (row := Replay.objects.select_for_update().filter(pk=replay.pk).first()):
        return None
    if not row.conversation_id:
        member = stand_ins.make(trial, replay.observation.run.member, with_mend=replay.with_mend)
        row.conversation_id = actions.start_conversation(member).pk
        row.save(update_fields=["conversation_id"])
    return row.conversation_id
