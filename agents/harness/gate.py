"""How a tool has an action approved, and carried out at most once.

Such a call is run twice. The first time it returns a proposal, and the run pauses. Once a person has decided, the
same call is run again, and the gate settles it.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Protocol

from agents.harness.outcomes import NeedsApproval, Proposal
from agents.harness.tools import A, Tool, ToolCall, ToolOutcome, ToolReply, schema_of, validated

#: Carries out a call, given the approved arguments. Raises as `workspace.db.at_most_once` describes.
Act = Callable[[dict[str, Any]], ToolReply]
#: What any action gets in the trial of a mend.
SWITCHED_OFF = ToolReply(
    "Not done: this is a trial, and every action is switched off. Answer without it.", True
)


class Gate(Protocol):
    def propose(self, proposal: Proposal) -> NeedsApproval | ToolReply:
        """Asks for a decision, or returns a refusal if the person must not be asked again."""

    def settle(self, call: ToolCall, act: Act) -> NeedsApproval | ToolReply | None:
        """None if this call has not been proposed. Otherwise how it ended, acting first if it is time to."""


class ProposingTool(Tool[A]):
    """A tool whose calls can need approval."""

    gate: Gate

    @abstractmethod
    def start(self, arguments: A, call: ToolCall) -> Proposal | ToolOutcome:
        """What to put to a person, or else the outcome of a call that needs no approval."""

    @abstractmethod
    def act_as_approved(self, approved: dict[str, Any], asked: A, call: ToolCall) -> ToolReply:
        """`approved` are the proposal's arguments, or a person's edit of them."""

    def run(self, arguments: A, call: ToolCall) -> ToolOutcome:
        if settled := self.gate.settle(
            call, lambda approved: self.act_as_approved(approved, arguments, call)
        ):
            return settled
        outcome = self.start(arguments, call)
        return self.gate.propose(outcome) if isinstance(outcome, Proposal) else outcome


class GatedTool(ProposingTool[A]):
    """The usual case: what a person approves is this tool with its own arguments."""

    needs_admin: ClassVar[bool] = False

    def risk(self, arguments: A) -> Literal["medium", "high"] | None:
        """None to run at once."""
        return "medium"

    def summarize(self, arguments: A) -> str:
        """For the person who decides. Raises a Problem if it could never run, so that nobody is asked."""
        return ""

    @abstractmethod
    def act(self, arguments: A, call: ToolCall) -> ToolReply: ...

    def start(self, arguments: A, call: ToolCall) -> Proposal | ToolOutcome:
        if not (risk := self.risk(arguments)):
            return self.act(arguments, call)
        shown = arguments.model_dump(mode="json", exclude_unset=True)
        summary = self.summarize(arguments)
        return Proposal(call.id, self.name, shown, schema_of(self.arguments), risk, summary, self.needs_admin)

    def act_as_approved(self, approved: dict[str, Any], asked: A, call: ToolCall) -> ToolReply:
        return self.act(validated(self, approved), call)
