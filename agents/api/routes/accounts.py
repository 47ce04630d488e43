import re
from datetime import date

from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.base import MemberView
from agents.runs.spending import accounting
from agents.runs.spending.budgets import limits_of
from workspace.common.errors import Problem
from workspace.tenants.actions import audit_log


class Audit(MemberView):
    def get(self, request: Request) -> Response:
        self.require_admin("read the audit log")
        limit, before = self.number("limit", 100, most=500), self.number("before", 0)
        return Response({"results": audit_log(self.member.tenant, limit, before)})


class Usage(MemberView):
    def get(self, request: Request) -> Response:
        tenant = self.member.tenant
        if not re.fullmatch(r"(2[0-9]{3}-(0[1-9]|1[0-2]))?", asked := request.query_params.get("month", "")):
            raise Problem("`month` looks like 2026-03.")
        month = date.fromisoformat(f"{asked}-01") if asked else accounting.this_month(tenant)
        spend = accounting.spend_of(tenant, month)
        usage = {"month": f"{month:%Y-%m}", "member": accounting.total(spend.filter(member=self.member))}
        if not self.member.is_admin:
            return Response(usage)
        return Response(
            usage
            | {
                "tenant": accounting.total(spend),
                "members": accounting.totals_by(spend, "member__email"),
                "models": accounting.totals_by(spend, "model"),
                "tools": accounting.tool_figures(tenant, month),
                "budget": {
                    name: None if usd is None else float(usd) for name, usd in limits_of(tenant).items()
                },
            }
        )
