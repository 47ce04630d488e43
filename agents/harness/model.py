"""What the loop needs from a model. Messages have the shape of Anthropic's Messages API for every provider."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from pydantic_core import to_json

from workspace.runtime.stop import Stop

Block = dict[str, Any]


class Message(TypedDict):
    role: Literal["user", "assistant"]
    content: list[Block]


class ToolSpec(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]
    #: Without it, Claude holds each argument back until it is whole.
    eager_input_streaming: NotRequired[bool]


@dataclass(frozen=True)
class Request:
    #: As LiteLLM names it, such as `anthropic/claude-haiku-5-5`.
    model: str
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    max_tokens: int = 4096
    #: Ask for extended thinking, where the model has it.
    thinking: bool = False
    #: How hard to try, where the model can be told: `low`, `medium`, `high`, `xhigh` or `max`.
    effort: str = "low"
    #: Ids of tool calls that `messages` no longer hold. The reply's calls must not repeat them.
    earlier_ids: Collection[str] = ()

    @property
    def size(self) -> int:
        """Of all its input, in bytes."""
        return len(to_json([self.system, self.tools, self.messages]))


@dataclass(frozen=True)
class Usage:
    #: Input that was neither read from the prompt cache nor written to it.
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    #: None when the model's price is unknown.
    cost_usd: Decimal | None = None


@dataclass(frozen=True)
class Reply:
    #: Thinking, text and tool_use blocks, in order and fit to be sent back unchanged.
    content: list[Block]
    #: `end_turn`, `tool_use`, `max_tokens` or `refusal`.
    stop_reason: str
    model: str
    usage: Usage

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text")


@dataclass(frozen=True)
class Delta:
    """A piece of a reply in progress. `restart` voids the pieces so far: the call is being retried."""

    kind: Literal["text", "thinking", "arguments", "restart"]
    text: str = ""
    #: For `arguments`, whose text is a fragment of JSON: the tool, and the block's place in the reply.
    tool: str = ""
    index: int = 0


class ModelError(Exception):
    """The call failed for good. The text names the cause for the operator, and holds no secret."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        #: `model_auth`, `model_unreachable`, `model_overloaded`, `model_not_found`,
        #: `model_quota`, `model_rejected` or `context_window`.
        self.code = code


class Model(Protocol):
    def __call__(
        self, request: Request, stop: Stop, on_delta: Callable[[Delta], None] | None = None
    ) -> Reply:
        """Blocks until the reply is whole, calling `on_delta` on this thread. Raises ModelError or Stopped."""
