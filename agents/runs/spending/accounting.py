"""What model calls have cost, and how tools have fared: by call, run, member and tenant."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Avg, Count, Max, Q, QuerySet, Sum
from django.utils import timezone

from agents.harness.model import Usage
from agents.models import ModelCall, Run, Spend, ToolUse
from workspace.common.text import shorten
from workspace.db.compiled import compiled
from workspace.db.statements import execute
from workspace.tenants.models import Member, Tenant

_TOKENS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
_SUMMED = (*_TOKENS, "calls", "unpriced_calls", "cost_usd")
_ADD_CALL = f"""
    INSERT INTO {ModelCall._meta.db_table} (run_id, purpose, model, ms, cost_usd, {", ".join(_TOKENS)})
    VALUES ({", ".join(["%s"] * (5 + len(_TOKENS)))})
"""
# Sibling clones all add to one row of spend, and would wait in turn for the disk. The next write of the step
# flushes this one too, so a call's cost is on disk no later than its reply.
_ADD = f"""
    SET LOCAL synchronous_commit = off;
    {_ADD_CALL};
    INSERT INTO {Spend._meta.db_table} AS spend (member_id, month, model, {", ".join(_SUMMED)})
    VALUES ({", ".join(["%s"] * (3 + len(_SUMMED)))}) ON CONFLICT (member_id, month, model)
    DO UPDATE SET {", ".join(f"{name} = spend.{name} + excluded.{name}" for name in _SUMMED)}
"""
_ADD_TOOL_USE = f"INSERT INTO {ToolUse._meta.db_table} (tenant_id, tool, failed, ms) VALUES (%s, %s, %s, %s)"


def this_month(tenant: Tenant) -> date:
    return timezone.now().astimezone(ZoneInfo(tenant.timezone)).date().replace(day=1)


def record_call(run: Run, purpose: str, model: str, usage: Usage, ms: int) -> None:
    tokens, cost = [getattr(usage, name) for name in _TOKENS], usage.cost_usd
    call = [run.pk, purpose, model, ms, cost, *tokens]
    if run.member.is_stand_in:  # A trial is the operator's, and no part of the tenant's usage.
        execute(_ADD_CALL, call)
        return
    whose = [run.member_id, this_month(run.member.tenant), model]
    calls, unpriced_calls = 1, int(cost is None)
    execute(_ADD, [*call, *whose, *tokens, calls, unpriced_calls, cost or 0])


def record_tool_use(run: Run, tool: str, failed: bool, ms: int) -> None:
    if not run.member.is_stand_in:
        execute(_ADD_TOOL_USE, [run.tenant_id, shorten(tool, 255), failed, ms])


def usage_of(run: Run) -> dict[str, Any]:
    calls = _calls_of(run.pk)
    costs = [call["cost_usd"] for call in calls]
    return {
        "calls": len(calls),
        **{name: sum(call[name] for call in calls) for name in _TOKENS},
        # One call at an unknown price makes the total unknown; it must never pass for free.
        "cost_usd": None if None in costs else float(sum(costs)),
        "by_call": [
            call | {"cost_usd": None if cost is None else float(cost)}
            for call, cost in zip(calls, costs, strict=True)
        ],
    }


def months_so_far(member: Member) -> dict[str, Any]:
    """Only an admin is told what the whole tenant has spent."""
    month, nothing = this_month(member.tenant), defaultdict[str, Any](int)
    return {
        "member_month": _shown(_sums_for.first(member.pk, month, whose="member") or nothing),
        "tenant_month": _shown(_sums_for.first(member.tenant_id, month, whose="member__tenant") or nothing)
        if member.is_admin
        else None,
    }


@compiled
def _calls_of(run_id: UUID) -> QuerySet[ModelCall, Any]:
    calls = ModelCall.objects.filter(run=run_id).order_by("id")
    return calls.values("purpose", "model", *_TOKENS, "cost_usd", "ms")


@compiled
def _sums_for(id: int, month: date, *, whose: str) -> QuerySet[Spend, Any]:
    return Spend.objects.filter(month=month, **{whose: id}).values("month").annotate(**_sums())


def spend_of(tenant: Tenant, month: date) -> QuerySet[Spend]:
    return Spend.objects.filter(member__tenant=tenant, month=month)


def total(spend: QuerySet[Spend]) -> dict[str, Any]:
    return _shown(spend.aggregate(**_sums()))


def totals_by(spend: QuerySet[Spend], field: str) -> dict[str, dict[str, Any]]:
    return {row[field]: _shown(row) for row in spend.values(field).annotate(**_sums()).order_by(field)}


def tool_figures(tenant: Tenant, month: date) -> dict[str, dict[str, Any]]:
    start = datetime.combine(month, time(), ZoneInfo(tenant.timezone))
    uses = tenant.tool_uses.filter(at__gte=start, at__lt=(start + timedelta(days=32)).replace(day=1))
    figures = uses.values_list("tool").annotate(Count("pk"), failures=Count("pk", filter=Q(failed=True)))
    return {
        tool: {"calls": calls, "failures": failures, "success_rate": round(1 - failures / calls, 4),
               "mean_ms": round(mean), "max_ms": longest}
        for tool, calls, failures, mean, longest in figures.annotate(Avg("ms"), Max("ms")).order_by("tool")
    }  # fmt: skip


def _sums() -> dict[str, Sum]:
    return {f"all_{name}": Sum(name, default=0) for name in _SUMMED}


def _shown(sums: dict[str, Any]) -> dict[str, Any]:
    counts = {name: int(sums[f"all_{name}"]) for name in ("calls", *_TOKENS)}
    return counts | {"cost_usd": None if sums["all_unpriced_calls"] else float(sums["all_cost_usd"])}
