"""Questions that the operator keeps for `descant eval`. Each goes when its conversation does."""

from contextlib import suppress
from typing import Any

from agents.evals.exam.saving import item_from
from agents.evals.exam.schema import MAX_ITEMS, MAX_TURNS, Item
from agents.insights.mending.kinds import as_yaml, validated
from agents.insights.models import ExamItem, Observation, Replay
from agents.insights.troubles import data_cited
from agents.runs.briefing.history import remembered_runs
from datasources.stores.models import Source
from workspace.common.errors import Conflict, Problem


def draft(observation: Observation) -> tuple[dict[str, Any], str]:
    """With a note for the operator."""
    if kept := ExamItem.objects.filter(pk=observation.pk).first():
        return kept.item, "It is in the exam already."
    run = observation.run
    earlier = list(remembered_runs(run).values_list("question", flat=True)[: MAX_TURNS - 1])
    item: dict[str, Any] = {
        "id": f"saved-{run.pk.hex[:8]}",
        "kind": "saved",
        "tenant": observation.tenant.slug,
    }
    item["ask"] = [*reversed(earlier), run.question] if earlier else run.question
    if queries := _queries_when_mended(observation):
        return item | {"gold": queries}, "Its gold is the query from the latest trial of a mend. Check it."
    note = "The gold is the model's own query, and any date in it stays fixed."
    if observation.went_badly:
        note = "This answer went badly, so correct the gold to the query that it should have run."
    with suppress(Problem):
        if "gold" in (saved := item_from(run.pk)) or not observation.went_badly:
            return saved | item, note
    source = Source.objects.filter(accesses__tenant=observation.tenant_id).order_by("name").first()
    cited = [{"source": each["source"], "query": each["query"]} for each in data_cited(run.answer)]
    blank = {"source": source.name if source else "", "query": ""}
    return item | {
        "gold": cited or [blank]
    }, f"{note} If it should be refused, put `expect: decline` in its place."


def keep(observation: Observation, written: Any) -> None:
    item = validated(Item, written)
    if item.tenant != observation.tenant.slug:
        raise Problem(f"The question is `{observation.tenant}`'s, so that must be its `tenant`.")
    if any(not each.query or not (each.source or item.source) for each in item.gold):
        raise Problem("Give each gold query its `source` and its `query`.")
    others = list(ExamItem.objects.exclude(pk=observation.pk).values_list("item", flat=True))
    if len(others) >= MAX_ITEMS:
        raise Conflict(f"An exam has at most {MAX_ITEMS:,} items.")
    if any(str(other["id"]) == item.id for other in others):
        raise Conflict(f"Another item is called `{item.id}`.")
    ExamItem.objects.update_or_create(observation=observation, defaults={"item": written})


def remove(observation: Observation) -> None:
    ExamItem.objects.filter(pk=observation.pk).delete()


def as_file() -> str:
    items = ExamItem.objects.order_by("saved_at").values_list("item", flat=True)
    return as_yaml({"name": "insights", "items": list(items)})


def _queries_when_mended(observation: Observation) -> list[dict[str, Any]]:
    replays = Replay.objects.filter(observation=observation, with_mend=True, outcome__isnull=False)
    last = replays.order_by("-pk").first()
    return list(last.outcome["queries"]) if last and not last.outcome["troubles"] else []
