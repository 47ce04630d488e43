"""What each member's model calls cost, by month."""

from typing import Any

from django.contrib import admin
from django.db.models import F, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse

from agents.models import Spend
from workspace.tenants.admin_pages import BY_TENANT, MembersRowsAdmin
from workspace.tenants.members import no_wider
from workspace.tenants.models import Member

MONTHS_PLOTTED = 12
_SUMS = {
    "all_calls": Sum("calls"),
    "sent": Sum(F("input_tokens") + F("cache_write_tokens")),
    "cached": Sum("cache_read_tokens"),
    "written": Sum("output_tokens"),
    "usd": Sum("cost_usd"),
    "unpriced": Sum("unpriced_calls"),
}


@admin.register(Spend)
class SpendAdmin(MembersRowsAdmin):
    list_display = fields = (
        "in_month",
        "cost",
        "tenant",
        "member",
        "model",
        "calls",
        "sent",
        "cached",
        "written",
    )
    list_filter = (("month", admin.AllValuesFieldListFilter), "model", BY_TENANT)
    ordering = ("-month", "-cost_usd")

    @staticmethod
    def within_rights(member: Member) -> Q:
        return no_wider(member, "member")

    @admin.display(description="Month", ordering="month")
    def in_month(self, spend: Spend) -> str:
        return f"{spend.month:%b %Y}"

    @admin.display(ordering="cost_usd")
    def cost(self, spend: Spend) -> str:
        return "unknown" if spend.unpriced_calls else f"${spend.cost_usd:,.4f}"

    @admin.display(description="Input")
    def sent(self, spend: Spend) -> str:
        return f"{spend.input_tokens + spend.cache_write_tokens:,}"

    @admin.display(ordering="cache_read_tokens")
    def cached(self, spend: Spend) -> str:
        return f"{spend.cache_read_tokens:,}"

    @admin.display(description="Output", ordering="output_tokens")
    def written(self, spend: Spend) -> str:
        return f"{spend.output_tokens:,}"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        if listing := getattr(response, "context_data", {}).get("cl"):
            response.context_data |= _totals(listing.queryset)  # type: ignore[attr-defined]
        return response


def _totals(rows: QuerySet[Any]) -> dict[str, Any]:
    """Of all that the filters let through, not only of this page."""
    months = list(rows.values("month").annotate(**_SUMS).order_by("-month")[:MONTHS_PLOTTED])
    dearest = max((month["usd"] for month in months), default=0) or 1
    return {
        "months": [month | {"percent": round(100 * month["usd"] / dearest)} for month in months],
        "total": rows.aggregate(**_SUMS),
    }
