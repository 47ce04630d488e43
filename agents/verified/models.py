from django.db import models
from django.db.models.functions import Now

from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Tenant
from workspace.tenants.rights import FOR_EVERYONE, stamp_field


class VerifiedQuery(models.Model):
    #: Null for every tenant that has its sources.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="verified_queries")
    name = models.CharField(max_length=64)
    #: An `entries.Entry`, and its digest.
    definition = OrderedJSONField()
    digest = models.CharField(max_length=32)
    #: By descant.yaml, and not by a tenant's admin.
    declared = models.BooleanField(default=False)
    #: Of the run that it was promoted from, whose rows its text may quote.
    rights = stamp_field(FOR_EVERYONE)
    updated_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name_plural = "verified queries"
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "name"], nulls_distinct=False, name="one_verified_query_per_name"
            )
        ]

    def __str__(self) -> str:
        return self.name
