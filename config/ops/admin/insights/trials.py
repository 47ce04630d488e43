"""A trial: each question's answer before and after the mend."""

from collections import Counter
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.safestring import mark_safe
from markdown_it import MarkdownIt

from agents.insights.mending.actions import put_in_use
from agents.insights.mending.kinds import kind_of
from agents.insights.models import Trial
from agents.insights.subjects import comment_on
from agents.insights.trying import trials
from agents.insights.trying.outcomes import Outcome, Verdict, verdict
from config.ops.admin.base import with_code
from config.ops.admin.insights.base import shown
from workspace.common.errors import Problem
from workspace.common.text import text_or_json

# An answer may repeat what a row says, so nothing in it can be a link or load a picture.
_MARKDOWN = MarkdownIt("js-default").disable(
    ["image", "link", "autolink", "reference", "heading", "lheading"]
)


@dataclass(frozen=True)
class _Side:
    name: str
    outcome: Outcome | None

    def answer(self) -> str:
        return mark_safe(_MARKDOWN.render(self.outcome.answer)) if self.outcome else ""

    def queries(self) -> list[str]:
        return [text_or_json(each["query"]) for each in self.outcome.queries] if self.outcome else []


def trial(request: HttpRequest, trial_id: UUID) -> HttpResponse:
    found = get_object_or_404(Trial.objects.select_related("mend__tenant"), pk=trial_id)
    if "stop" in request.POST:
        trials.stop(found, f"{request.user.get_username()} stopped it.")
        return redirect("insights:trial", trial_id)
    is_of_older_text = found.change not in (None, found.mend.change)
    if "save" in request.POST and not is_of_older_text:
        try:
            put_in_use(found.mend)
            messages.success(request, f"The {found.mend} was saved, and real turns now use it.")
        except Problem as problem:
            messages.error(request, with_code(str(problem)))
        return redirect("insights:mend", found.mend_id)
    return shown(
        request,
        "trial",
        f"Trial of the {found.mend}",
        section="mends",
        trial=tally(found),
        is_in_use=kind_of(found.mend).is_in_use,
        is_of_older_text=is_of_older_text,
    )


def tally(trial: Trial | None) -> dict[str, Any] | None:
    if not trial:
        return None
    rows: dict[UUID, dict[str, Any]] = {}
    related = ("observation__run__rating", "observation__member", "observation__tenant")
    for replay in trial.replays.select_related(*related).order_by("pk"):
        row = rows.setdefault(
            replay.observation_id, {"it": replay.observation, "before": None, "after": None}
        )
        row["after" if replay.with_mend else "before"] = replay.outcome and Outcome(**replay.outcome)
    for row in rows.values():
        row["comment"] = comment_on(row["it"])
        row["sides"] = [_Side("Before", row["before"]), _Side("After", row["after"])]
        if trial.finished_at or (row["before"] and row["after"]):
            row["verdict"], row["reason"] = verdict(row["before"], row["after"], row["comment"])
    counts = Counter(row["verdict"] for row in rows.values() if "verdict" in row)
    verdicts = [(each, counts[each]) for each in Verdict if counts[each]]
    return {"it": trial, "rows": list(rows.values()), "verdicts": verdicts, "done": counts.total()}
