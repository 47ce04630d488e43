from django.db import models
from django.db.models.functions import Now

from agents.models.run import Run
from workspace.tenants.models import Member, Tenant


class Tokens(models.Model):
    input_tokens = models.BigIntegerField(default=0)
    cache_read_tokens = models.BigIntegerField(default=0)
    cache_write_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)

    class Meta:
        abstract = True


class ModelCall(Tokens):
    #: Unconstrained, because a call can end after its conversation was deleted, and is billed all the same.
    run = models.ForeignKey(Run, models.CASCADE, db_constraint=False, related_name="calls")
    purpose = models.CharField(max_length=16)
    model = models.CharField(max_length=255)
    #: Null when the model's price is unknown.
    cost_usd = models.DecimalField(max_digits=16, decimal_places=10, null=True)
    ms = models.PositiveIntegerField()
    at = models.DateTimeField(db_default=Now())


class Spend(Tokens):
    """A member's calls of one model in one month. It outlives their conversations."""

    member = models.ForeignKey(Member, models.CASCADE, db_index=False, related_name="spend")
    #: Its first day, in the tenant's time zone.
    month = models.DateField()
    model = models.CharField(max_length=255)
    calls = models.PositiveIntegerField(default=0)
    unpriced_calls = models.PositiveIntegerField(default=0)
    cost_usd = models.DecimalField(max_digits=20, decimal_places=10, default=0)

    class Meta:
        verbose_name = "usage"
        verbose_name_plural = "usage"
        constraints = [
            models.UniqueConstraint(fields=["member", "month", "model"], name="one_spend_per_month")
        ]

    def __str__(self) -> str:
        return f"{self.month:%Y-%m} {self.model}"


class Reservation(models.Model):
    """The most that a call in progress can cost, held against the budgets."""

    #: Null for a trial's call, which is held against the trial's own limit.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="+")
    run_id = models.UUIDField()
    usd = models.DecimalField(max_digits=16, decimal_places=10)
    #: The step's deadline. A crash leaves the row behind, and after this it holds nothing.
    expires_at = models.DateTimeField()


class ToolUse(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, db_index=False, related_name="tool_uses")
    tool = models.CharField(max_length=255)
    failed = models.BooleanField()
    ms = models.PositiveIntegerField()
    at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["tenant", "at"], name="tool_uses_by_time")]
