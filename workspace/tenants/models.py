import uuid
from typing import Any

from django.db import models
from django.db.models.functions import Now

from workspace.common.text import digest
from workspace.db.fields import OrderedJSONField
from workspace.tenants.rights import Attributes, Rights, stamp_field


class Tenant(models.Model):
    class Origin(models.TextChoices):
        FILE = "file"
        #: The host API or the admin.
        ELSEWHERE = "elsewhere"
        #: Stored before origins were recorded. It counts as made elsewhere until a file names it.
        UNKNOWN = "unknown"

    slug = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    timezone = models.CharField(max_length=64, default="UTC")
    #: `brain` or `fixed`. Empty leaves it to the settings.
    engine = models.CharField(max_length=8, blank=True)
    #: Budgets. Null leaves them to the settings.
    run_usd = models.DecimalField(
        "budget for a turn, in dollars", max_digits=12, decimal_places=4, null=True, blank=True
    )
    month_usd = models.DecimalField(
        "budget for a month, in dollars", max_digits=12, decimal_places=4, null=True, blank=True
    )
    #: It is meant to have another tenant's key in a source, and so to see the same rows.
    shares_keys = models.BooleanField(default=False)
    #: `apply --prune` deletes only a tenant that came from a file.
    origin = models.CharField(
        max_length=16, choices=Origin, default=Origin.ELSEWHERE, db_default=Origin.UNKNOWN
    )
    #: The optional fields that descant.yaml last gave it, as text. They are all that `apply` may take back.
    declared_values = OrderedJSONField(default=dict)
    #: See eras.py.
    era = models.PositiveBigIntegerField(db_default=0)
    #: See rights.py.
    policy_era = models.PositiveBigIntegerField(default=0, db_default=0, editable=False)

    def __str__(self) -> str:
        return self.slug


class Group(models.Model):
    """Rights within a tenant, such as a technician's. The operator declares it once, for all tenants."""

    name = models.CharField(max_length=64, unique=True)
    #: See `datasources.stores.groups.Definition`.
    definition = OrderedJSONField()
    #: New whenever its members may see less than before.
    epoch = models.UUIDField(default=uuid.uuid4)
    #: A new member who names no group gets this one.
    is_default = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"], condition=models.Q(is_default=True), name="one_default_group"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def rights_with(self, attributes: Attributes) -> str:
        """See `Rights.own`."""
        return digest(self.epoch, attributes)


class Member(models.Model):
    class Role(models.TextChoices):
        ADMIN = "admin"
        MEMBER = "member"

    #: Stands in for an address when the operator acts from the command line.
    OPERATOR = "operator"
    #: How the name of a `StandIn` starts. It is no address, so no list of people and no mail has it.
    STAND_IN = "trial-"
    #: Django REST framework asks this of whoever makes a request.
    is_authenticated = True
    #: The superuser who is acting as this member in the admin. It is never saved.
    login = ""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="members")
    email = models.CharField(max_length=254)
    role = models.CharField(max_length=16, choices=Role, default=Role.MEMBER)
    #: Without one, they see all that their tenant sees. Change it, and the attributes, with `members.save`.
    group = models.ForeignKey(Group, models.PROTECT, null=True, blank=True, related_name="members")
    attributes = OrderedJSONField(default=dict, db_default=models.Value("{}"), blank=True)
    #: See `Rights.outgrown`.
    outgrown = OrderedJSONField(default=list, db_default=models.Value("[]"), editable=False)
    #: A removed member keeps a row, so that their conversations and audit entries stay whole.
    active = models.BooleanField(default=True)
    #: The operator has named them in descant.yaml.
    declared = models.BooleanField(default=False)
    #: Which of `group` and `attributes` descant.yaml last gave them. `apply` takes back no other.
    declared_keys = OrderedJSONField(default=list, db_default=models.Value("[]"), editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "email"], name="one_member_per_address")]

    def __str__(self) -> str:
        return self.email

    @property
    def is_admin(self) -> bool:
        return self.role == self.Role.ADMIN

    @property
    def actor(self) -> str:
        """For the audit log."""
        return self.login or self.email

    @property
    def is_operator(self) -> bool:
        return self.email == self.OPERATOR

    @property
    def is_stand_in(self) -> bool:
        """Known from the name, so that a real turn needs no query to tell."""
        return self.email.startswith(self.STAND_IN) and "@" not in self.email

    def trying(self, kind: str) -> Any:
        """The mend of this kind that only this member is shown, if there is one."""
        return self.stand_in.mend.get(kind) if self.is_stand_in else None

    @property
    def rights(self) -> Rights:
        """As they were when this row, its tenant and its group were read."""
        own = self.group.rights_with(self.attributes) if self.group else ""
        return Rights(self.tenant.policy_era, own, tuple(self.outgrown))


class StandIn(models.Model):
    """A member that lasts for one trial of a mend, and asks with a person's rights. It can't act, and isn't billed."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="stand_in")
    asker = models.CharField(max_length=254)
    trial_id = models.UUIDField(db_index=True)
    #: For all of the trial's stand-ins together.
    limit_usd = models.DecimalField(max_digits=12, decimal_places=4)
    #: By kind: see `agents.insights.mending.kinds`. Empty for one who asks without the mend.
    mend = OrderedJSONField(default=dict)

    @property
    def stamp(self) -> str:
        """Of the pages that only it may read."""
        return f"{Member.STAND_IN}{self.member_id}"


class Detail(models.TextChoices):
    """How much a credential is shown of the way in which answers are worked out."""

    #: No query's text, thinking, token counts or cost.
    PLAIN = "plain"
    FULL = "full"


class ApiToken(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="tokens")
    #: The token's first characters: enough to tell it from others, too few to use.
    label = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    detail = models.CharField(max_length=8, choices=Detail, db_default=Detail.FULL)
    created_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.label


class AuditEntry(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, db_index=False, related_name="audit")
    #: The member's address, as text, so that it outlives any change to the member.
    actor = models.CharField(max_length=254)
    action = models.CharField(max_length=32)
    #: What was acted on: a source's name for a query.
    target = models.CharField(max_length=255)
    run_id = models.UUIDField(null=True)
    outcome = models.CharField(max_length=32, default="ok")
    detail = OrderedJSONField(default=dict)
    #: Of the member whom it concerns.
    rights = stamp_field()
    at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name = "audit entry"
        verbose_name_plural = "audit log"
        indexes = [models.Index(fields=["tenant", "-id"], name="audit_by_tenant")]

    def __str__(self) -> str:
        return f"{self.action} {self.target}"
