"""What model calls have cost."""

from dataclasses import asdict
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from agents.harness.model import Reply
from agents.models import ModelCall, Run

_TOKENS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


def record_call(run: Run, purpose: str, reply: Reply) -> None:
    ModelCall.objects.create(run=run, purpose=purpose, model=reply.model, **asdict(reply.usage))


def usage_of(run: Run) -> dict[str, Any]:
    return total(run.calls.all())


def total(calls: QuerySet[ModelCall]) -> dict[str, Any]:
    sums = calls.aggregate(
        calls=Count("id"),
        unpriced=Count("id", filter=Q(cost_usd=None)),
        cost=Sum("cost_usd", default=0),
        **{f"all_{name}": Sum(name, default=0) for name in _TOKENS},
    )
    tokens = {name: sums[f"all_{name}"] for name in _TOKENS}
    # One call at an unknown price makes the total unknown; it must never pass for free.
    return {"calls": sums["calls"], **tokens, "cost_usd": None if sums["unpriced"] else float(sums["cost"])}
