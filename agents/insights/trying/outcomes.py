"""What is kept of a replay once its conversation has gone, and what changed between two."""

import json
import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from agents.harness.events import EventType
from agents.harness.gate import SWITCHED_OFF
from agents.harness.results import unpadded
from agents.insights.troubles import WORDING, data_cited, refusals_in, troubles_of
from agents.models import Run
from agents.runs.spending.accounting import usage_of
from agents.runs.spending.budgets import TRIAL
from workspace.common.text import digest, shorten

ANSWER_CHARS = 4000


class Verdict(StrEnum):
    FIXED = "Fixed"
    CHANGED = "Changed"
    SAME = "No change"
    STILL_BAD = "Still goes badly"
    WORSE = "Worse"
    NOT_TRIED = "Not tried"


@dataclass(frozen=True)
class Outcome:
    answer: str
    #: Keys of `troubles.WORDING`.
    troubles: list[str] = field(default_factory=list)
    figures: list[str] = field(default_factory=list)
    #: A digest of the rows that it cites.
    rows: str = ""
    queries: list[dict[str, Any]] = field(default_factory=list)
    #: The metrics and the verified query that it used.
    used: list[str] = field(default_factory=list)
    #: The tools that it was not allowed to use.
    switched_off: list[str] = field(default_factory=list)
    cost_usd: float | None = 0
    seconds: float = 0
    reached_limit: bool = False

    @property
    def troubles_in_words(self) -> list[str]:
        return [WORDING[name] for name in self.troubles]


def outcome_of(run: Run) -> Outcome:
    assert run.finished_at
    answer, cited = run.answer or {}, data_cited(run.answer)
    text = answer.get("answer") or (run.error or {}).get("message") or "It was cancelled."
    used = [f"the metric {each['name']}" for result in cited for each in result.get("metrics", ())]
    used += [f"the verified query {name}"] if (name := answer.get("verified_query")) else []
    rows = sorted(json.dumps(list(map(unpadded, row)), default=str) for each in cited for row in each["rows"])
    return Outcome(
        answer=shorten(text, ANSWER_CHARS),
        troubles=troubles_of(run, had_refusal=bool(refusals_in([run.pk]))).names if answer else ["failed"],
        figures=[each["text"] for each in answer.get("figures", ()) if each["verified"]],
        rows=digest(rows) if cited else "",
        queries=[
            {"source": each["source"], "query": each["query"]}
            for each in cited
            if each.get("basis") in ("query", "verified")
        ],
        used=list(dict.fromkeys(used)),
        switched_off=_switched_off(run),
        cost_usd=usage_of(run)["cost_usd"],
        seconds=(run.finished_at - run.created_at).total_seconds(),
        reached_limit=bool(answer.get("partial")) and f"for this {TRIAL} was reached" in text,
    )


def verdict(before: Outcome | None, after: Outcome | None, comment: str) -> tuple[Verdict, str]:
    """With its reason. Code can't know that an answer is the one that its asker wanted, unless they gave the figure."""
    if not before or not after or before.reached_limit or after.reached_limit:
        return Verdict.NOT_TRIED, "The trial ended before both answers were in."
    if after.troubles:
        now = ", ".join(after.troubles_in_words)
        return (Verdict.STILL_BAD if before.troubles else Verdict.WORSE), f"With the mend: {now}."
    if before.troubles and after.rows:
        return (
            Verdict.FIXED,
            f"Before: {', '.join(before.troubles_in_words)}. Now it answers, and every figure is verified.",
        )
    if before.rows and not after.rows:
        return Verdict.CHANGED, "It no longer cites any data."
    if wanted := _numbers([comment]) & (_numbers(after.figures) - _numbers(before.figures)):
        return Verdict.FIXED, f"It now gives {min(wanted)}, which the asker's comment names."
    if (before.rows, before.figures) != (after.rows, after.figures):
        return (
            Verdict.CHANGED,
            "It gives other figures, all verified. Check that they are what the asker meant.",
        )
    if before.answer != after.answer:
        return Verdict.CHANGED, "The wording differs, and the figures are the same."
    return Verdict.SAME, "It gives the same answer."


def _numbers(texts: list[str]) -> set[str]:
    return {each.replace(",", "") for text in texts for each in re.findall(r"\d[\d,]*(?:\.\d+)?", text)}


def _switched_off(run: Run) -> list[str]:
    events = run.events.filter(type__in=[EventType.TOOL_CALL, EventType.TOOL_RESULT])
    data = list(events.order_by("seq").values_list("data", flat=True))
    stopped = {each["id"] for each in data if each.get("error") == SWITCHED_OFF.text}
    calls = [each for each in data if each["id"] in stopped and "arguments" in each]
    return list(
        dict.fromkeys(shorten(str(each["arguments"].get("tool", each["tool"])), 80) for each in calls)
    )
