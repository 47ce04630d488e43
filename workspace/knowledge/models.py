from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models.functions import Coalesce, Now

from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Member, Tenant
from workspace.tenants.rights import FOR_EVERYONE, stamp_field


class Page(models.Model):
    """One layer of a page. A reader sees the layers at a path that are open to them, joined in this order."""

    class Layer(models.IntegerChoices):
        CATALOG = 1
        #: Fields, values and joins found in one tenant's rows.
        SAMPLE = 2
        #: What a model made of one tenant's rows.
        DESCRIPTION = 3
        #: Written by a person. Rebuilds never touch it.
        WRITTEN = 4
        #: One turn of a member's conversation. It is not part of the wiki.
        RECALL = 5

    #: Null where every tenant may read it.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="pages")
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="recalled")
    path = models.TextField()
    layer = models.PositiveSmallIntegerField(choices=Layer)
    text = models.TextField()
    source = models.CharField(max_length=64, blank=True)
    table = models.TextField(blank=True)
    #: For a table's page: the view of the source that it was made under. Only readers who hold it see the page.
    stamp = models.CharField(max_length=32, blank=True, db_index=True)
    #: For a page that was made for a group: its stamp, so that it can stand beside the tenant's. Else empty.
    variant = models.CharField(max_length=32, blank=True, db_default="")
    #: A digest of what it was made from, to tell whether it must be made again.
    basis = models.CharField(max_length=32, blank=True)
    #: The paths of the tables that it joins to.
    neighbours = OrderedJSONField(default=list)
    #: What is still to be looked up in rows: for a catalog page by every tenant, for a sample by its own.
    plan = models.JSONField(db_default={})
    checked_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name = "wiki page"
        constraints = [
            models.UniqueConstraint(
                "path", "layer", Coalesce("tenant", 0), "variant", name="one_page_per_variant"
            ),
        ]

    def __str__(self) -> str:
        return self.path


class Chunk(models.Model):
    """A passage: what search finds, and what a prompt is given."""

    page = models.ForeignKey(Page, models.CASCADE, related_name="chunks")
    position = models.PositiveIntegerField()
    #: Empty for the chunk that stands for a table's name alone.
    text = models.TextField()
    #: The same in plain words, for the embedding model.
    gist = models.TextField()
    words = SearchVectorField()
    embedded_with = models.CharField(max_length=255, blank=True, db_index=True)

    class Meta:
        indexes = [GinIndex(fields=["words"], name="chunks_by_word")]


class Embedding(models.Model):
    """Apart from its chunk, so that a scan reads nothing else."""

    # PostgreSQL deletes it with its chunk. Django's own cascade would miss one that a worker saves meanwhile.
    chunk = models.OneToOneField(Chunk, models.DO_NOTHING, primary_key=True)
    page = models.ForeignKey(Page, models.DO_NOTHING, related_name="+")
    model = models.CharField(max_length=255)
    #: The column has pgvector's type wherever the server has that extension.
    vector = models.TextField()
    #: Of a table's name alone, which single words are compared with.
    is_name = models.BooleanField(db_default=False)


class StoredSkill(models.Model):
    #: Null for every tenant.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="skills")
    name = models.CharField(max_length=64)
    #: The whole SKILL.md.
    text = models.TextField()
    digest = models.CharField(max_length=32)
    rights = stamp_field(FOR_EVERYONE)

    class Meta:
        verbose_name = "skill"
        constraints = [models.UniqueConstraint("name", Coalesce("tenant", 0), name="one_skill_per_name")]

    def __str__(self) -> str:
        return self.name
