"""Says what an answer lacks. Code writes this, because a model may leave it out or have no time left."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from agents.harness import markdown
from agents.harness.results import Result, Results, unpadded
from agents.models import Run, Step
from agents.runs.answer import checking, files
from agents.runs.results import as_result, usable_by
from agents.tools.wiki import WIKI
from approvals.models import Approval
from workspace.db.compiled import compiled

SHOWN_RESULTS = 8
SHOWN_ROWS = 10
SHOWN_COLUMNS = 8


def partial_answer(run: Run, reason: str, stored: Results) -> dict[str, Any]:
    """The data of a `finalize` event. The reason's numbers are ours, so only the tables are checked."""
    own = usable_by(run).filter(run=run).exclude(source=WIKI)
    results = [as_result(row) for row in own.order_by("number")[:SHOWN_RESULTS]]
    found = "\n\n".join(["What I had found:", *map(_table, results)])
    nothing = "I had no results yet, so the whole answer is missing."
    answer = checking.as_event(checking.checked(run, found if results else nothing, stored))
    opening = f"This answer is partial: {reason} before I could finish."
    return answer | {"answer": f"{opening}\n\n{answer['answer']}", "options": None}


def missing_parts(run: Run) -> str:
    """The goals of clones that failed, unless their source was read with success afterwards."""
    clones = _clones_in(run.pk)
    lines = []
    for clone in clones:
        source, goal = clone.task["source"], clone.task["goal"]
        if not (failure := clone.report["error"] if clone.report else "it had not finished"):
            continue
        # The brain hears of a failure only once the last clone of that fan-out has ended.
        ends = [
            other.seen_at for other in clones if other.reports_to_id == clone.reports_to_id and other.seen_at
        ]
        if not (ends and run.results.filter(source=source, saved_at__gt=max(ends)).exists()):
            lines.append(
                f"- {markdown.text(goal, 200)} ({markdown.text(source, 64)}): {markdown.text(failure, 400)}"
            )
    return "\n\n**Missing from this answer:**\n\n" + "\n".join(lines) if lines else ""


def told_of_actions(run: Run, *, everything: bool) -> list[str]:
    """A sentence for each action that was tried: all of them, or those that didn't plainly succeed."""
    return [
        f"“{markdown.text(each.title, 100)}” {ending_of(each)}"
        for each in _tried_in(run.pk)
        if everything or each.outcome != Approval.Outcome.DONE or each.caveat
    ]


def ending_of(approval: Approval) -> str:
    """The end of a sentence that starts with the action."""
    reply = markdown.text(approval.reply, 300)
    caveat = markdown.text(approval.caveat, 300)
    return {
        Approval.Outcome.DONE: f"went ahead, but not in full. {caveat}" if caveat else "was done.",
        Approval.Outcome.FAILED: f"failed: {reply}",
        Approval.Outcome.UNKNOWN: f"may or may not have happened (outcome unknown), and was not tried again. {reply}",
        Approval.Outcome.STARTED: "was already under way, so its outcome is unknown here. Its approval will show it.",
    }[Approval.Outcome(approval.outcome)]


def in_our_own_words(run: Run, text: str) -> dict[str, Any]:
    """The data of a `finalize` event, for an answer that code wrote and that has no figures."""
    nothing: dict[str, Any] = {"citations": [], "figures": [], "options": None, "verified_query": None}
    return files.with_files(run, {"answer": text, "partial": False, "engine": run.engine, **nothing})


@compiled
def _clones_in(run_id: UUID) -> QuerySet[Step]:
    return Step.objects.filter(run=run_id, kind=Step.Kind.CLONE).order_by("id")


@compiled
def _tried_in(run_id: UUID) -> QuerySet[Approval]:
    return Approval.objects.filter(run_id=run_id).exclude(outcome="").order_by("started_at")


def _table(result: Result) -> str:
    if not result.rows:
        return f"No rows from {markdown.text(result.source, 64)} [{result.id}]."
    which = "The first rows from" if result.truncated or len(result.rows) > SHOWN_ROWS else "From"
    return f"{which} {markdown.text(result.source, 64)} [{result.id}]:\n\n" + markdown.table(
        result.columns[:SHOWN_COLUMNS],
        [list(map(unpadded, row[:SHOWN_COLUMNS])) for row in result.rows[:SHOWN_ROWS]],
    )
