from datetime import timedelta
from itertools import product
from uuid import uuid4

import pytest
from django.utils import timezone

from agents import actions
from agents.harness.events import EventType
from agents.harness.outcomes import Proposal, Task
from agents.harness.transcript import from_user, text_block
from agents.models import Run, Step, Worker
from agents.models.states import RULES, State, WrongState
from agents.runs import lifecycle, sweeper
from agents.runs.durability import leases
from agents.runs.durability.changes import LeaseLost
from agents.runs.engines import fan_out
from agents.runs.engines.turn import run_brain
from agents.runs.transcript import storage
from agents.runs.waiting import pausing
from approvals import actions as approvals
from approvals.models import Approval
from workspace.common.errors import Problem


def states(*runs):
    return [Run.objects.get(pk=run.pk).state for run in runs]


def events(run):
    return list(run.events.order_by("seq").values_list("type", flat=True))


def claim(step_id):
    step = leases.find(step_id)
    return step and leases.claim(step, [])


def take_next(queued):
    [(_, step_id)] = queued()
    return claim(step_id)


def answer(lease):
    with lease.changing() as change:
        lease.finish(change)
        lifecycle.deliver(change, lease.run, {"answer": "Hello."})


def test_a_message_is_stored_admitted_and_enqueued_and_the_next_waits_behind_it(conversation, queued):
    chat = conversation()
    first, second = actions.send_message(chat, "One"), actions.send_message(chat, "Two")
    assert states(first, second) == [State.ADMITTED, State.BEHIND]
    assert queued() == [("descant.brain", first.steps.get().pk)]

    lease = claim(first.steps.get().pk)
    assert states(first, second) == [State.RUNNING, State.BEHIND] and events(second) == []
    answer(lease)
    assert states(first, second) == [State.DONE, State.ADMITTED]
    assert events(first) == ["message", "text", "finalize", "usage", "done"]
    assert queued() == [("descant.brain", second.steps.get().pk)]
    assert list(chat.events.order_by("pk").values_list("seq", flat=True)) == [1, 2, 3, 4, 5, 6]


def test_a_refused_message_leaves_no_row_event_or_task(conversation, queued, settings):
    settings.DESCANT_RUNS, settings.DESCANT_QUEUE = 1, 1
    runs = [actions.send_message(conversation(), "Hi") for _ in range(2)]
    with pytest.raises(Problem, match="already waiting"):
        actions.send_message(refused := conversation(), "Hi")
    assert states(*runs) == [State.ADMITTED, State.WAITING]
    assert events(runs[1]) == ["message", "backpressure"]
    assert not refused.runs.exists() and not refused.events.exists() and len(queued()) == 1


def test_a_free_place_goes_to_the_tenant_that_has_fewest(conversation, queued, settings):
    settings.DESCANT_RUNS = 2
    runs = [actions.send_message(conversation(slug), "Hi") for slug in ("acme", "acme", "acme", "birch")]
    answer(claim(queued()[0][1]))
    assert states(*runs) == [State.DONE, State.ADMITTED, State.WAITING, State.ADMITTED]


def test_places_follow_the_live_workers_and_some_stay_free_for_other_tenants(conversation, worker):
    Worker.objects.update(places=5)
    flood = [actions.send_message(conversation(), "Hi") for _ in range(6)]
    other = actions.send_message(conversation("birch"), "Hi")
    assert states(*flood, other) == [*[State.ADMITTED] * 3, *[State.WAITING] * 3, State.ADMITTED]
    assert [events(run)[-1] for run in flood[3:]] == ["backpressure"] * 3

    Worker.objects.create(id=uuid4(), places=50, threads=1, seen_at=timezone.now() - timedelta(minutes=1))
    sweeper.sweep()
    assert states(*flood).count(State.WAITING) == 3
    Worker.objects.update(seen_at=worker.seen_at)
    sweeper.sweep()
    assert states(*flood) == [State.ADMITTED] * 6


def test_a_scheduled_run_has_a_place_when_chat_has_taken_all_of_its_own(conversation, settings):
    settings.DESCANT_RUNS = 2
    chats = [actions.send_message(chat := conversation(), "Hi") for _ in range(3)]
    [scheduled] = actions.start_scheduled([(chat.member, "Any news?", None)])
    sweeper.sweep()
    assert states(*chats, scheduled) == [State.ADMITTED, State.ADMITTED, State.WAITING, State.ADMITTED]


def test_a_member_is_told_when_no_worker_is_alive(conversation):
    Worker.objects.all().delete()
    run = actions.send_message(conversation(), "Hi")
    assert run.events.get(type="backpressure").data["reason"] == "no_worker"
    assert states(run) == [State.ADMITTED]


def test_while_threads_are_full_a_run_is_told_once_and_its_step_is_seldom_sent_again(conversation, queued):
    Worker.objects.update(threads=1)
    actions.send_message(conversation(), "Hi")
    take_next(queued)
    waiting = actions.send_message(conversation(), "Hi")
    queued()
    for seconds, sent in ((5, 0), (20, 1)):
        waiting.steps.update(sent_at=timezone.now() - timedelta(seconds=seconds))
        sweeper.sweep()
        assert len(queued()) == sent and events(waiting) == ["message", "backpressure"]


def test_a_step_has_one_owner_until_its_lease_lapses(conversation, queued):
    run = actions.send_message(conversation(), "Hi")
    frozen = take_next(queued)
    assert claim(frozen.step.pk) is None
    sweeper.sweep()
    assert queued() == []

    long_ago = timezone.now() - timedelta(hours=1)
    run.steps.update(seen_at=long_ago, sent_at=long_ago)
    sweeper.sweep()
    heir = take_next(queued)
    with pytest.raises(LeaseLost):
        frozen.emit([(EventType.TEXT, {"text": "Late"})])
    with pytest.raises(LeaseLost):
        answer(frozen)
    answer(heir)
    assert events(run) == ["message", "text", "finalize", "usage", "done"]


def test_a_cancel_ends_the_run_at_once_and_takes_its_lease(conversation, queued):
    run = actions.send_message(chat := conversation(), "Hi")
    lease = take_next(queued)
    lease.emit([(EventType.TEXT, {"text": "Half an ans"})])
    actions.cancel(chat.pk)
    with pytest.raises(LeaseLost):
        answer(lease)
    assert states(run) == [State.CANCELLED] and events(run) == ["message", "text", "reset", "usage", "done"]


def test_the_last_clone_makes_the_brain_ready(conversation, queued, settings):
    settings.DESCANT_CLONES_AT_ONCE = 2
    actions.send_message(conversation(), "Hi")
    brain = take_next(queued)
    with brain.changing() as change:
        brain.finish(change)
        fan_out.start_clones(change, brain.run, [Task("app", goal, "call") for goal in "abc"])

    def finish(step_id):
        with (lease := claim(step_id)).changing() as change:
            return fan_out.finish_clone(change, lease, {"text": "Found.", "error": None, "previews": []})

    first, second = (step_id for _, step_id in queued())
    third = finish(first)
    assert third.kind == Step.Kind.CLONE and finish(second) is None
    assert claim(finish(third.pk).pk).step.kind == Step.Kind.BRAIN


def test_a_paused_run_gives_up_its_place_and_queues_for_another(conversation, queued, settings):
    settings.DESCANT_RUNS = 1
    asking, other = (actions.send_message(conversation(), "Hi") for _ in range(2))
    lease = take_next(queued)
    with lease.changing() as change:
        lease.finish(change)
        pausing.pause(change, lease.run, [Proposal("call", "email.send", {}, {}, "medium")])
    assert states(asking, other) == [State.PAUSED, State.ADMITTED]

    approvals.decide(asking.member, Approval.objects.get().pk, "approve")
    assert states(asking) == [State.RESUMING] and events(asking)[-2:] == ["decision", "backpressure"]
    answer(take_next(queued))
    assert states(asking, other) == [State.RUNNING, State.DONE]
    assert take_next(queued).run == asking


def test_only_the_moves_of_the_table_are_possible(conversation):
    run = actions.send_message(conversation(), "Hi")
    for before, after in product(State, State):
        Run.objects.update(state=before)
        if after in RULES[before].may_become:
            run.move_to(after)
        else:
            with pytest.raises(WrongState):
                run.move_to(after)
            after = before
        assert Run.objects.values_list("state", "status").get() == (after, RULES[after].status)


def test_the_limit_on_calls_counts_replies_that_the_transcript_no_longer_shows(
    conversation, queued, settings
):
    settings.DESCANT_BRAIN_CALLS = 2
    run = actions.send_message(conversation(), "Hi")
    for _ in range(2):
        storage.add(run, {"role": "assistant", "content": [text_block("Let me see.")]})
    storage.add(run, from_user("In brief: nothing yet."), starts_over=True)
    run_brain(queued()[0][1])
    run.refresh_from_db()
    assert "the limit of 2 model calls was reached" in run.answer["answer"] and not run.calls.exists()
