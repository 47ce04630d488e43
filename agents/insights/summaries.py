"""The figures behind the pages. Each is a scan of observations, whose rows are small."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Aggregate, Case, Count, F, FloatField, Max, Q, QuerySet, Sum, Value, When

from agents.insights.models import Observation, WrittenQuery
from agents.insights.troubles import WORDING
from agents.models import StoredResult

#: A query is a candidate for a metric once this many runs have written it.
LEAST_RUNS = 3
#: Stands for all the tenants that are not named.
OTHERS = 0


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


@dataclass(frozen=True)
class Selection:
    tenant_id: int | None = None
    since: date | None = None

    @property
    def condition(self) -> Q:
        wanted = {"tenant_id": self.tenant_id, "week__gte": self.since}
        return Q(**{name: value for name, value in wanted.items() if value})

    @property
    def observations(self) -> QuerySet[Any]:
        return Observation.objects.filter(self.condition)


def by_tenant(selection: Selection) -> list[dict[str, Any]]:
    """Those with most questions first."""
    return list(
        selection.observations.values("tenant_id").annotate(**_figures()).order_by("-questions", "tenant_id")
    )


def by_week(observations: QuerySet[Any], tenant_ids: Sequence[int]) -> list[dict[str, Any]]:
    """Each week has a row for each of these tenants, and one for the others. `series` says which."""
    series = Case(When(tenant__in=tenant_ids, then=F("tenant_id") + 0), default=Value(OTHERS))
    rows = observations.annotate(series=series).values("week", "series")
    return list(rows.annotate(**_figures()).order_by("week", "series"))


def groups(selection: Selection) -> QuerySet[Any]:
    """Those that hurt most people first."""
    grouped = selection.observations.exclude(cluster=None).values("cluster")
    return grouped.annotate(**harm()).order_by("-people", "-questions", "-last", "cluster")


def harm() -> dict[str, Any]:
    return {
        "people": Count("member", distinct=True),
        "questions": Count("*"),
        "last": Max("at"),
        **_counts(*WORDING),
    }


def most_typical(selection: Selection, cluster_ids: Sequence[int]) -> dict[int, Observation]:
    members = selection.observations.filter(cluster__in=cluster_ids)
    best = members.order_by("cluster", "-closeness", "-at").distinct("cluster").values("pk")
    found = Observation.objects.filter(pk__in=best).select_related("run", "tenant")
    return {each.cluster_id: each for each in found if each.cluster_id}


def repeated_queries(selection: Selection, limit: int) -> list[dict[str, Any]]:
    """Those that most people needed first, each with its latest result."""
    written = WrittenQuery.objects.filter(selection.condition).values("shape")
    ranked = written.annotate(
        people=Count("member_id", distinct=True), times=Count("*"), result=Max("result_id")
    ).filter(times__gte=LEAST_RUNS)
    rows = list(ranked.order_by("-people", "-times", "shape")[:limit])
    results = StoredResult.objects.filter(pk__in=[row["result"] for row in rows])
    latest = {each["pk"]: each for each in results.values("pk", "run", "source", "query", "run__question")}
    return [{**row, **latest[row["result"]]} for row in rows if row["result"] in latest]


def _figures() -> dict[str, Any]:
    return {
        "questions": Count("*"),
        "cost": Sum("cost_usd", default=0.0),
        "unpriced": Count("pk", filter=Q(cost_usd=None)),
        "time": Median("seconds"),
        **_counts("rated_up", "went_badly", *WORDING),
    }


def _counts(*fields: str) -> dict[str, Any]:
    return {f"{name}_count": Count("pk", filter=Q(**{name: True})) for name in fields}
