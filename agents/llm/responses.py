"""OpenAI's Responses API, where its newer models can both reason and call tools."""

import json
from collections.abc import Iterator
from typing import Any

from agents.harness.model import Delta, Message
from agents.llm.assembly import Assembly, BrokenStream
from agents.llm.chat_completions import function_of
from agents.llm.library import facts_about

#: Begins the signature of a thinking block that holds one of its reasoning items.
SIGNED = "responses:"
_STOP_REASONS = {"max_output_tokens": "max_tokens", "content_filter": "refusal"}


def may_reason(model: str) -> bool:
    """One that isn't in the table is taken to."""
    facts = facts_about(model.replace("/responses/", "/"))
    return not facts or bool(facts.get("supports_reasoning"))


def body_from(model: str, given: dict[str, Any]) -> dict[str, Any]:
    """`given` is in the Messages format, without cache marks."""
    body = {
        "input": [item for message in given["messages"] for item in _items(message)],
        "max_output_tokens": given["max_tokens"],
        # OpenAI keeps nothing, so the reasoning comes back sealed, for the next call to carry.
        "store": False,
    }
    if may_reason(model):
        body["include"] = ["reasoning.encrypted_content"]
    if "system" in given:
        body["instructions"] = given["system"]
    if "tools" in given:
        # Left unsaid, it is strict, and the model then fills in every optional argument.
        body["tools"] = [
            {"type": "function", **function_of(tool), "strict": False} for tool in given["tools"]
        ]
    if "output_config" in given:
        body["reasoning"] = given["output_config"]
    return body


def _items(message: Message) -> Iterator[dict[str, Any]]:
    texts = []
    for block in message["content"]:
        match block["type"]:
            case "text" if message["role"] == "user":
                texts.append({"type": "input_text", "text": block["text"]})
            case "text":
                yield {"role": "assistant", "content": block["text"]}
            case "thinking":
                yield json.loads(block["signature"].removeprefix(SIGNED))
            case "tool_use":
                arguments = json.dumps(block["input"], ensure_ascii=False)
                yield {
                    "type": "function_call",
                    "call_id": block["id"],
                    "name": block["name"],
                    "arguments": arguments,
                }
            case "tool_result":
                yield {
                    "type": "function_call_output",
                    "call_id": block["tool_use_id"],
                    "output": block["content"],
                }
    if texts:
        yield {"role": "user", "content": texts}


class ResponsesAssembly(Assembly):
    def _read(self, event: dict[str, Any]) -> Iterator[Delta]:
        position = event.get("output_index")
        match event.get("type", "").removeprefix("response."), event.get("item"):
            case "output_text.delta" | "refusal.delta", _:
                yield self._write(self._place_of(position, type="text"), "text", event["delta"])
            case "output_item.added", {"type": "function_call", "call_id": id, "name": name}:
                self._place_of(position, type="tool_use", id=id, name=name)
            case "function_call_arguments.delta", _:
                yield self._write_arguments(self._places[position], event["delta"])
            case "output_item.done", {
                "type": "function_call",
                "call_id": id,
                "name": name,
                "arguments": whole,
            }:
                self._arguments[self._place_of(position, type="tool_use", id=id, name=name)] = whole
            case "output_item.done", {"type": "reasoning", "id": id, "encrypted_content": str(sealed)}:
                item = {"type": "reasoning", "id": id, "summary": [], "encrypted_content": sealed}
                self._place_of(position, type="thinking", thinking="", signature=SIGNED + json.dumps(item))
            case "completed" | "incomplete", _:
                self._end(event["response"])
            case "failed" | "error", _:
                error = event.get("response", event).get("error") or event
                raise BrokenStream(str(error.get("message")))

    def _end(self, response: dict[str, Any]) -> None:
        usage = response.get("usage") or {}
        self._count_as_openai(
            usage.get("input_tokens"), usage.get("input_tokens_details"), usage.get("output_tokens")
        )
        has_calls = any(block["type"] == "tool_use" for block in self._blocks.values())
        why = (response.get("incomplete_details") or {}).get("reason", "")
        self._stop_reason = _STOP_REASONS.get(why, "tool_use" if has_calls else "end_turn")
