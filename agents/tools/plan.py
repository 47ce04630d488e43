from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply


class PlanItem(Arguments):
    text: str = Field(min_length=1, max_length=200)
    status: Literal["todo", "doing", "done"] = "todo"


class PlanArguments(Arguments):
    items: list[PlanItem] = Field(min_length=1, max_length=12)


class Plan(Tool[PlanArguments]):
    name = "plan"
    description = (
        "Show the user a checklist for work of three steps or more. Each call replaces the list, so call it "
        "again when things change. Call it beside other tools, never alone: it returns nothing."
    )
    arguments = PlanArguments

    def __init__(self, show: Callable[[dict[str, Any]], None]) -> None:
        self._show = show

    def run(self, arguments: PlanArguments, call: ToolCall) -> ToolReply:
        self._show(arguments.model_dump())
        return ToolReply("Shown.")
