"""The loop that brain and clones share: model ⇄ tools, until there is an outcome.

What happens next depends only on the saved messages, so a step that is retried carries on where
the last attempt stopped.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from agents.harness.model import Delta, Message, Model, Reply, Request
from agents.harness.outcomes import CutShort, Delegate, Finished, Outcome, Task
from agents.harness.tools import ToolCall, ToolOutcome, ToolReply
from agents.harness.transcript import for_the_wire, from_user, open_calls, text_of
from workspace.stop import Stop, Stopped

EMPTY_REPLY = "Your reply was empty. Carry on with the task, or give your answer."
TOO_EARLY = "Not delivered: read the reports of the clones that you started, then answer."


class Journal(Protocol):
    """Keeps the messages, and shows the work to whoever is watching."""

    messages: list[Message]
    #: The model's replies so far in this turn.
    replies: int

    def stream(self, delta: Delta) -> None: ...

    def record_reply(self, reply: Reply) -> None: ...

    def record_result(self, call: ToolCall, reply: ToolReply) -> None: ...

    def record_note(self, note: Message) -> None: ...

    def review(self, answer: str, call: ToolCall | None) -> bool:
        """Whether the answer may go out. If not, the journal has recorded why for the model."""


@dataclass(frozen=True)
class Agent:
    model: Model
    #: Everything but the messages.
    request: Request
    run_tool: Callable[[ToolCall], ToolOutcome]
    max_replies: int


def run(agent: Agent, journal: Journal, stop: Stop) -> Outcome:
    try:
        while True:
            if outcome := _advance(agent, journal, stop):
                return outcome
    except Stopped as stopped:
        return CutShort(str(stopped))


def _advance(agent: Agent, journal: Journal, stop: Stop) -> Outcome | None:
    if calls := open_calls(journal.messages):
        return _run_calls(agent, calls, journal)
    if (last := journal.messages[-1])["role"] == "user":
        return _call_model(agent, journal, stop)
    if not (answer := text_of(last).strip()):
        journal.record_note(from_user(EMPTY_REPLY))
        return None
    return Finished(answer) if journal.review(answer, None) else None


def _call_model(agent: Agent, journal: Journal, stop: Stop) -> CutShort | None:
    stop.check()
    if journal.replies >= agent.max_replies:
        return CutShort(f"the limit of {agent.max_replies} model calls was reached")
    reply = agent.model(replace(agent.request, messages=for_the_wire(journal.messages)), stop, journal.stream)
    if reply.stop_reason in ("max_tokens", "refusal"):
        journal.record_reply(replace(reply, content=[]))  # Billed, but half a reply is no use to anyone.
        if reply.stop_reason == "refusal":
            return CutShort("the model declined to continue")
        journal.record_note(
            from_user("Your reply hit the length limit and was dropped. Write a shorter one.")
        )
    else:
        journal.record_reply(reply)
    return None


def _run_calls(agent: Agent, calls: list[ToolCall], journal: Journal) -> Outcome | None:
    tasks: list[Task] = []
    answers: list[tuple[ToolCall, Finished]] = []
    for call in calls:
        match outcome := agent.run_tool(call):
            case ToolReply():
                journal.record_result(call, outcome)
            case Delegate():
                tasks += outcome.tasks
            case Finished():
                answers.append((call, outcome))
    for call, _ in answers if tasks else answers[:-1]:
        journal.record_result(call, ToolReply(TOO_EARLY if tasks else "Replaced by your later answer.", True))
    if tasks:
        return Delegate(tuple(tasks))
    if answers and journal.review(answers[-1][1].answer, answers[-1][0]):
        return answers[-1][1]
    return None
