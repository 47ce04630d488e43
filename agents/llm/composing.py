"""A request's body in the Messages format, with only what its model takes."""

from typing import Any

from agents.harness.model import Request
from agents.llm import marks, thinking
from agents.llm.library import facts_about
from agents.llm.providers import Format


def body_of(request: Request, format: Format | None, *, caching: bool) -> dict[str, Any]:
    request = thinking.readable(request, format)
    wanted = request.max_tokens + thinking.room_for(request)
    max_tokens = min(wanted, facts_about(request.model).get("max_output_tokens") or wanted)
    # The others cache by themselves. Given marks for Gemini, LiteLLM would buy a cache entry for each question.
    is_marked = caching and format in ("messages", None) and "gemini" not in request.model
    body: dict[str, Any] = {"max_tokens": max_tokens}
    if request.system.strip():  # Anthropic rejects an empty block.
        body["system"] = marks.marked_system(request.system) if is_marked else request.system
    body["messages"] = marks.marked_messages(request.messages) if is_marked else list(request.messages)
    if request.tools:
        unknown = () if "claude" in request.model else ("eager_input_streaming",)
        body["tools"] = [
            {name: value for name, value in tool.items() if name not in unknown} for tool in request.tools
        ]
    return body | thinking.fields_for(request, max_tokens)
