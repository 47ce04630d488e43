"""The brain: the model that plans, uses tools, delegates and answers, over the conversation's whole transcript."""

from collections.abc import Callable, Mapping

from django.conf import settings

from agents.harness.blocks import block
from agents.harness.model import Request
from agents.harness.outcomes import CutShort, Outcome
from agents.harness.results import Found
from agents.harness.tools import Toolbox, ToolOutcome, ToolReply
from agents.harness.transcript import from_user, open_calls
from agents.runs import forgetting
from agents.runs.briefing.basics import prompt
from agents.runs.briefing.brain import Briefing, brief
from agents.runs.briefing.context import looking_at
from agents.runs.durability.leases import Lease
from agents.runs.engines import fan_out
from agents.runs.engines.head_start import HeadStart, announce
from agents.runs.engines.stepping import work
from agents.runs.engines.toolboxes import brain_tools
from agents.runs.results import StepResults
from agents.runs.transcript import compaction
from agents.runs.transcript.journal import Journal
from agents.tools.integration import INTEGRATION
from agents.tools.metric import Metric
from agents.tools.query import SOURCE, Query
from approvals.models import Approval
from datasources.integrations.executor import offered
from datasources.stores.scopes import scopes_of
from workspace.common.text import digest
from workspace.tenants.members import RightsChanged

MAX_TOKENS = 8192
#: If a summary is still too long for the model, one of half its size is tried, up to this many in all.
COMPACTIONS_IN_A_ROW = 3

#: Among what a transcript holds: how much had been forgotten when it last started over.
FORGOTTEN = "forgotten"

#: Makes a briefing, given what the transcript holds already and the share of the usual room to take.
Brief = Callable[[Mapping[str, str], float], Briefing]


def think(lease: Lease, results: StepResults) -> Outcome:
    """Carries on from the stored transcript, whether this step begins the turn or continues it."""
    member, journal = lease.run.member, Journal(lease, results)
    scopes, integrations = scopes_of(member), offered(member)
    tools, skills = brain_tools(journal, scopes, integrations)
    request = Request(
        settings.DESCANT_BRAIN_MODEL,
        prompt("brain"),
        [],
        tools.specs,
        MAX_TOKENS,
        settings.DESCANT_THINKING,
        settings.DESCANT_BRAIN_EFFORT,
    )
    journal.continue_transcript(prefix=digest(request.model, request.system, request.tools)[:16])
    head_start = HeadStart(journal, tools)

    def briefing(held: Mapping[str, str], share: float) -> Briefing:
        made = brief(lease, scopes, skills, integrations, held, share)
        head_start.expect(made.pending)
        return made

    if any(scope.member.rights.stamp != lease.run.rights for scope in scopes):
        raise RightsChanged
    if journal.turn() and journal.ends_under_other_rights:
        _close_calls_from_before(journal, tools)
        _open_turn(journal, briefing(journal.holds, 1))
    elif journal.turn():
        _take_reports(journal)
    elif reason := lease.stop.reason:
        return CutShort(reason)
    elif journal.messages and forgetting.latest_mark(lease.run.conversation_id) != journal.holds.get(
        FORGOTTEN
    ):
        _start_over(journal, briefing, 1)
    else:
        _open_turn(journal, briefing(journal.holds, 1))
    has = [need for need, found in ((SOURCE, scopes), (INTEGRATION, integrations)) if found]
    compact = _Compaction(journal, briefing)
    try:
        calls = settings.DESCANT_BRAIN_CALLS
        return work(journal, request, tools, has, calls, compact=compact, head_start=head_start)
    finally:
        head_start.expect(None)


def _take_reports(journal: Journal) -> None:
    """Answers the `delegate` calls that the last step left open."""
    reports = fan_out.reports_for(journal.lease.step)
    for call in open_calls(journal.messages):
        if call.id in reports:
            journal.record_result(call, reports[call.id])


def _close_calls_from_before(journal: Journal, tools: Toolbox) -> None:
    """A query runs under the new rights. Any other call could carry rows that the member may no longer see."""
    tried = Approval.objects.filter(run_id=journal.lease.run.pk).exclude(outcome="")
    outcomes = dict(tried.values_list("call_id", "outcome"))
    for call in open_calls(journal.messages):
        outcome: ToolOutcome = ToolReply("Not run, because the user's rights have changed since.", True)
        if call.id in outcomes:
            outcome = ToolReply(f"This was tried, with the outcome `{outcomes[call.id]}`. Don't repeat it.")
        elif call.name in (Query.name, Metric.name) and not journal.lease.stop.reason:
            outcome = tools(call)
        assert isinstance(outcome, ToolReply | Found)
        journal.record_result(call, outcome)


def _open_turn(journal: Journal, briefing: Briefing, summary: str | None = None) -> None:
    """Adds the question with its briefing. With a `summary`, that message replaces the transcript."""
    run = journal.lease.run
    with journal.lease.changing() as change:
        blocks = [summary, *briefing.blocks] if summary else list(briefing.blocks)
        if briefing.passages:
            blocks.append(f"<wiki>\n{journal.store(change, briefing.passages).text}\n</wiki>")
        blocks += [block("table", journal.store(change, table).text) for table in briefing.tables]
        announce(change, journal, briefing)
        message = from_user("\n".join([*blocks, *looking_at(run), briefing.now]), run.question)
        journal.append(change, message, briefing.holds, starts_over=summary is not None)


def _start_over(journal: Journal, brief: Brief, share: float) -> None:
    run = journal.lease.run
    mark = forgetting.latest_mark(
        run.conversation_id
    )  # First, so that what is forgotten meanwhile is not missed.
    briefing = brief({}, share)
    briefing.holds |= {FORGOTTEN: mark} if mark else {}
    _open_turn(journal, briefing, compaction.summary(run, share))


class _Compaction:
    """Opens the turn again after a summary of the conversation. Returns False when it can't get shorter."""

    def __init__(self, journal: Journal, briefing: Brief) -> None:
        self._journal, self._briefing = journal, briefing
        self._in_a_row, self._replies_then = 0, journal.replies

    def __call__(self) -> bool:
        if self._replies_then != self._journal.replies:
            self._in_a_row, self._replies_then = 0, self._journal.replies
        if self._in_a_row == COMPACTIONS_IN_A_ROW:
            return False
        share = 1 / 2**self._in_a_row
        self._in_a_row += 1
        _start_over(self._journal, self._briefing, share)
        return True
