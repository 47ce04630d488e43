"""Keeps an observation for each finished run. It only looks at what turns and ratings have stored."""

from collections.abc import Collection
from datetime import UTC, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from agents.insights.models import Meaning, Observation, WrittenQuery
from agents.insights.shapes import shape_of
from agents.insights.troubles import refusals_in, troubles_of
from agents.models import Forgotten, ModelCall, Rating, Run, StoredResult
from datasources.stores.models import Source

#: What a person asked. Exams and trials are left out.
ASKED = (Run.Kind.CHAT, Run.Kind.SCHEDULED)
_RENEWED = [field.name for field in Observation._meta.fields if not field.primary_key]


def observable() -> QuerySet[Run]:
    is_forgotten = Exists(Forgotten.objects.filter(run=OuterRef("pk")))
    return Run.objects.filter(~is_forgotten, kind__in=ASKED, finished_at__isnull=False)


def unobserved(limit: int, among: Q) -> dict[UUID, Any]:
    """When each ended, the latest first."""
    runs = observable().filter(~Exists(Observation.objects.filter(run=OuterRef("pk"))))
    return dict(runs.filter(among).order_by("-finished_at").values_list("pk", "finished_at")[:limit])


def rated_anew(limit: int) -> list[UUID]:
    """Those whose rating has been given, changed or withdrawn since they were observed."""
    rated = Observation.objects.filter(rated_at__isnull=False)
    is_known = Exists(rated.filter(run=OuterRef("run"), rated_at=OuterRef("at")))
    given = Rating.objects.filter(~is_known, run__observation__isnull=False)
    withdrawn = rated.filter(~Exists(Rating.objects.filter(run=OuterRef("run"))))
    return [id for rows in (given, withdrawn) for id in rows.values_list("pk", flat=True)[:limit]]


def drop_forgotten() -> None:
    Observation.objects.filter(run__in=Forgotten.objects.values("run")).delete()


def observe(run_ids: Collection[UUID]) -> None:
    """Raises IntegrityError if one of the runs is deleted meanwhile."""
    if not run_ids:
        return
    needed = "tenant member status answer created_at finished_at paused_at".split()
    runs = observable().filter(pk__in=run_ids).only(*needed)
    ratings = {each.pk: each for each in Rating.objects.filter(run__in=run_ids).only("score", "at")}
    refusals, costs = refusals_in(run_ids), _costs_of(run_ids)
    made = {
        run.pk: _observation(run, ratings.get(run.pk), costs.get(run.pk, 0.0), run.pk in refusals)
        for run in runs
    }
    queries = _written_queries(made)
    with transaction.atomic():
        Observation.objects.bulk_create(
            made.values(), update_conflicts=True, unique_fields=["run"], update_fields=_RENEWED
        )
        Meaning.objects.filter(observation__in=run_ids).delete()
        WrittenQuery.objects.bulk_create(queries, ignore_conflicts=True)


def _observation(run: Run, rating: Rating | None, cost: float | None, had_refusal: bool) -> Observation:
    assert run.finished_at
    troubles, day = troubles_of(run, had_refusal=had_refusal), run.created_at.astimezone(UTC).date()
    up, down = (bool(rating and rating.score == score) for score in (Rating.Score.UP, Rating.Score.DOWN))
    is_timed = not run.paused_at and run.status != Run.Status.CANCELLED
    return Observation(
        run_id=run.pk,
        tenant_id=run.tenant_id,
        member_id=run.member_id,
        at=run.created_at,
        week=day - timedelta(days=day.weekday()),
        seconds=(run.finished_at - run.created_at).total_seconds() if is_timed else None,
        cost_usd=cost,
        rated_at=rating.at if rating else None,
        rated_up=up,
        rated_down=down,
        # An asker may be content with a refusal, but can't know that a figure is wrong.
        went_badly=down or troubles.unverified or (any(troubles) and not up),
        **troubles._asdict(),
    )


def _costs_of(run_ids: Collection[UUID]) -> dict[UUID, float | None]:
    calls = ModelCall.objects.filter(run__in=run_ids).values_list("run")
    sums = calls.annotate(usd=Sum("cost_usd"), unpriced=Count("pk", filter=Q(cost_usd=None)))
    return {run_id: None if unpriced else float(usd) for run_id, usd, unpriced in sums}


def _written_queries(observations: dict[UUID, Observation]) -> list[WrittenQuery]:
    kinds = dict(Source.objects.values_list("name", "kind"))
    results = StoredResult.objects.filter(run__in=list(observations), source__in=list(kinds))
    found = []
    for pk, run_id, source, query, provenance in results.values_list(
        "pk", "run", "source", "query", "provenance"
    ):
        # Results from before there were metrics name no basis.
        if provenance.get("basis", "query") == "query" and (shape := shape_of(source, kinds[source], query)):
            whose = {name: getattr(observations[run_id], name) for name in ("tenant_id", "member_id", "week")}
            found.append(WrittenQuery(observation_id=run_id, result_id=pk, shape=shape, **whose))
    return found
