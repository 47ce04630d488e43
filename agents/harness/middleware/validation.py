import json
from dataclasses import replace

from agents.harness.middleware.base import Middleware, RunTool
from agents.harness.results import Found
from agents.harness.tools import ToolCall, ToolOutcome, ToolReply
from workspace.common.text import storable


class OutputValidation(Middleware):
    """Whatever a tool returns can be saved, and sent to any provider."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        outcome = proceed(call)
        if isinstance(outcome, ToolReply):
            return replace(outcome, text=storable(outcome.text) if outcome.text.strip() else "(Nothing.)")
        if isinstance(outcome, Found) and not _is_a_table(outcome):
            return ToolReply(
                f"`{call.name}` returned something that can't be stored as a table. Do without it.", True
            )
        return outcome


def _is_a_table(found: Found) -> bool:
    try:
        json.dumps([found.query, found.rows], allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return False
    return all(len(row) == len(found.columns) for row in found.rows)
