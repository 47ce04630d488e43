"""Reading and extending a list of messages."""

from collections.abc import Sequence

from agents.harness.model import Block, Message
from agents.harness.tools import ToolCall, ToolReply


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def from_user(*texts: str) -> Message:
    return {"role": "user", "content": [text_block(text) for text in texts]}


def result_of(call: ToolCall, reply: ToolReply) -> Message:
    block: Block = {"type": "tool_result", "tool_use_id": call.id, "content": reply.text}
    return {"role": "user", "content": [block | {"is_error": True} if reply.is_error else block]}


def text_of(message: Message) -> str:
    return "".join(block["text"] for block in message["content"] if block["type"] == "text")


def calls_in(content: Sequence[Block]) -> list[ToolCall]:
    return [
        ToolCall(block["id"], block["name"], block["input"])
        for block in content
        if block["type"] == "tool_use"
    ]


def open_calls(messages: Sequence[Message]) -> list[ToolCall]:
    """The calls of the model's last reply that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if message["role"] == "assistant":
            return [call for call in calls_in(message["content"]) if call.id not in answered]
        answered |= {block.get("tool_use_id") for block in message["content"]}
    return []


def without_thinking(message: Message) -> Message:
    content = [
        block for block in message["content"] if block["type"] not in ("thinking", "redacted_thinking")
    ]
    return {"role": message["role"], "content": content}
