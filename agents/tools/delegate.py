from pydantic import Field

from agents.harness.outcomes import Delegate, Task
from agents.harness.tools import Arguments, Tool, ToolCall
from agents.tools.query import SOURCE
from datasources.stores.scopes import scope_of
from workspace.tenants.models import Member

MAX_TASKS = 32


class TaskArguments(Arguments):
    source: str = Field(description="The one source that this task may query.")
    goal: str = Field(
        min_length=1,
        max_length=4000,
        description="What to find out, complete in itself: the measure, filters, exact dates and grouping.",
    )


class DelegateArguments(Arguments):
    tasks: list[TaskArguments] = Field(min_length=1, max_length=MAX_TASKS)


class DelegateTool(Tool[DelegateArguments]):
    name = "delegate"
    description = (
        "Start one clone per task, in parallel. A clone is an analyst that queries one source and sees only "
        "its goal, not this conversation. You get each clone's report with the ids and first rows of its "
        "results, which you can cite. Use it for parts that need several queries or some exploring."
    )
    arguments = DelegateArguments
    needs = SOURCE

    def __init__(self, member: Member) -> None:
        self._member = member

    def run(self, arguments: DelegateArguments, call: ToolCall) -> Delegate:
        for source in {task.source for task in arguments.tasks}:
            scope_of(self._member, source)
        return Delegate(tuple(Task(task.source, task.goal, call.id) for task in arguments.tasks))


class Route(DelegateTool):
    """The fixed engine's `delegate`, whose caller never hears back."""

    description = (
        "Pass the question on, as one task for each source that is needed. Each task becomes a single query, "
        "written by someone who sees only its goal. Someone else then answers from the rows: you get no reply."
    )
