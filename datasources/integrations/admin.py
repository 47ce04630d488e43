from django.contrib import admin

from datasources.integrations.models import ToolUsage
from workspace.tenants.admin_pages import ALL, OWN_TENANT, ScopedAdmin


@admin.register(ToolUsage)
class ToolUsageAdmin(ScopedAdmin):
    list_display = fields = ("tool", "tenant", "outcome", "calls", "mean_ms")
    for_plain = ALL
    list_filter = ("outcome", OWN_TENANT)
    ordering = ("tenant", "tool", "outcome")

    def mean_ms(self, usage: ToolUsage) -> int:
        return round(1000 * usage.seconds / max(1, usage.calls))
