"""The rule for reusing rows: only within an era, which any pause or action of the tenant's ends."""

from django.db.models import F

from workspace.db.compiled import compiled
from workspace.tenants.models import Tenant

_era = compiled(lambda tenant_id: Tenant.objects.filter(pk=tenant_id).values_list("era"))


def era_of(tenant_id: int) -> int:
    """Read afresh, since another worker may just have ended it."""
    return next((era for (era,) in _era(tenant_id)), 0)


def end_era(tenant_id: int) -> None:
    Tenant.objects.filter(pk=tenant_id).update(era=F("era") + 1)
