"""Holds a run and its tenant to their budgets: each call first reserves the most that it can cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.utils import timezone

from agents.harness.events import EventType
from agents.harness.model import Request, Usage
from agents.llm import thinking
from agents.llm.client import gateway
from agents.llm.prices import Price
from agents.models import ModelCall, Reservation, Run
from agents.runs.durability.leases import Lease
from agents.runs.spending.accounting import spend_of, this_month
from workspace.common.errors import Problem
from workspace.db.statements import brief_transaction, lock
from workspace.runtime.stop import Stop, Stopped
from workspace.tenants.models import Tenant

WARN_AT = Decimal("0.8")
#: Fewer than most text takes, so that the input is overestimated.
BYTES_PER_TOKEN = 3
#: With room for no more output than this, a call is not worth making.
LEAST_OUTPUT = 512
WAIT_SECONDS = 0.1
#: What a stand-in's calls count against, in place of the tenant's month.
TRIAL = "trial"


@dataclass(frozen=True)
class _Budget:
    #: As in "the budget of $5 for this month".
    period: str
    usd: Decimal
    spent: Decimal
    reserved: Decimal

    def __str__(self) -> str:
        return f"the budget of ${self.usd.normalize():f} for this {self.period}"


def limits_of(tenant: Tenant) -> dict[str, Decimal | None]:
    def limit(own: Decimal | None, usual: float) -> Decimal | None:
        return own if own is not None else Decimal(str(usual)) or None

    return {
        "run_usd": limit(tenant.run_usd, settings.DESCANT_RUN_BUDGET_USD),
        "month_usd": limit(tenant.month_usd, settings.DESCANT_MONTH_BUDGET_USD),
    }


@contextmanager
def affordable(run: Run, request: Request, stop: Stop, lease: Lease | None = None) -> Iterator[Request]:
    """Yields the request, with less room for output if need be. Record its cost inside the block.

    With a lease, the run's listeners are warned of a budget that is nearly spent.
    """
    if not run.member.is_stand_in and all(limit is None for limit in limits_of(run.member.tenant).values()):
        yield request
        return
    # Calls in progress will cost less than they reserved, so it is worth waiting for them.
    while not (granted := _reserve(run, request, stop, lease)):
        stop.sleep(WAIT_SECONDS)
    reservation, max_tokens = granted
    try:
        yield replace(request, max_tokens=max_tokens)
    finally:
        reservation.delete()
    for budget in _budgets(run):
        if budget.spent >= WARN_AT * budget.usd:
            _warn(lease, budget)


def _reserve(run: Run, request: Request, stop: Stop, lease: Lease | None) -> tuple[Reservation, int] | None:
    models = [name for name in (request.model, settings.DESCANT_FALLBACK_MODEL) if name]
    prices = [_price_of(name) for name in models]
    tokens = request.size // BYTES_PER_TOKEN
    as_input = (Usage(input_tokens=tokens), Usage(cache_write_tokens=tokens))
    per_token = max(
        price.of(replace(as_input[0], output_tokens=1)) - price.of(as_input[0]) for price in prices
    )
    # The fallback is never asked to think.
    asked = [request, *(replace(request, model=name, thinking=False) for name in models[1:])]
    for_input = max(price.of(usage) for price in prices for usage in as_input)
    for_input += per_token * max(map(thinking.room_for, asked))
    payer = _payer_of(run)
    with brief_transaction():
        lock("budget", payer and payer.pk)
        if not (budgets := _budgets(run)):
            budgets = [_Budget("run", Decimal("Infinity"), Decimal(0), Decimal(0))]
        tightest = min(budgets, key=lambda budget: budget.usd - budget.spent)
        room = tightest.usd - tightest.spent - for_input
        if room >= per_token * min(LEAST_OUTPUT, request.max_tokens):
            max_tokens = (
                int(min(Decimal(request.max_tokens), room / per_token)) if per_token else request.max_tokens
            )
            usd = for_input + max_tokens * per_token
            if any(budget.spent + budget.reserved + usd > budget.usd for budget in budgets):
                return None
            expires_at = timezone.now() + timedelta(seconds=stop.remaining + 5)
            Reservation.objects.filter(tenant=payer, expires_at__lt=timezone.now()).delete()
            held = Reservation.objects.create(tenant=payer, run_id=run.id, usd=usd, expires_at=expires_at)
            return held, max_tokens
    _warn(lease, tightest)
    raise Stopped(f"{tightest} was reached")


def _payer_of(run: Run) -> Tenant | None:
    return None if run.member.is_stand_in else run.member.tenant


def _price_of(model: str) -> Price:
    if not (price := gateway().price_of(model)):
        message = f"A budget is set, but the price of {model} is unknown. The operator must set DESCANT_MODEL_PRICES."
        raise Problem(message, code="price_unknown")
    return price


def _budgets(run: Run) -> list[_Budget]:
    """Reservations are read first: a call that ends meanwhile then counts twice, instead of not at all."""
    tenant, budgets = run.member.tenant, []
    limits = limits_of(tenant)
    live = Reservation.objects.filter(tenant=_payer_of(run), expires_at__gte=timezone.now())
    run_usd = None if run.kind == Run.Kind.DESCRIPTION else limits["run_usd"]
    wider: tuple[str, Decimal | None, QuerySet[Reservation], QuerySet[Any]]
    if run.member.is_stand_in:
        stand_in = run.member.stand_in
        replays = Run.objects.filter(member__stand_in__trial_id=stand_in.trial_id).values("pk")
        of_trial = ModelCall.objects.filter(run__in=replays)
        wider = (TRIAL, stand_in.limit_usd, live.filter(run_id__in=replays), of_trial)
    else:
        wider = ("month", limits["month_usd"], live, spend_of(tenant, this_month(tenant)))
    for period, usd, reservations, calls in (
        ("turn", run_usd, live.filter(run_id=run.id), run.calls.all()),
        wider,
    ):
        if usd is not None:
            reserved = reservations.aggregate(all=Sum("usd", default=0))["all"]
            budgets.append(
                _Budget(period, usd, calls.aggregate(all=Sum("cost_usd", default=0))["all"], reserved)
            )
    return budgets


def _warn(lease: Lease | None, budget: _Budget) -> None:
    if not lease:
        return
    warning = {"code": f"{budget.period}_budget", "message": f"Little is left of {budget}."}
    with lease.changing() as change:
        if warning not in lease.run.events.filter(type=EventType.WARNING).values_list("data", flat=True):
            change.emit(lease.run, EventType.WARNING, warning)
