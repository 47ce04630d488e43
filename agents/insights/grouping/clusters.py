"""Adds questions to clusters. Small clusters nearby are taken apart and linked again, so order hardly matters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import Count, Exists, OuterRef
from django.utils import timezone

from agents.insights.grouping.features import Setback, Vectors, embedded, vectors_of
from agents.insights.grouping.linking import THRESHOLD, linked
from agents.insights.models import Cluster, Meaning, Observation
from agents.insights.topics import topic_words
from agents.insights.troubles import WORDING, refusals_in
from agents.runs.briefing.history import remembered_runs
from workspace.db.statements import execute, lock
from workspace.knowledge.embedding import EmbeddingError

#: A new question is compared with this many clusters, those that changed last.
MOST_CLUSTERS = 2000
#: A cluster up to this size is taken apart, if it is this near and there is room among the points.
SMALL, NEAR, MOST_POINTS = 60, THRESHOLD - 0.1, 800
#: A centre is made again from at most this many of its questions.
CENTRE_SAMPLE = 500
_MOVE = f"""
    UPDATE {Observation._meta.db_table} SET cluster_id = moved.cluster, closeness = moved.closeness
    FROM unnest(%s::uuid[], %s::bigint[], %s::float8[]) AS moved (run, cluster, closeness)
    WHERE run_id = moved.run AND went_badly
"""


@dataclass(frozen=True)
class _Point:
    """One question, or without `run_id` a whole cluster."""

    vector: Vectors
    weight: int = 1
    cluster_id: int | None = None
    run_id: UUID | None = None


def group_some(limit: int) -> int:
    """The latest first. Returns how many. Raises IntegrityError if one of them is deleted meanwhile."""
    ungrouped = Observation.objects.filter(went_badly=True, cluster=None)
    if not (
        waiting := list(ungrouped.select_related("run__rating").defer("run__answer").order_by("-at")[:limit])
    ):
        return 0
    refusals = refusals_in([each.pk for each in waiting if each.refused])
    vectors, by_words_alone = vectors_of([_setback(each, refusals.get(each.pk, "")) for each in waiting])
    with transaction.atomic():
        lock("clusters")
        still = set(ungrouped.filter(pk__in=[each.pk for each in waiting]).values_list("pk", flat=True))
        new = {each.pk: vector for each, vector in zip(waiting, vectors, strict=True) if each.pk in still}
        Meaning.objects.filter(pk__in=list(new)).delete()
        Meaning.objects.bulk_create(
            Meaning(observation_id=pk, vector=_packed(vector), by_words_alone=by_words_alone)
            for pk, vector in new.items()
        )
        if new:
            _relink([*(_Point(vector, run_id=pk) for pk, vector in new.items()), *_near(vectors)])
    return len(waiting)


@transaction.atomic
def tidy() -> None:
    """Takes out of the centres what has been deleted, forgotten or rated anew."""
    lock("clusters")
    Cluster.objects.filter(~Exists(Observation.objects.filter(cluster=OuterRef("pk")))).delete()
    grouped = Observation.objects.exclude(cluster=None)
    sizes = dict(grouped.values_list("cluster").annotate(size=Count("*")))
    for pk, size in Cluster.objects.values_list("pk", "size"):
        if size != sizes.get(pk, size):
            kept = Meaning.objects.filter(observation__cluster=pk).values_list("vector", flat=True)
            if sample := list(kept[:CENTRE_SAMPLE]):
                Cluster.objects.filter(pk=pk).update(
                    size=sizes[pk], centre=_packed(_unpacked(sample).mean(axis=0))
                )


def regroup_those_without_meaning() -> None:
    if (guessed := Meaning.objects.filter(by_words_alone=True)).exists():
        try:
            embedded(["ready"])
        except EmbeddingError:
            return
        Observation.objects.filter(pk__in=guessed.values("pk")).update(cluster=None)
        guessed.delete()


def _setback(observation: Observation, refusal: str) -> Setback:
    run = observation.run
    question, comment = run.question, run.rating.comment if hasattr(run, "rating") else ""
    if not topic_words(question) or question.lower().startswith(("and ", "what about ", "how about ")):
        question = f"{remembered_runs(run).values_list('question', flat=True).first() or ''} {question}"
    troubles = [name for name in WORDING if getattr(observation, name)]
    return Setback(question, troubles, " ".join([comment, refusal, run.error["code"] if run.error else ""]))


def _near(vectors: Vectors) -> list[_Point]:
    if not (clusters := list(Cluster.objects.order_by("-changed_at")[:MOST_CLUSTERS])):
        return []
    centres = _unpacked(each.centre for each in clusters)
    nearness = (centres @ vectors.T).max(axis=1)
    points, apart, room = [], [], MOST_POINTS - len(vectors)
    for at in np.argsort(-nearness)[:MOST_POINTS]:
        if nearness[at] < NEAR:
            break
        if (cluster := clusters[at]).size <= min(SMALL, room):
            apart.append(cluster.pk)
            room -= cluster.size
        else:
            points.append(_Point(centres[at], cluster.size, cluster.pk))
    members = Meaning.objects.filter(observation__cluster__in=apart)
    for pk, cluster_id, vector in members.values_list("pk", "observation__cluster", "vector"):
        points.append(_Point(_unpacked([vector])[0], 1, cluster_id, pk))
    return points


def _relink(points: Sequence[_Point]) -> None:
    """A cluster's id goes to the set that has most of it, so that links to its page keep working."""
    positions = linked(np.array([each.vector for each in points]), [each.weight for each in points])
    sets = sorted(([points[at] for at in each] for each in positions), key=lambda each: -_size(each))
    before: Counter[int | None] = Counter(each.cluster_id for each in points)
    free, moves = {pk for pk in before if pk}, []
    for joined in sets:
        shares = Counter[int]()
        for point in joined:
            if point.cluster_id and point.cluster_id in free:
                shares[point.cluster_id] += point.weight
        pk = max(shares, key=shares.__getitem__, default=None)
        free -= {pk}
        if pk and before[pk] == len(joined) and all(each.cluster_id == pk for each in joined):
            continue
        centre = np.average([each.vector for each in joined], 0, [each.weight for each in joined])
        cluster = Cluster(pk=pk, centre=_packed(centre), size=_size(joined), changed_at=timezone.now())
        cluster.save()
        moves += [(each.run_id, cluster.pk, float(each.vector @ centre)) for each in joined if each.run_id]
        if whole := [each.cluster_id for each in joined if not each.run_id and each.cluster_id != pk]:
            Observation.objects.filter(cluster__in=whole).update(cluster=cluster, closeness=0)
    if moves:
        execute(_MOVE, [list(column) for column in zip(*moves, strict=True)])
    Cluster.objects.filter(pk__in=free).delete()


def _size(points: Iterable[_Point]) -> int:
    return sum(each.weight for each in points)


def _packed(vector: Vectors) -> bytes:
    return vector.astype(np.float16).tobytes()


def _unpacked(stored: Iterable[bytes | memoryview]) -> Vectors:
    return np.array([np.frombuffer(each, np.float16) for each in stored], np.float32)
