import uuid

from django.db import models

from workspace.common.text import digest
from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Tenant


class Source(models.Model):
    name = models.CharField(max_length=64, unique=True)
    kind = models.CharField(max_length=32)
    description = models.TextField(blank=True)
    sealed_url = models.TextField()
    policy = OrderedJSONField()
    #: New whenever the kind, URL or policy changes, so that everything cached under the old one is dropped.
    version = models.UUIDField(default=uuid.uuid4)
    #: New only when tenants may see less than before, so that what was learnt under the old one is withdrawn.
    epoch = models.UUIDField(default=uuid.uuid4)
    #: By table: the columns that it had when the policy was last applied. No other is shown.
    columns = OrderedJSONField(default=dict)
    #: Null until the policy has been proved against the data. Then `withheld` lists the tables that may not be
    #: queried, `unknown_zones` the visible timestamps whose zone the policy doesn't give, and `ties` how each
    #: table hangs together with the others.
    proof = OrderedJSONField(null=True)
    #: By descant.yaml, so `apply --prune` may remove it.
    declared = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class Access(models.Model):
    """A tenant may query a source, and sees the rows that carry this key."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="accesses")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="accesses")
    #: Null where the tenant owns the source.
    key = OrderedJSONField(null=True)
    #: By descant.yaml, so `apply --prune` may withdraw it.
    declared = models.BooleanField(default=False)

    class Meta:
        verbose_name = "tenant's key"
        verbose_name_plural = "tenants' keys"
        constraints = [models.UniqueConstraint(fields=["tenant", "source"], name="one_key_per_source")]

    def __str__(self) -> str:
        return f"{self.tenant} in {self.source}"

    @property
    def stamp(self) -> str:
        """Names these rows as this tenant may see them."""
        return digest(self.source.epoch, self.tenant_id, self.key)


class Circuit(models.Model):
    """A table that has been failing. One that works has no row."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="circuits")
    #: Empty for the source as a whole.
    table = models.CharField(max_length=255, blank=True)
    failures = models.PositiveIntegerField(default=0)
    cause = models.TextField(blank=True)
    #: Set once the circuit is open: when the next probe may go.
    retry_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "table"], name="one_circuit_per_table")]
