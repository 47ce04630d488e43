from datetime import date, datetime
from typing import Any, NotRequired
from uuid import UUID

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from agents.api.base import MemberView
from agents.api.declaring import PagingById, Parameters, route
from agents.api.plain import objects
from agents.api.plain.shapes import Plain, Prose, list_of
from agents.runs.spending import accounting
from agents.runs.spending.budgets import limits_of
from workspace.tenants.actions import audit_log
from workspace.tenants.members import no_wider


class AuditDetail(TypedDict, total=False):
    """What an entry may add that plain detail is shown too."""

    rows: Plain[Any]
    truncated: Plain[Any]
    ms: Plain[Any]
    member: Plain[Any]
    role: Plain[Any]
    detail: Plain[Any]
    name: Plain[Any]
    bytes: Plain[Any]
    days: Plain[Any]
    version: Plain[Any]
    channel: Plain[Any]
    host: Plain[Any]
    approval_id: Plain[Any]
    risk: Plain[Any]
    status: Plain[Any]
    reason: Plain[Any]
    prompt: Plain[Any]
    summary: Prose[str]


@with_config(ConfigDict(extra="allow"))
class AuditEntry(AuditDetail):
    id: Plain[int]
    at: Plain[datetime]
    actor: Plain[str]
    action: Plain[str]
    target: Plain[str]
    run_id: Plain[UUID | None]
    outcome: Plain[str]


class Audit(MemberView):
    @route("Read the audit log", list_of(AuditEntry), plain=True, admins_may="read the audit log")
    def get(self, query: PagingById) -> Any:
        return {"results": audit_log(self.member, query.limit, query.before)}


class Month(Parameters):
    month: str | None = Field(None, pattern=r"^2[0-9]{3}-(0[1-9]|1[0-2])$", description="Such as 2026-03.")


class MonthsUsage(TypedDict):
    month: Plain[str]
    member: NotRequired[objects.Usage]
    tenant: NotRequired[objects.Usage]
    members: NotRequired[dict[str, objects.Usage]]
    models: NotRequired[dict[str, objects.Usage]]
    tools: NotRequired[Plain[dict[str, dict[str, float]]]]
    budget: NotRequired[dict[str, float | None]]


class Usage(MemberView):
    @route("See a month's cost, with full detail", MonthsUsage, plain=True)
    def get(self, query: Month) -> Any:
        tenant = self.member.tenant
        month = date.fromisoformat(f"{query.month}-01") if query.month else accounting.this_month(tenant)
        spend = accounting.spend_of(tenant, month)
        usage = {"month": f"{month:%Y-%m}", "member": accounting.total(spend.filter(member=self.member))}
        if not self.member.is_admin:
            return usage
        return usage | {
            "tenant": accounting.total(spend),
            "members": accounting.totals_by(spend.filter(no_wider(self.member, "member")), "member__email"),
            "models": accounting.totals_by(spend, "model"),
            **({} if self.member.group_id else {"tools": accounting.tool_figures(tenant, month)}),
            "budget": {name: None if usd is None else float(usd) for name, usd in limits_of(tenant).items()},
        }
