from agents.harness.middleware.base import CallModel, Middleware, RunTool
from agents.harness.model import Reply, Request
from agents.harness.tools import ToolCall, ToolOutcome


class Cancellation(Middleware):
    """Nothing starts after a cancel or a deadline. An answer that is already written may still go out."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        if not ((tool := self.context.toolbox.get(call.name)) and tool.ends_turn):
            self.context.stop.check()
        return proceed(call)

    def model(self, request: Request, proceed: CallModel) -> Reply:
        self.context.stop.check()
        return proceed(request)
