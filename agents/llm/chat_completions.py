"""OpenAI's chat completions, which OpenRouter and most local servers speak too."""

import json
from collections.abc import Iterator
from typing import Any

from agents.harness.model import Block, Delta, Message
from agents.llm.assembly import SEAL, Assembly, BrokenStream
from agents.llm.providers import is_openai_reasoner

#: Begins the signature of a thinking block that holds OpenRouter's `reasoning_details`.
SIGNED = "openrouter:"
_STOP_REASONS = {"tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}


def body_from(model: str, given: dict[str, Any]) -> dict[str, Any]:
    """`given` is in the Messages format, without cache marks."""
    system = [{"role": "system", "content": given["system"]}] if "system" in given else []
    # OpenAI's reasoning models refuse the older name, and some local servers don't know the newer.
    limit = "max_completion_tokens" if is_openai_reasoner(model) else "max_tokens"
    body = {
        "messages": [*system, *(each for message in given["messages"] for each in _messages(message))],
        limit: given["max_tokens"],
        "stream_options": {"include_usage": True},
    }
    if "tools" in given:
        body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in given["tools"]]
    if given.get("thinking", {}).get("type") in ("adaptive", "enabled"):  # Only OpenRouter's are asked.
        body["reasoning"] = {"enabled": True}
    return body


def function_of(tool: dict[str, Any]) -> dict[str, Any]:
    return {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}


def _messages(message: Message) -> Iterator[dict[str, Any]]:
    def blocks(kind: str) -> list[Block]:
        return [block for block in message["content"] if block["type"] == kind]

    if message["role"] == "user":
        for result in blocks("tool_result"):
            yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": result["content"]}
        if texts := blocks("text"):
            yield {"role": "user", "content": texts}
        return
    reply: dict[str, Any] = {"role": "assistant", "content": "".join(each["text"] for each in blocks("text"))}
    for thought in blocks("thinking"):
        if signature := thought.get("signature"):
            reply["reasoning_details"] = json.loads(signature.removeprefix(SIGNED))
        else:
            reply["reasoning_content"] = thought["thinking"]
    if calls := blocks("tool_use"):
        reply |= {"content": reply["content"] or None, "tool_calls": [_call(each) for each in calls]}
    yield reply


def _call(block: Block) -> dict[str, Any]:
    function = {"name": block["name"], "arguments": json.dumps(block["input"], ensure_ascii=False)}
    call = {"id": block["id"], "type": "function", "function": function}
    if signature := block.get(SEAL, {}).get("signature"):
        call["extra_content"] = {"google": {"thought_signature": signature}}
    return call


class ChatAssembly(Assembly):
    def __init__(self) -> None:
        super().__init__()
        self._ids: dict[int, str] = {}
        self._details: list[dict[str, Any]] = []

    def content(self, taken_ids: set[str]) -> list[Block]:
        if self._details:
            self._blocks[self._thought()]["signature"] = SIGNED + json.dumps(self._details)
        return super().content(taken_ids)

    def _read(self, event: dict[str, Any]) -> Iterator[Delta]:
        if error := event.get("error"):
            raise BrokenStream(str(error.get("message") if isinstance(error, dict) else error))
        if usage := event.get("usage"):
            self._count_as_openai(
                usage.get("prompt_tokens"), usage.get("prompt_tokens_details"), usage.get("completion_tokens")
            )
        for choice in event.get("choices") or []:
            yield from self._read_delta(choice.get("delta") or {})
            if reason := choice.get("finish_reason"):
                self._stop_reason = self._stop_reason or _STOP_REASONS.get(reason, "end_turn")

    def _read_delta(self, delta: dict[str, Any]) -> Iterator[Delta]:
        if text := delta.get("reasoning_content") or delta.get("reasoning"):
            yield self._write(self._thought(), "thinking", text)
        for detail in delta.get("reasoning_details") or []:
            self._add_detail(detail)
        if text := delta.get("content") or delta.get("refusal"):
            yield self._write(self._place_of("text", type="text"), "text", text)
        for call in delta.get("tool_calls") or []:
            # Some servers give every call the same index, and others give every call the same id.
            position, function = call.get("index", 0), call.get("function") or {}
            id = self._ids[position] = call.get("id") or self._ids.get(position, "")
            index = self._place_of((position, id), type="tool_use", id=id, name="")
            self._blocks[index]["name"] = function.get("name") or self._blocks[index]["name"]
            if signature := (call.get("extra_content") or {}).get("google", {}).get("thought_signature"):
                self._blocks[index][SEAL] = {"signature": signature}
            if text := function.get("arguments"):
                yield self._write_arguments(index, text if isinstance(text, str) else json.dumps(text))

    def _thought(self) -> int:
        return self._place_of("thinking", type="thinking", thinking="", signature="")

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """Its text comes in pieces, and must go back whole."""
        field = str(detail.get("type")).removeprefix("reasoning.")
        last = self._details[-1] if self._details else {}
        is_continued = all(last.get(name) == detail.get(name) for name in ("type", "index"))
        if is_continued and field in ("text", "summary"):
            text = (last.get(field) or "") + (detail.get(field) or "")
            last |= {name: value for name, value in detail.items() if value} | {field: text}
        else:
            self._details.append(dict(detail))
