"""What code can tell went wrong with a run, without its asker's rating."""

from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import TextField
from django.db.models.functions import Cast

from agents.evals.exam.prose import Prose
from agents.harness.events import EventType
from agents.models import Event, Run
from agents.tools.wiki import WIKI

#: By an observation's field.
WORDING = {
    "rated_down": "rated bad",
    "unverified": "unverified figures",
    "refused": "refused",
    "failed": "failed or partial",
}
_MODEL_DECLINED = "This answer is partial: the model declined"
#: `declines` reads no further.
_OPENING_CHARS = 600


class Troubles(NamedTuple):
    unverified: bool
    refused: bool
    failed: bool

    @property
    def names(self) -> list[str]:
        return [name for name, is_so in self._asdict().items() if is_so]


def troubles_of(run: Run, *, had_refusal: bool) -> Troubles:
    """A refused query that the model then mended hurt nobody, so it is no trouble."""
    if not (answer := run.answer):
        return Troubles(False, False, run.status == Run.Status.FAILED)
    unverified = any(not figure["verified"] for figure in answer.get("figures", ()))
    if answer["answer"].startswith(_MODEL_DECLINED):
        return Troubles(unverified, True, False)
    is_partial, has_data = bool(answer.get("partial")), bool(data_cited(answer))
    if is_partial or answer.get("options") is not None or (has_data and not had_refusal):
        return Troubles(unverified, False, is_partial)
    declines = Prose(answer["answer"][:_OPENING_CHARS]).declines
    return Troubles(unverified, declines or (had_refusal and not has_data), False)


def data_cited(answer: dict[str, Any] | None) -> list[dict[str, Any]]:
    return [each for each in (answer or {}).get("citations", ()) if each["source"] != WIKI]


def refusals_in(run_ids: Collection[UUID]) -> dict[UUID, str]:
    """For each run in which the guard refused a query, the last reason."""
    results = Event.objects.filter(run__in=run_ids, type=EventType.TOOL_RESULT)
    refused = results.alias(text=Cast("data", TextField())).filter(text__contains='"error":"Refused: ')
    return {run_id: data["error"] for run_id, data in refused.order_by("seq").values_list("run", "data")}
