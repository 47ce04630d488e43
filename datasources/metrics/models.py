from django.db import models

from workspace.db.fields import OrderedJSONField


class Metric(models.Model):
    """It is the operator's, and holds for every tenant that has its sources."""

    name = models.CharField(max_length=64, unique=True)
    #: A `definitions.Definition`, as its author wrote it.
    definition = OrderedJSONField()
    #: A `definitions.Plan`: what its names turned out to mean in the source.
    plan = OrderedJSONField()
    #: Of both.
    digest = models.CharField(max_length=32)
    #: By descant.yaml, and not in the admin.
    declared = models.BooleanField(default=False)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name
