"""The rule for reusing rows: only within an era, which any pause or action of the tenant's ends."""

from django.db.models import F

from workspace.tenants.models import Tenant


def end_era(tenant_id: int) -> None:
    Tenant.objects.filter(pk=tenant_id).update(era=F("era") + 1)
