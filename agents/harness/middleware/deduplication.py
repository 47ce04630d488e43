import json
import threading
from collections import defaultdict

from agents.harness.middleware.base import Context, Middleware, RunTool
from agents.harness.tools import ToolCall, ToolOutcome, ToolReply


class Deduplication(Middleware):
    """An identical read runs once. A write always runs, and makes every read worth doing again."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._done: dict[str, ToolOutcome] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        if not self.context.toolbox.only_reads(call):
            self._done.clear()
            return proceed(call)
        key = json.dumps([call.name, call.arguments])
        with self._locks[key]:  # Its twin may be running beside it.
            outcome = self._done.get(key) or proceed(call)
            if not (isinstance(outcome, ToolReply) and outcome.is_error):
                self._done[key] = outcome
            return outcome
