"""From the brain's `delegate` to its clones, and from their reports back to the brain."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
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
from workspace.db.statements import insert_with_ids, update

_UNFINISHED_SIBLINGS = f"""(
    SELECT json_agg(json_build_array(id, status) ORDER BY id) FROM {Step._meta.db_table}
    WHERE reports_to_id = %(brain)s AND id <> %(step)s AND status IN ('waiting', 'ready', 'running')
)"""


def start_clones(change: Change, run: Run, tasks: Sequence[Task]) -> None:
    # Half for scheduled work, so that it can't fill a worker's threads.
    places = max(1, settings.DESCANT_CLONES_AT_ONCE // (2 if run.scheduled else 1))
    insert_with_ids(
        brain := Step(run=run, kind=Step.Kind.BRAIN, status=Step.Status.WAITING, sent_at=change.now)
    )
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
    insert_with_ids(*clones)
    shown = [
        {"clone": clone.pk, "source": clone.task["source"], "goal": clone.task["goal"]} for clone in clones
    ]
    change.emit(run, EventType.DELEGATE, {"tasks": shown})
    change.afterwards.append(lambda: queue.fan_out(clones[:places], brain))


def last_change(lease: Lease) -> AbstractContextManager[Change]:
    """The one to give to `finish_clone`."""
    return lease.changing(_UNFINISHED_SIBLINGS, brain=lease.step.reports_to_id)


def finish_clone(change: Change, lease: Lease, report: dict[str, Any]) -> Step | None:
    """Returns the step that this makes ready: a clone that waited for a place, or at last the brain."""
    lease.finish(change, report=report)
    status = "failed" if report["error"] else "done"
    change.emit(
        lease.run, EventType.CLONE, {"clone": lease.step.pk, "status": status, "error": report["error"]}
    )
    if others := change.answer:
        waiting = (
            Step(pk=pk, kind=Step.Kind.CLONE) for pk, status in others if status == Step.Status.WAITING
        )
        following = next(waiting, None)
    else:
        following = Step(pk=lease.step.reports_to_id, kind=Step.Kind.BRAIN)
    if following:
        update(following, status=Step.Status.READY, sent_at=change.now)
    return following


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
