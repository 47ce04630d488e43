import json

from agents.harness.middleware.base import CallModel, Middleware, RunTool
from agents.harness.model import Reply, Request
from agents.harness.tools import ToolCall, ToolOutcome, ToolReply
from agents.harness.transcript import calls_in
from workspace.runtime.stop import Stopped

WARN_AT = 3
STOP_AT = 4
WARNING = "Not run: you have made these very calls twice already in this turn. Try something else, or answer."


class Repetition(Middleware):
    """Stops a model that goes round in circles, after one warning."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        tool = self.context.toolbox.get(call.name)
        if self._repeats() >= WARN_AT and not (tool and tool.ends_turn):
            return ToolReply(WARNING, True)
        return proceed(call)

    def model(self, request: Request, proceed: CallModel) -> Reply:
        if self._repeats() >= STOP_AT:
            raise Stopped("the model kept repeating itself")
        return proceed(request)

    def _repeats(self) -> int:
        """How many of this turn's replies made the same calls as its latest."""
        replies = [
            sorted(
                json.dumps([call.name, call.arguments], sort_keys=True)
                for call in calls_in(message["content"])
            )
            for message in self.context.turn()
            if message["role"] == "assistant"
        ]
        return replies.count(replies[-1]) if replies else 0
