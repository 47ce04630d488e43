"""Calls, outcomes and durations for each tool."""

import logging
from collections import defaultdict
from typing import Any

from django.db import Error
from django.db.models import F

from datasources.integrations.models import ToolUsage
from workspace.tenants.models import Tenant

logger = logging.getLogger(__name__)

OUTCOMES = ("ok", "failed", "not_sent", "outcome_unknown")


def record(tenant: Tenant, tool: str, outcome: str, seconds: float) -> None:
    key = {"tenant": tenant, "tool": tool, "outcome": outcome}
    try:
        ToolUsage.objects.bulk_create([ToolUsage(**key)], ignore_conflicts=True)
        ToolUsage.objects.filter(**key).update(calls=F("calls") + 1, seconds=F("seconds") + seconds)
    except Error as error:  # The caller must still learn what became of its call.
        logger.warning("A call of %s was not counted: %s", tool, error)


def usage_of(tenant: Tenant) -> list[dict[str, Any]]:
    by_tool = defaultdict(list)
    for row in tenant.tool_usage.filter(calls__gt=0).order_by("tool"):
        by_tool[row.tool].append(row)
    return [_summary(tool, rows) for tool, rows in by_tool.items()]


def _summary(tool: str, rows: list[ToolUsage]) -> dict[str, Any]:
    counts = dict.fromkeys(OUTCOMES, 0) | {row.outcome: row.calls for row in rows}
    calls = sum(counts.values())
    return {
        "tool": tool,
        "calls": calls,
        **counts,
        "success_rate": round(counts["ok"] / calls, 3),
        "mean_ms": round(1000 * sum(row.seconds for row in rows) / calls, 1),
    }
