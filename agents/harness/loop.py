"""The loop that brain and clones share: model ⇄ tools, until there is an outcome.

What happens next depends only on the saved messages, so a step that is retried carries on where
the last attempt stopped.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Protocol

from agents.harness.middleware import CallModel, RunTool
from agents.harness.model import Message, ModelError, Reply, Request
from agents.harness.outcomes import CutShort, Delegate, Finished, NeedsApproval, Outcome, Task, Waiting
from agents.harness.results import Found
from agents.harness.tools import Toolbox, ToolCall, ToolOutcome, ToolReply
from agents.harness.transcript import from_user, open_calls, text_of
from workspace.runtime.stop import Stopped

READS_AT_ONCE = 8
#: A reply that thought its limit away is asked for again, with this many times the room.
MORE_ROOM = 4
EMPTY_REPLY = "Your reply was empty. Carry on with the task, or give your answer."
TOO_LONG = "Your reply hit the length limit and was dropped. Write a shorter one."
TOO_EARLY = "Not delivered: first read how your other calls ended, then answer."


class Journal(Protocol):
    """Keeps the messages, and shows the work to whoever is watching."""

    messages: list[Message]
    #: The model's replies so far in this turn.
    replies: int
    call_ids: set[str]

    def for_the_model(self) -> list[Message]:
        """The messages, without what the model may no longer be shown."""

    def record_reply(self, reply: Reply) -> None: ...

    def record_result(self, call: ToolCall, outcome: ToolReply | Found) -> None: ...

    def record_note(self, note: Message) -> None: ...


@dataclass(frozen=True)
class Agent:
    #: Everything but the messages.
    request: Request
    toolbox: Toolbox
    run_tool: RunTool
    call_model: CallModel
    max_replies: int
    #: Whether an answer may go out, given the call that it came in. If not, it has told the model why.
    review: Callable[[Finished, ToolCall | None], bool]
    #: Makes the journal's messages shorter, and says whether it could.
    compact: Callable[[], bool]


def accept(answer: Finished, call: ToolCall | None) -> bool:
    """A review that finds no fault."""
    return True


def run(agent: Agent, journal: Journal) -> Outcome:
    try:
        while True:
            if outcome := _advance(agent, journal):
                return outcome
    except Stopped as stopped:
        return CutShort(str(stopped))


def _advance(agent: Agent, journal: Journal) -> Outcome | None:
    if calls := open_calls(journal.messages):
        return _run_calls(agent, calls, journal)
    if (last := journal.messages[-1])["role"] == "user":
        return _call_model(agent, journal)
    if not (answer := text_of(last).strip()):
        journal.record_note(from_user(EMPTY_REPLY))
        return None
    return Finished(answer) if agent.review(Finished(answer), None) else None


def _call_model(agent: Agent, journal: Journal) -> CutShort | None:
    if journal.replies >= agent.max_replies:
        return CutShort(f"the limit of {agent.max_replies} model calls was reached")
    try:
        request = replace(agent.request, messages=journal.for_the_model(), earlier_ids=journal.call_ids)
        reply = agent.call_model(request)
        if _thought_its_limit_away(reply) and journal.replies + 1 < agent.max_replies:
            journal.record_reply(replace(reply, content=[]))
            reply = agent.call_model(replace(request, max_tokens=MORE_ROOM * request.max_tokens))
    except ModelError as error:
        if error.code == "context_window" and agent.compact():
            return None
        raise
    if reply.stop_reason in ("max_tokens", "refusal"):
        journal.record_reply(replace(reply, content=[]))  # Half a reply is no use to anyone.
        if reply.stop_reason == "refusal":
            return CutShort("the model declined to continue")
        journal.record_note(from_user(TOO_LONG))
    else:
        journal.record_reply(reply)
    return None


def _thought_its_limit_away(reply: Reply) -> bool:
    """Some providers don't send the thinking, so nothing at all comes back."""
    has_thought = any(block["type"] in ("thinking", "redacted_thinking") for block in reply.content)
    return reply.stop_reason == "max_tokens" and (has_thought or not reply.content)


def _run_calls(agent: Agent, calls: list[ToolCall], journal: Journal) -> Outcome | None:
    tasks: list[Task] = []
    waiting: list[NeedsApproval] = []
    elsewhere: Waiting | None = None
    answers: list[tuple[ToolCall, Finished]] = []
    for call, outcome in _outcomes(agent, calls):
        match outcome:
            case ToolReply() | Found():
                journal.record_result(call, outcome)
            case Delegate():
                tasks += outcome.tasks
            case NeedsApproval():
                waiting.append(outcome)
            case Waiting():
                elsewhere = outcome
            case Finished():
                answers.append((call, outcome))
    early = bool(tasks or waiting or elsewhere)
    for call, _ in answers if early else answers[:-1]:
        journal.record_result(call, ToolReply(TOO_EARLY if early else "Replaced by your later answer.", True))
    if tasks:
        return Delegate(tuple(tasks))  # Calls that need approval stay open, and come up again afterwards.
    if waiting:
        return NeedsApproval(tuple(proposal for each in waiting for proposal in each.proposals))
    if elsewhere:
        return elsewhere
    if answers and agent.review(answers[-1][1], answers[-1][0]):
        return answers[-1][1]
    return None


def _outcomes(agent: Agent, calls: list[ToolCall]) -> Iterator[tuple[ToolCall, ToolOutcome]]:
    """In the order of the calls, so that result ids are too. Reads that stand together run together."""
    groups: list[list[ToolCall]] = []
    for call in calls:
        tool = agent.toolbox.get(call.name)
        may_join = groups and tool and not tool.waits_for_earlier
        if may_join and all(map(agent.toolbox.only_reads, (call, groups[-1][0]))):
            groups[-1].append(call)
        else:
            groups.append([call])
    for group in groups:
        if len(group) == 1:
            yield group[0], agent.run_tool(group[0])
            continue
        with ThreadPoolExecutor(READS_AT_ONCE, thread_name_prefix="descant-read") as pool:
            stopped = None
            for call, work in [(call, pool.submit(agent.run_tool, call)) for call in group]:
                try:
                    yield call, work.result()
                except Stopped as error:  # Those that did finish still count.
                    stopped = error
            if stopped:
                raise stopped
