"""What has become of a call that started a prediction."""

from dataclasses import replace

from agents.harness.outcomes import Waiting
from agents.harness.tools import ToolReply
from agents.tools.shelf import reply_with
from approvals.models import Approval
from datasources.integrations.media.models import Prediction
from datasources.integrations.media.outputs import files_of
from datasources.integrations.protocol import Caller
from workspace.db.at_most_once import INTERRUPTED, Outcome


def progress_of(caller: Caller, approved: ToolReply | None = None) -> Waiting | ToolReply | None:
    """None if the call started no prediction. `approved` is the gate's reply, if the call needed approval."""
    if not (row := Prediction.objects.filter(run_id=caller.run_id, call_id=caller.call_id).first()):
        return None
    if row.status == Prediction.Status.RUNNING:
        return Waiting()
    if row.status == Prediction.Status.DONE:
        reply = reply_with(files_of(row), "You can't see it, so don't describe it.")
    else:
        cause = (
            row.error
            if row.status == Prediction.Status.FAILED
            else f"Outcome unknown: {row.error or INTERRUPTED}"
        )
        reply = ToolReply(f"Nothing was made. {cause} Don't retry; tell the user.", True)
    if not approved:
        return reply
    # The approval recorded only that the prediction was started.
    ending = Outcome.FAILED if row.status == Prediction.Status.FAILED else Outcome.UNKNOWN
    ended = {"outcome": ending, "reply": row.error or INTERRUPTED} if reply.is_error else {}
    Approval.objects.filter(run_id=caller.run_id, call_id=caller.call_id).update(caveat="", **ended)
    # The approval's text says whether the user edited the prompt.
    outcome = {"caveat": ""} | ({"outcome": ending.value} if reply.is_error else {})
    return replace(reply, text=f"{approved.text}\n{reply.text}", data=approved.data | outcome | reply.data)
