"""What a mend is for: one run, a group of questions, or a query that the model keeps writing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from agents.insights.models import Mend, Observation, WrittenQuery
from agents.models import StoredResult
from agents.tools.wiki import WIKI

#: Drafts and checks read this many of the latest runs, and this many of their results.
READ_RUNS = READ_RESULTS = 100


@dataclass(frozen=True)
class Subject:
    #: The run that drafts start from.
    about: Observation
    reach: str
    shape: int | None = None

    @classmethod
    def of(cls, mend: Mend) -> "Subject | None":
        return cls(mend.about, mend.reach, mend.shape) if mend.about else None

    @property
    def affected(self) -> QuerySet[Observation]:
        """The latest first."""
        found = Observation.objects.select_related("run__rating", "member", "tenant").order_by("-at")
        if self.reach == Mend.Reach.GROUP and self.about.cluster_id:
            return found.filter(cluster=self.about.cluster_id)
        if self.reach == Mend.Reach.QUERY and self.shape:
            return found.filter(pk__in=WrittenQuery.objects.filter(shape=self.shape).values("observation"))
        return found.filter(pk=self.about.pk)

    @cached_property
    def latest(self) -> list[Observation]:
        """With the one that it is about, first."""
        return [self.about, *self.affected.exclude(pk=self.about.pk)[: READ_RUNS - 1]]

    @cached_property
    def results(self) -> Sequence[Mapping[str, Any]]:
        """Without their rows. Those of the run that it is about come first, and of those the last made."""
        order = {each.pk: at for at, each in enumerate(self.latest)}
        stored = StoredResult.objects.filter(run__in=list(order)).exclude(source=WIKI)
        found = stored.values("pk", "run", "run__tenant", "source", "query", "columns", "provenance")
        return sorted(found, key=lambda each: (order[each["run"]], -each["pk"]))[:READ_RESULTS]


def comment_on(observation: Observation) -> str:
    run = observation.run
    return run.rating.comment if hasattr(run, "rating") else ""
