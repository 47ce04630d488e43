"""Ten weeks of the staff's questions, for insights. The figures are queried; times, costs and ratings are made up."""

import random
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agents.harness import figures
from agents.harness.results import Found, Result, unpadded
from agents.models import Conversation, ModelCall, Rating, Run, StoredResult
from agents.models.states import State
from agents.runs.answer.checking import as_event
from agents.tools.query import Query
from config.ops.demo import company
from config.ops.demo.habits import HABITS, Habit
from workspace.runtime.stop import Stop
from workspace.tenants import members
from workspace.tenants.actions import get_tenant, operator_of
from workspace.tenants.models import Member, Tenant

STAFF = ("ana", "ben", "cleo", "dev", "eli", "fay")
DAYS, QUESTIONS = 70, 90


def add() -> None:
    """Once. These people have no login, so the conversations of those who sign in stay their own."""
    chance = random.Random(7)
    for place, agency in enumerate(company.AGENCIES, 1):
        tenant, addresses = get_tenant(agency.slug), [f"{name}@{agency.slug}.example" for name in STAFF]
        if Run.objects.filter(member__email__in=addresses).exists():
            continue
        answers = {habit: _answer(tenant, habit) for habit in HABITS}
        with transaction.atomic():
            staff = [members.save(tenant, address, {"group": None}) for address in addresses]
            for habit in chance.choices(HABITS, [each.weight for each in HABITS], k=QUESTIONS // place):
                at = timezone.now() - timedelta(days=chance.triangular(0.1, DAYS, 0.1))
                _store(chance.choice(staff), habit, *answers[habit], at, chance)


def _answer(tenant: Tenant, habit: Habit) -> tuple[dict[str, Any], Found | None]:
    found, results, text = None, dict[str, Result](), habit.answer
    if habit.query:
        query = Query(operator_of(tenant), uuid4(), Stop(), settings.DESCANT_RESULT_ROWS)
        found = query.found("lettings", habit.query)
        results["r1"] = Result(id="r1", **vars(found))
        text = habit.answer.format(f"{unpadded(found.rows[0][0])} [r1]")
    rest: dict[str, Any] = {
        "options": None,
        "partial": False,
        "engine": "brain",
        "verified_query": None,
        "files": [],
    }
    return as_event(figures.check(text, results, [])) | rest, found


def _store(
    member: Member,
    habit: Habit,
    answer: dict[str, Any],
    found: Found | None,
    at: datetime,
    chance: random.Random,
) -> None:
    conversation = Conversation.objects.create(member=member, created_at=at, last_result=int(bool(found)))
    seconds, own = chance.uniform(2, 7), {"conversation": conversation, "rights": member.rights.stamp}
    run = Run.objects.create(
        member=member,
        tenant=member.tenant,
        question=chance.choice(habit.wordings),
        state=State.DONE,
        answer=answer,
        created_at=at,
        finished_at=at + timedelta(seconds=seconds),
        **own,
    )
    cost, model = Decimal(chance.randint(80, 300)) / 10_000, settings.DESCANT_BRAIN_MODEL
    ModelCall.objects.create(
        run=run, purpose="brain", model=model, cost_usd=cost, ms=int(seconds * 900), at=at
    )
    if found:
        rows = {name: getattr(found, name) for name in ("source", "query", "columns", "rows", "truncated")}
        StoredResult.objects.create(run=run, number=1, queried_at=at, saved_at=at, **rows, **own)
    if habit.complaints and chance.random() < 0.7:
        Rating.objects.create(
            run=run, member=member, score="down", comment=chance.choice(habit.complaints), at=at
        )
    elif found and not habit.complaints and chance.random() < 0.3:
        Rating.objects.create(run=run, member=member, score="up", at=at)
