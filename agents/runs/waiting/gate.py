"""The gate of one step: what a person decided, and the one attempt at what they approved."""

import json
from functools import partial

from agents.harness.gate import SWITCHED_OFF, Act
from agents.harness.outcomes import NeedsApproval, Proposal
from agents.harness.tools import ToolCall, ToolReply
from agents.runs.durability.changes import LeaseLost
from agents.runs.durability.leases import Lease
from approvals import actions as approvals
from approvals.models import Approval
from workspace.common.errors import NotDone
from workspace.db.at_most_once import INTERRUPTED, Outcome
from workspace.tenants.eras import end_era
from workspace.tenants.models import Member

Status = Approval.Status

#: A tool that has been rejected this often in one turn is not proposed again.
MAX_REJECTIONS = 2
MAX_ACTIONS = 20


class StepGate:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._approvals = Approval.objects.filter(run_id=lease.run.id).select_related(
            "member__tenant", "decided_by"
        )
        self._proposed: list[Proposal] = []

    def propose(self, proposal: Proposal) -> NeedsApproval | ToolReply:
        if self._lease.run.member.is_stand_in:
            return SWITCHED_OFF
        of_run = list(self._approvals.all())
        earlier = [approval for approval in of_run if approval.tool == proposal.tool]
        refused = [each for each in earlier if each.status in (Status.REJECTED, Status.EXPIRED)]
        settled = [*refused, *(each for each in earlier if each.edited or each.outcome == Outcome.UNKNOWN)]
        if len(refused) >= MAX_REJECTIONS or any(
            proposal.arguments in (each.proposed, each.arguments) for each in settled
        ):
            return ToolReply(
                "Not proposed: the user has already decided on this in this turn. Answer without it.", True
            )
        if len(of_run) + len(self._proposed) >= MAX_ACTIONS:
            return ToolReply(
                f"Not proposed: a turn can have {MAX_ACTIONS} actions. Say what is left to do.", True
            )
        self._proposed.append(proposal)
        return NeedsApproval((proposal,))

    def settle(self, call: ToolCall, act: Act) -> NeedsApproval | ToolReply | None:
        if not (approval := self._approvals.filter(call_id=call.id).first()):
            return None
        if approval.status == Status.PENDING or approval.held:
            return NeedsApproval(())
        if approval.status == Status.APPROVED:
            self._try_once(approval, act)
        data = {"approval_id": str(approval.pk), "outcome": approval.outcome or approval.status}
        data |= {"caveat": approval.caveat} if approval.caveat else {}
        return ToolReply(_for_the_model(approval), approval.outcome != Outcome.DONE, data)

    def _try_once(self, approval: Approval, act: Act) -> None:
        with self._lease.action:
            with self._lease.changing():
                is_first_try = approvals.begin(approval)
            # Not under the lease: what happened is worth recording even if the run was cancelled meanwhile.
            if is_first_try:
                approvals.effects.attempt(approval, partial(_carry_out, approval, act))
            else:  # An earlier holder of this step began it. If that one recorded an outcome, it stands.
                end_era(approval.member.tenant_id)
                approvals.effects.record(approval, Outcome.UNKNOWN, INTERRUPTED)
        approval.refresh_from_db(fields=["outcome", "reply", "caveat"])


def _carry_out(approval: Approval, act: Act) -> str:
    decider = Member.objects.filter(pk=approval.decided_by_id or 0).first()
    asker_still_may = approval.member.active and approval.member.rights.covers_now(approval.rights)
    if not (asker_still_may and approvals.may_approve(decider, approval)):
        raise NotDone("Whoever asked for it or approved it no longer has the right to.")
    try:
        reply = act(approval.arguments)
    except LeaseLost:  # A write to our own database, which was rolled back.
        raise NotDone("It was interrupted, and nothing was changed.") from None
    finally:
        end_era(approval.member.tenant_id)  # The action may have changed the data behind cached results.
    if reply.is_error:
        raise NotDone(reply.text)
    if caveat := reply.data.get("caveat"):
        Approval.objects.filter(pk=approval.pk).update(caveat=caveat)
    return reply.text


def _for_the_model(approval: Approval) -> str:
    if approval.status == Status.REJECTED:
        why = f"Their reason: {approval.reason}" if approval.reason else "They gave no reason."
        return f"Not done: the user rejected it. {why} Don't propose it again unless that asks for a change."
    if approval.status != Status.APPROVED and not approval.outcome:
        return "Not done: nobody approved it in time. Tell the user."
    edit = (
        f"The user edited the arguments to: {json.dumps(approval.arguments, ensure_ascii=False)}\n"
        * approval.edited
    )
    if approval.outcome == Outcome.UNKNOWN:
        return f"{edit}Outcome unknown: it may or may not have happened. Don't retry; tell the user. {approval.reply}"
    ending = "Approved and done" if approval.outcome == Outcome.DONE else "Approved, but it failed"
    return f"{edit}{ending}: {approval.reply}"
