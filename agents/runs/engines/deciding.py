"""Carries out an approval that was set aside, and says what came of it. No model is needed."""

from agents.harness import markdown
from agents.harness.tools import ToolCall
from agents.runs import lifecycle
from agents.runs.answer.partial import ending_of, in_our_own_words
from agents.runs.durability.leases import Lease
from agents.runs.engines.toolboxes import brain_tools
from agents.runs.results import StepResults
from agents.runs.transcript import storage
from agents.runs.transcript.journal import Journal
from approvals import actions as approvals
from approvals.models import Approval


def follow_decision(lease: Lease, results: StepResults) -> None:
    run = lease.run
    approval = Approval.objects.get(run_id=run.pk)
    tools, _ = brain_tools(Journal(lease, results), [], [])
    tools(ToolCall(approval.call_id, approval.tool, approval.proposed))  # The gate acts, if it was approved.
    approval.refresh_from_db()
    with lease.changing() as change:
        if approval.held:  # Or the end of this run would withdraw it before the operator has looked.
            approvals.set_aside(run.pk)
        storage.add_exchange(run, [], text := _in_words(approval))
        lease.finish(change)
        lifecycle.deliver(change, run, in_our_own_words(run, text))


def _in_words(approval: Approval) -> str:
    who = markdown.text(approval.decided_by.email, 254) if approval.decided_by else "An admin"
    if approval.status == Approval.Status.REJECTED:
        why = f" The reason: {markdown.text(approval.reason, 500)}" if approval.reason else ""
        return f"{who} rejected it, so it was not done.{why}"
    if approval.status == Approval.Status.WITHDRAWN:
        return approval.reason
    if approval.held:
        return "It is held, because a backup was restored. It may or may not have been done."
    if not approval.outcome:
        return "Nobody approved it in time, so it was not done."
    return (
        f"{who} {'edited and approved' if approval.edited else 'approved'} it, and it {ending_of(approval)}"
    )
