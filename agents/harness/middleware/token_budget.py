from dataclasses import replace

from agents.harness.middleware.base import CallModel, Middleware, RunTool
from agents.harness.model import ModelError, Reply, Request
from agents.harness.tools import ToolCall, ToolOutcome, ToolReply

#: Room for the longest skill.
REPLY_CHARS = 21_000


class TokenBudget(Middleware):
    """Bounds each tool's reply, and has a long conversation compacted before the provider must refuse it."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        outcome = proceed(call)
        if isinstance(outcome, ToolReply) and (extra := len(outcome.text) - REPLY_CHARS) > 0:
            return replace(outcome, text=f"{outcome.text[:REPLY_CHARS]}\n[Cut: {extra:,} more characters.]")
        return outcome

    def model(self, request: Request, proceed: CallModel) -> Reply:
        if len(request.messages) > 1 and request.size // 4 > self.context.max_context_tokens:
            raise ModelError(
                "context_window", "The conversation is longer than DESCANT_CONTEXT_TOKENS allows."
            )
        return proceed(request)
