"""When to ask a model to think, and how to keep one model's thinking from another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agents.harness.model import Block, Message, Reply, Request
from agents.harness.transcript import without_thinking
from agents.llm.providers import provider_of, speaks_messages

THINKING_BUDGET = 2048
_KINDS = ("thinking", "redacted_thinking")


def setting(request: Request, facts: Mapping[str, Any], max_tokens: int) -> dict[str, Any] | None:
    # OpenAI's models reason unasked, and asking makes LiteLLM switch to the Responses API.
    if not request.thinking or provider_of(request.model) == "openai":
        return None
    if facts.get("supports_adaptive_thinking"):
        return {"type": "adaptive"}
    if facts.get("supports_reasoning") and max_tokens > THINKING_BUDGET and _may_think(request.messages):
        return {"type": "enabled", "budget_tokens": THINKING_BUDGET}
    return None


def readable(request: Request) -> Request:
    """Without blank text, or the thinking of another kind of provider, which a change of model leaves behind."""
    wants_signed = speaks_messages(request.model)
    if not wants_signed and provider_of(request.model) != "openai":
        return request

    def fits(block: Block) -> bool:
        if block["type"] == "text":
            return bool(block["text"].strip())
        return (
            block["type"] not in _KINDS or bool(block.get("signature") or block.get("data")) == wants_signed
        )

    messages = [
        Message(role=message["role"], content=content)
        for message in request.messages
        if (content := list(filter(fits, message["content"])))
    ]
    return replace(request, messages=messages)


def request_for(model: str, request: Request) -> Request:
    """The request for another model, which could not verify the first one's signatures."""
    messages = [message for message in map(without_thinking, request.messages) if message["content"]]
    return replace(request, model=model, messages=messages, thinking=False)


def dropped_from(reply: Reply) -> Reply:
    """Some models think unasked."""
    return replace(
        reply, content=without_thinking({"role": "assistant", "content": reply.content})["content"]
    )


def _may_think(messages: Sequence[Message]) -> bool:
    """With a budget, Anthropic wants a tool loop to open with thinking. One that a fallback began doesn't."""
    opening, in_loop = None, False
    for message in messages:
        if message["role"] == "assistant":
            opening = opening if in_loop else message
            in_loop = any(block["type"] == "tool_use" for block in message["content"])
    return not (in_loop and opening) or opening["content"][0]["type"] in _KINDS
