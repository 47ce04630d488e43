"""From the brain's `delegate` to its clones, and from their reports back to the brain."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from agents.harness.events import EventType
from agents.harness.outcomes import Task
from agents.harness.tools import ToolReply
from agents.models import Run, Step
from agents.runs.durability import queue
from agents.runs.durability.changes import Change
from agents.runs.durability.leases import Lease
from workspace.db.compiled import compiled
from workspace.db.statements import insert, update


def start_clones(change: Change, run: Run, tasks: Sequence[Task]) -> None:
    # Half for scheduled work, which nobody is waiting for.
    places = max(1, settings.DESCANT_CLONES_AT_ONCE // (2 if run.is_scheduled else 1))
    brain = Step(run=run, kind=Step.Kind.BRAIN, status=Step.Status.WAITING, sent_at=change.now)
    insert(brain)
    clones = [
        Step(
            run=run,
            kind=Step.Kind.CLONE,
            status=Step.Status.READY if position < places else Step.Status.WAITING,
            reports_to=brain,
            task=vars(task),
            sent_at=change.now,
        )
        for position, task in enumerate(tasks)
    ]
    insert(*clones)
    shown = [
        {"clone": clone.pk, "source": clone.task["source"], "goal": clone.task["goal"]} for clone in clones
    ]
    change.emit(run, EventType.DELEGATE, {"tasks": shown})
    queue.enqueue_chord(change, clones[:places], brain)


def finish_clone(change: Change, lease: Lease, report: dict[str, Any]) -> Step | None:
    """Returns the step that this makes ready: a clone that waited for a place, or at last the brain."""
    lease.finish(change, report=report)
    status = "failed" if report["error"] else "done"
    change.emit(
        lease.run, EventType.CLONE, {"clone": lease.step.pk, "status": status, "error": report["error"]}
    )
    if siblings := _unfinished_clones_of(lease.step.reports_to_id):
        waiting = [pk for pk, status in siblings if status == Step.Status.WAITING]
        following = Step(pk=waiting[0], run=lease.run, kind=Step.Kind.CLONE) if waiting else None
    else:
        following = Step(pk=lease.step.reports_to_id, run=lease.run, kind=Step.Kind.BRAIN)
    if following:
        update(following, status=Step.Status.READY, sent_at=change.now)
    return following


@compiled
def _unfinished_clones_of(brain_id: int) -> QuerySet[Step, Any]:
    clones = Step.objects.filter(reports_to=brain_id, status__in=Step.UNFINISHED)
    return clones.order_by("id").values_list("pk", "status")


def reports_for(brain: Step) -> dict[str, ToolReply]:
    """The replies to the brain's `delegate` calls, by call id."""
    by_call: dict[str, list[Step]] = {}
    for clone in _clones_of(brain.pk):
        by_call.setdefault(clone.task["call_id"], []).append(clone)
    return {
        call_id: ToolReply("\n\n".join(_report(number, clone) for number, clone in enumerate(clones, 1)))
        for call_id, clones in by_call.items()
    }


@compiled
def _clones_of(brain_id: int) -> QuerySet[Step]:
    return Step.objects.filter(reports_to=brain_id).order_by("id")


def _report(number: int, clone: Step) -> str:
    report = clone.report
    words = f"FAILED: {report['error']}" if report["error"] else report["text"]
    return "\n".join(
        [f'<report task="{number}" source="{clone.task["source"]}">', words, *report["previews"], "</report>"]
    )
