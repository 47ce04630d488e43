import uuid

from django.db import models
from django.db.models.functions import Now

from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Member, Tenant
from workspace.tenants.rights import stamp_field

TITLE_CHARS = 200


class Board(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member = models.ForeignKey(Member, models.CASCADE, related_name="boards")
    title = models.CharField(max_length=TITLE_CHARS)
    #: With every member of the tenant.
    shared = models.BooleanField(default=False)
    #: Its period and filters: a `slices.Slice`.
    slice = OrderedJSONField(default=dict)
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.title


class Tile(models.Model):
    """It holds no rows, only the way to get them."""

    class Size(models.TextChoices):
        SMALL = "small"
        MEDIUM = "medium"
        LARGE = "large"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    board = models.ForeignKey(Board, models.CASCADE, related_name="tiles")
    title = models.CharField(max_length=TITLE_CHARS)
    position = models.PositiveSmallIntegerField()
    size = models.CharField(max_length=8, choices=Size)
    #: A `recipes.Recipe`, and a `displays.Display`.
    recipe = OrderedJSONField()
    display = OrderedJSONField()
    #: Its author's, when it was pinned. What the recipe spells out may be their data.
    rights = stamp_field()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ("position",)

    def __str__(self) -> str:
        return self.title

    def is_covered_by(self, viewer: Member) -> bool:
        rights = viewer.rights
        return (rights.covers if viewer.pk == self.board.member_id else rights.covers_now)(self.rights)


class Reading(models.Model):
    """What one recipe gave in one scope. Every viewer with that scope shares it, and it can be lost."""

    class Status(models.TextChoices):
        WANTED = "wanted"
        RUNNING = "running"
        OK = "ok"
        FORBIDDEN = "forbidden"
        FAILED = "failed"

    UNFINISHED = (Status.WANTED, Status.RUNNING)

    #: A digest of the scope, the day and the recipe.
    key = models.CharField(max_length=32, unique=True)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    #: The viewer who wanted it last. The queries run, and are audited, as theirs.
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    recipe = OrderedJSONField()
    status = models.CharField(max_length=16, choices=Status)
    #: When it took its status.
    at = models.DateTimeField()
    #: The tenant's, when it was wanted. See `workspace.tenants.eras`.
    era = models.PositiveBigIntegerField()
    #: An `outcomes.Outcome`, once it has finished.
    outcome = OrderedJSONField(null=True)
