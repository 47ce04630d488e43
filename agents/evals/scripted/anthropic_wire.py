"""Anthropic's Messages API."""

import json
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace

from agents.evals.scripted import rules
from agents.evals.scripted.answer import Answer, Piece
from agents.evals.scripted.meter import Bill, Part, PromptCache
from agents.evals.scripted.script import Prompt, blocks_of, text_of, unmarked
from agents.evals.scripted.signatures import sign
from agents.evals.scripted.traits import traits_of
from agents.evals.scripted.wire import Frame, Json
from agents.harness.model import Block, Message

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_DELTAS = {
    "text": ("text_delta", "text"),
    "thinking": ("thinking_delta", "thinking"),
    "tool_use": ("input_json_delta", "partial_json"),
}


class AnthropicWire:
    def key(self, headers: Mapping[str, str]) -> str:
        return headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")

    def read(self, body: Json) -> Prompt:
        messages = [
            Message(role=message["role"], content=[unmarked(each) for each in blocks_of(message["content"])])
            for message in body["messages"]
        ]
        names = [tool["name"] for tool in body.get("tools") or []]
        return Prompt(body["model"], text_of(body.get("system")), messages, names, body)

    def admit(self, prompt: Prompt, cache: PromptCache) -> Bill:
        body = prompt.body
        rules.require(
            type(body["max_tokens"]) is int and body["max_tokens"] > 0, "max_tokens: must be 1 or more"
        )
        rules.require(prompt.messages, "messages: at least one message is required")
        if isinstance(body.get("system"), list):
            rules.require(
                all(block["text"].strip() for block in body["system"]),
                "system: text content blocks must be non-empty",
            )
        for index, tool in enumerate(body.get("tools") or []):
            schema = tool["input_schema"]
            rules.require(
                schema.get("type") == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf"},
                f"tools.{index}.input_schema: must be an object, without oneOf, allOf or anyOf at the top level",
            )
        rules.check_tool_names(prompt.tool_names, longest=128)
        rules.check_blocks(prompt)
        rules.check_tool_pairs(prompt)
        rules.check_thinking(body)
        parts = _parts(prompt)
        rules.check_cache_marks(parts)
        bill = cache.bill_by_marks(prompt.model, parts)
        window = traits_of(prompt.model).context_window
        rules.require(bill.total <= window, f"prompt is too long: {bill.total} tokens > {window} maximum")
        return bill

    def whole(self, prompt: Prompt, answer: Answer, bill: Bill) -> Json:
        return {
            "id": f"msg_{uuid.uuid4().hex[:24]}",
            "type": "message",
            "role": "assistant",
            "model": prompt.model,
            "content": [_block(prompt, index, piece) for index, piece in enumerate(answer.pieces)],
            "stop_reason": answer.stop_reason,
            "stop_sequence": None,
            "usage": {
                "input_tokens": bill.uncached,
                "cache_read_input_tokens": bill.read,
                "cache_creation_input_tokens": bill.written,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": bill.written - bill.written_for_an_hour,
                    "ephemeral_1h_input_tokens": bill.written_for_an_hour,
                },
                "output_tokens": answer.output_tokens,
            },
        }

    def frames(self, prompt: Prompt, answer: Answer, bill: Bill) -> Iterator[Frame]:
        whole = self.whole(prompt, answer, bill)
        usage = {**whole["usage"], "output_tokens": 1}
        yield _event("message_start", message={**whole, "content": [], "stop_reason": None, "usage": usage})
        yield _event("ping")
        eager = {tool["name"] for tool in prompt.body.get("tools") or [] if tool.get("eager_input_streaming")}
        for index, (piece, block) in enumerate(zip(answer.pieces, whole["content"], strict=True)):
            blanks: Json = {"text": "", "thinking": "", "signature": "", "input": {}}
            opening = {key: blanks.get(key, value) for key, value in block.items()}
            yield _event("content_block_start", index=index, content_block=opening)
            is_hidden = piece.kind == "thinking" and not block["thinking"]
            is_held = piece.kind == "tool_use" and piece.tool not in eager
            for chunk in piece.chunks:
                kind, key = _DELTAS[piece.kind]
                frame = _event("content_block_delta", index=index, delta={"type": kind, key: chunk})
                yield replace(_event("ping") if is_hidden else frame, is_chunk=True, is_held=is_held)
            if piece.kind == "thinking":
                delta = {"type": "signature_delta", "signature": block["signature"]}
                yield _event("content_block_delta", index=index, delta=delta)
            yield _event("content_block_stop", index=index)
        yield _event(
            "message_delta",
            delta={"stop_reason": answer.stop_reason, "stop_sequence": None},
            usage={"output_tokens": answer.output_tokens},
        )
        yield _event("message_stop")

    def error(self, status: int, message: str, code: str = "") -> Json:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        details = {"details": {"error_code": code}} if code else {}
        return {"type": "error", "error": {"type": kind, "message": message, **details}}

    def overloaded(self) -> Frame:
        return Frame(self.error(529, "Overloaded"), "error")


def _event(name: str, **fields: object) -> Frame:
    return Frame({"type": name, **fields}, name)


def _block(prompt: Prompt, index: int, piece: Piece) -> Block:
    if piece.kind == "text":
        return {"type": "text", "text": piece.text}
    if piece.kind == "tool_use":
        try:
            arguments = json.loads(piece.text)
        except ValueError:
            arguments = {}
        return {"type": "tool_use", "id": f"toolu_{piece.id}", "name": piece.tool, "input": arguments}
    usually = "omitted" if traits_of(prompt.model).hides_thinking else "summarized"
    text = piece.text if (prompt.body.get("thinking") or {}).get("display", usually) == "summarized" else ""
    signature = sign(prompt, len(prompt.messages), index, text)
    if piece.kind == "thinking":
        return {"type": "thinking", "thinking": text, "signature": signature}
    return {"type": "redacted_thinking", "data": signature}


def _parts(prompt: Prompt) -> list[Part]:
    body = prompt.body
    parts = [Part(tool, "tool") for tool in body.get("tools") or []]
    parts += [Part(block, "system") for block in blocks_of(body.get("system") or None)]
    # A change to any of these loses the cached messages, but not the tools or the system prompt.
    has_images = any(block["type"] == "image" for each in prompt.messages for block in each["content"])
    settings = [body.get("thinking"), body.get("output_config"), body.get("tool_choice"), has_images]
    thinking_from = 0 if traits_of(prompt.model).keeps_thinking else _start_of_turn(prompt)
    for index, message in enumerate(body["messages"]):
        for block in blocks_of(message["content"]):
            if index >= thinking_from or block["type"] not in ("thinking", "redacted_thinking"):
                parts.append(Part(block, [message["role"], settings]))
    if body.get("cache_control"):
        parts[-1] = Part({"cache_control": body["cache_control"], **parts[-1].block}, parts[-1].context)
    return parts


def _start_of_turn(prompt: Prompt) -> int:
    starts = (
        index
        for index, message in enumerate(prompt.messages)
        if message["role"] == "user" and any(block["type"] != "tool_result" for block in message["content"])
    )
    return max(starts, default=0)
