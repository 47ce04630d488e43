"""How a tool has an action approved, and carried out at most once."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Protocol

from agents.harness.outcomes import NeedsApproval, Proposal
from agents.harness.tools import A, Tool, ToolCall, ToolOutcome, ToolReply, schema_of, validated


class MayHaveHappened(Exception):
    """The action's outcome is unknown. Raise a Problem instead when it certainly did not happen."""


#: Given the approved arguments.
Act = Callable[[dict[str, Any]], ToolReply]


class Gate(Protocol):
    def propose(self, proposal: Proposal) -> NeedsApproval | ToolReply:
        """A reply if it may not be put to a person again."""

    def settle(self, call: ToolCall, act: Act) -> NeedsApproval | ToolReply | None:
        """None if this call has not been proposed. Otherwise how it ended, acting first if it is time to."""


class GatedTool(Tool[A]):
    """A tool of our own whose calls can need approval."""

    needs_admin: ClassVar[bool] = False
    gate: Gate

    def risk(self, arguments: A) -> Literal["medium", "high"] | None:
        """None to run at once."""
        return "medium"

    def summarize(self, arguments: A) -> str:
        """For the person who decides. Raises a Problem if it could never run, so that nobody is asked."""
        return ""

    @abstractmethod
    def act(self, arguments: A, call: ToolCall) -> ToolReply: ...

    def run(self, arguments: A, call: ToolCall) -> ToolOutcome:
        if not (risk := self.risk(arguments)):
            return self.act(arguments, call)
        if settled := self.gate.settle(call, lambda approved: self.act(validated(self, approved), call)):
            return settled
        shown = arguments.model_dump(mode="json", exclude_unset=True)
        summary = self.summarize(arguments)
        return self.gate.propose(
            Proposal(call.id, self.name, shown, schema_of(self.arguments), risk, summary, self.needs_admin)
        )
