"""What stands between the loop and its tools and model: one class per concern, in the order that a call meets them."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from agents.harness.coercion import coerced
from agents.harness.model import Message, ModelError, Reply, Request
from agents.harness.results import Found
from agents.harness.tools import Toolbox, ToolCall, ToolOutcome, ToolReply
from agents.harness.transcript import calls_in
from workspace.common.text import storable
from workspace.runtime.stop import Stop, Stopped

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
    max_context_tokens: int
    #: Milliseconds by tool call id, which `Timing` fills in.
    timings: dict[str, int] = field(default_factory=dict)
    #: Raises if the member's rights are no longer those that the step began with.
    confirm_rights: Callable[[], None] = lambda: None


class Middleware:
    """Lives for one step. `tool` may be called from several threads at once."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        return proceed(call)

    def model(self, request: Request, proceed: CallModel) -> Reply:
        return proceed(request)


class Cancellation(Middleware):
    """Nothing starts after a cancel or a deadline. An answer that is already written may still go out."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        if not ((tool := self.context.toolbox.get(call.name)) and tool.ends_turn):
            self.context.stop.check()
        return proceed(call)

    def model(self, request: Request, proceed: CallModel) -> Reply:
        self.context.stop.check()
        return proceed(request)


class SameRights(Middleware):
    """What a step has read goes neither to the model nor into an action once the member's rights have changed."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._is_first_call = True

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        self._is_first_call = False
        if not self.context.toolbox.only_reads(call):
            self.context.confirm_rights()
        return proceed(call)

    def model(self, request: Request, proceed: CallModel) -> Reply:
        if not self._is_first_call:  # The step has only just read the rights.
            self.context.confirm_rights()
        self._is_first_call = False
        return proceed(request)


class Timing(Middleware):
    """Times every call. The journal saves each time with its outcome."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        started = time.monotonic()
        try:
            return proceed(call)
        finally:
            self.context.timings[call.id] = round((time.monotonic() - started) * 1000)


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


class Availability(Middleware):
    """Refuses a tool for what the tenant lacks. The tool stays listed, since a changed list would cool the cache."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        tool = self.context.toolbox.get(call.name)
        if tool and tool.needs and tool.needs not in self.context.connected:
            return ToolReply(
                f"`{call.name}` can't be used: this customer has no {tool.needs}. Tell the user.", True
            )
        return proceed(call)


class Coercion(Middleware):
    """Mends arguments whose meaning is plain: JSON in a string, "5" for 5, one item for a list of one."""

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        return proceed(
            replace(call, arguments=coerced(call.arguments, self.context.toolbox.schema(call.name)))
        )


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


class Batching(Middleware):
    """Results are saved one by one, but providers want those of one reply in one message."""

    def model(self, request: Request, proceed: CallModel) -> Reply:
        joined: list[Message] = []
        for message in filter(lambda message: message["content"], request.messages):
            if joined and _is_results(joined[-1]) and _is_results(message):
                joined[-1] = {"role": "user", "content": [*joined[-1]["content"], *message["content"]]}
            else:
                joined.append(message)
        return proceed(replace(request, messages=joined))


def _is_results(message: Message) -> bool:
    return message["content"][0]["type"] == "tool_result"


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


#: Outermost first.
ORDER = (
    Cancellation,
    SameRights,
    Timing,
    Repetition,
    Availability,
    Coercion,
    Deduplication,
    Batching,
    TokenBudget,
    OutputValidation,
)


def wrapped(context: Context, call_model: CallModel) -> tuple[RunTool, CallModel]:
    run_tool: RunTool = context.toolbox
    for middleware in (kind(context) for kind in reversed(ORDER)):
        run_tool = partial(middleware.tool, proceed=run_tool)
        call_model = partial(middleware.model, proceed=call_model)
    return run_tool, call_model
