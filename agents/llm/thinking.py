"""How hard to ask a model to think, and how to keep one model's thinking from another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agents.harness.model import Block, Message, Reply, Request
from agents.harness.transcript import without_thinking
from agents.llm import chat_completions, responses
from agents.llm.assembly import SEAL
from agents.llm.library import facts_about
from agents.llm.providers import Format, format_of, is_openai_reasoner, provider_of

THINKING_BUDGET = 2048
#: Added to the limit of a call that was not meant to think, if its model will think all the same.
ROOM = 4096
_KINDS = ("thinking", "redacted_thinking")


def fields_for(request: Request, max_tokens: int) -> dict[str, Any]:
    """`thinking` and `output_config`, as far as the model takes them."""
    fields: dict[str, Any] = {}
    if setting := _setting(request, max_tokens):
        fields["thinking"] = setting
    is_claude = "claude" in request.model and facts_about(request.model).get("supports_output_config")
    is_gpt = format_of(request.model) == "responses" and responses.may_reason(request.model)
    if is_claude or (is_gpt and "-pro" not in request.model):  # The pro models have no low efforts.
        # Only Claude has the levels above `high`, and then only while it thinks.
        is_allowed = request.effort in ("low", "medium") or (is_claude and request.thinking)
        fields["output_config"] = {"effort": request.effort if is_allowed else "high"}
    return fields


def room_for(request: Request) -> int:
    """Tokens to allow beyond the request's own limit."""
    facts = facts_about(request.model)
    if "claude" in request.model:
        cannot_stop = facts.get("thinking_always_on") and not facts.get("supports_between_tools_thinking")
    else:
        cannot_stop = facts.get("supports_reasoning") or is_openai_reasoner(request.model)
    return ROOM if cannot_stop and not request.thinking else 0


def _setting(request: Request, max_tokens: int) -> dict[str, Any] | None:
    facts = facts_about(request.model)
    if provider_of(request.model) in ("openai", "azure"):  # They reason unasked.
        return None
    if not request.thinking:
        if facts.get("supports_between_tools_thinking"):
            return {"type": "between_tools"}
        can_stop = facts.get("thinking_on_by_default") and not facts.get("thinking_always_on")
        return {"type": "disabled"} if can_stop else None
    if facts.get("supports_adaptive_thinking"):
        return {"type": "adaptive", "display": "summarized"}  # Newer models would send none of it.
    if facts.get("supports_reasoning") and max_tokens > THINKING_BUDGET and _may_think(request.messages):
        return {"type": "enabled", "budget_tokens": THINKING_BUDGET}
    return None


def readable(request: Request, format: Format | None) -> Request:
    """Without blank text, or the thinking of another kind of provider, which a change of model leaves behind."""
    provider = provider_of(request.model)

    def fits(block: Block) -> bool:
        if block["type"] == "text":
            return bool(block["text"].strip())
        if block["type"] not in _KINDS:
            return True
        if not (signature := block.get("signature") or block.get("data")):
            return format in ("chat", None)
        if signature.startswith(responses.SIGNED):
            return format == "responses"
        if signature.startswith(chat_completions.SIGNED):
            return format == "chat" and provider == "openrouter"
        return format in ("messages", None) and format_of(request.model) != "chat"

    def fitted(block: Block) -> Block:
        is_foreign = SEAL in block and "gemini" not in request.model
        return {name: value for name, value in block.items() if name != SEAL} if is_foreign else block

    messages = [
        Message(role=message["role"], content=content)
        for message in request.messages
        if (content := [fitted(block) for block in message["content"] if fits(block)])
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
