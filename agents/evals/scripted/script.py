"""What a script is shown, and what it may answer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.harness.model import Block, Message

#: In a tool's reply: a result's id, and the lines of its rows.
SHOWN_RESULT = re.compile(r"^Result (r\d+) from .*\n.*((?:\n\[.*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Prompt:
    """One request, in the same shape whichever wire format carried it."""

    model: str
    system: str
    #: Anthropic's shape, without cache marks. Content is always a list of blocks.
    messages: list[Message]
    tool_names: list[str]
    #: The request's JSON, as it arrived.
    body: dict[str, Any] = field(repr=False)

    @property
    def turn_text(self) -> str:
        """All the text of the latest user message that has any."""
        return "\n".join(self._turn()[0])

    @property
    def question(self) -> str:
        """The last text block of that message."""
        texts = self._turn()[0]
        return texts[-1] if texts else ""

    @property
    def tool_results(self) -> list[str]:
        """The text of each tool result since that message."""
        blocks = (block for message in self._turn()[1] for block in message["content"])
        return [text_of(block.get("content")) for block in blocks if block["type"] == "tool_result"]

    @property
    def calls_so_far(self) -> int:
        """How many times the model has replied since that message."""
        return sum(message["role"] == "assistant" for message in self._turn()[1])

    @property
    def is_told_not_to_think(self) -> bool:
        return (self.body.get("thinking") or {}).get("type") in ("disabled", "between_tools")

    def _turn(self) -> tuple[list[str], list[Message]]:
        for index, message in reversed(list(enumerate(self.messages))):
            texts = [block["text"] for block in message["content"] if block["type"] == "text"]
            if message["role"] == "user" and texts:
                return texts, self.messages[index + 1 :]
        return [], self.messages


@dataclass(frozen=True)
class Call:
    name: str
    #: A string is streamed as it stands, so that a script can send broken JSON.
    arguments: dict[str, Any] | str = field(default_factory=dict)
    #: Random unless given. Some local servers repeat theirs.
    id: str = ""


@dataclass(frozen=True)
class Say:
    """A reply. The `_after` faults count chunks of thinking, text and arguments."""

    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str = ""
    #: Seconds before the first byte.
    delay: float = 0.0
    #: Seconds between chunks.
    chunk_delay: float = 0.0
    #: Drop the connection.
    cut_after: int | None = None
    #: Send an `overloaded_error` event, and end.
    overloaded_after: int | None = None
    #: End the HTTP response properly, with the reply unfinished.
    end_after: int | None = None
    #: Go silent until the client leaves.
    stall_after: int | None = None
    #: Follow the thinking with a redacted block.
    redacted_thinking: bool = False
    #: Stop with the reason `refusal`.
    refusal: bool = False


@dataclass(frozen=True)
class Fail:
    """An HTTP error, in the body that the vendor would send."""

    status: int
    message: str = ""
    retry_after: float | None = None
    #: Such as `enforced_spend_limit_reached` or `insufficient_quota`.
    code: str = ""


Script = Callable[[Prompt], Say | Fail]


def blocks_of(content: str | list[Block] | None) -> list[Block]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or [])


def text_of(content: str | list[Block] | None) -> str:
    return "\n".join(block["text"] for block in blocks_of(content) if block["type"] == "text")


def unmarked(block: Block) -> Block:
    return {key: value for key, value in block.items() if key != "cache_control"}
