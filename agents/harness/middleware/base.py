from collections.abc import Callable
from dataclasses import dataclass, field

from agents.harness.model import Message, Reply, Request
from agents.harness.results import Found
from agents.harness.tools import Toolbox, ToolCall, ToolOutcome
from workspace.runtime.stop import Stop

RunTool = Callable[[ToolCall], ToolOutcome]
CallModel = Callable[[Request], Reply]


@dataclass(frozen=True)
class Context:
    """What one step gives its middleware."""

    toolbox: Toolbox
    stop: Stop
    #: The messages of this turn so far.
    turn: Callable[[], list[Message]]
    #: What the tenant has: see `Tool.needs`.
    connected: frozenset[str]
    #: A stored result with this fingerprint that is fresh enough to use.
    recent: Callable[[str], Found | None]
    max_context_tokens: int
    #: Milliseconds by tool call id, which the metrics fill in.
    timings: dict[str, int] = field(default_factory=dict)


class Middleware:
    """Lives for one step. `tool` may be called from several threads at once."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        return proceed(call)

    def model(self, request: Request, proceed: CallModel) -> Reply:
        return proceed(request)
