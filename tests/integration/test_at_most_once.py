"""The one mechanism, on each table that uses it. tests/acceptance/test_at_most_once.py kills real workers."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from approvals import actions as approvals
from approvals.models import Approval
from datasources.integrations.media import following
from datasources.integrations.media.models import Prediction
from scheduler import delivering
from scheduler.models import Delivery, Occurrence, Schedule
from workspace.common.errors import NotDone, OutcomeUnknown, Problem
from workspace.db.at_most_once import INTERRUPTED, Outcome
from workspace.tenants import members
from workspace.tenants.actions import save_tenant

pytestmark = pytest.mark.django_db


@pytest.fixture
def member():
    return members.save(
        save_tenant("acme", "Acme", "UTC"), "ann@acme.example", {"role": "admin", "group": None}
    )


@pytest.fixture
def delivery(member):
    schedule = Schedule.objects.create(member=member, prompt="Any news?", every_minutes=60, timezone="UTC")
    occurrence = Occurrence.objects.create(schedule=schedule, due_at=timezone.now())
    return Delivery.objects.create(occurrence=occurrence, channel="email")


@pytest.fixture(params=["approval", "delivery", "prediction"])
def begun(request, member, delivery):
    """A table's effects, and a row whose intent has been saved."""
    now, call = (
        timezone.now(),
        {"member": member, "conversation_id": uuid4(), "run_id": uuid4(), "call_id": "c1"},
    )
    if request.param == "prediction":
        return following.effects, Prediction.objects.create(**call, deadline=now, poll_at=now)
    if request.param == "delivery":
        untried = Delivery.objects.filter(pk=delivery.pk, status="waiting")
        assert [delivering.effects.begin(untried) for _ in range(2)] == [True, False]
        return delivering.effects, delivery
    approval = Approval.objects.create(
        **call, schema={}, proposed={}, arguments={}, expires_at=now, status="approved"
    )
    assert [approvals.begin(approval) for _ in range(2)] == [True, False]
    return approvals.effects, approval


def stored(effects, row):
    return effects.rows.values_list(effects.outcome_field, effects.text_field).get(pk=row.pk)


def fall_silent(effects):
    effects.rows.update(**{effects.started_at_field: timezone.now() - timedelta(hours=1)})
    effects.give_up_on_the_silent()


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (NotDone("Refused."), ("failed", "Refused.")),
        (Problem("Not valid."), ("failed", "Not valid.")),
        (OutcomeUnknown("No answer."), ("unknown", "No answer.")),
        (KeyError("secret"), ("unknown", "An internal error interrupted it.")),
    ],
)
def test_only_a_certain_failure_counts_as_failed(begun, error, expected):
    def act():
        raise error

    effects, row = begun
    assert str(effects.attempt(row, act)) == expected[1]
    assert stored(effects, row) == expected


def test_silence_is_unknown_until_the_worker_reports_after_all(begun):
    effects, row = begun
    effects.give_up_on_the_silent()
    assert stored(effects, row) == ("started", "")
    fall_silent(effects)
    assert stored(effects, row) == ("unknown", INTERRUPTED)
    assert effects.attempt(row, lambda: None) is None
    for outcome in (Outcome.UNKNOWN, Outcome.FAILED):
        effects.record(row, outcome, "Too late.")
    assert stored(effects, row) == (effects.done_as, "")


def test_a_delivery_that_arrives_late_no_longer_counts_against_its_schedule(delivery):
    delivering.effects.begin(Delivery.objects.all())
    fall_silent(delivering.effects)
    assert INTERRUPTED in Occurrence.objects.get().error
    delivering.effects.attempt(delivery, lambda: None)
    assert Occurrence.objects.get().error == ""
