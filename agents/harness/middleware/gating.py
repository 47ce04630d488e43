from agents.harness.middleware.base import Middleware, RunTool
from agents.harness.tools import ToolCall, ToolOutcome, ToolReply


class Gating(Middleware):
    """Refuses a tool for what the tenant lacks. The tool stays listed, since a changed list would cool the cache."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        tool = self.context.toolbox.get(call.name)
        if tool and tool.needs and tool.needs not in self.context.connected:
            return ToolReply(
                f"`{call.name}` can't be used: this customer has no {tool.needs}. Tell the user.", True
            )
        return proceed(call)
