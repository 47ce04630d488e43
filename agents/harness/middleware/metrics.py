import time

from agents.harness.middleware.base import Middleware, RunTool
from agents.harness.tools import ToolCall, ToolOutcome


class Metrics(Middleware):
    """Times every call. The journal saves each time with its outcome."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        started = time.monotonic()
        try:
            return proceed(call)
        finally:
            self.context.timings[call.id] = round((time.monotonic() - started) * 1000)
