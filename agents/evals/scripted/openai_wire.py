"""OpenAI's chat completions, and OpenRouter's use of them for Claude."""

import json
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from itertools import takewhile

from agents.evals.scripted import rules
from agents.evals.scripted.answer import Answer, Piece
from agents.evals.scripted.meter import Bill, Part, PromptCache
from agents.evals.scripted.script import Prompt, blocks_of, text_of, unmarked
from agents.evals.scripted.signatures import seal
from agents.evals.scripted.traits import traits_of
from agents.evals.scripted.wire import Frame, Json
from agents.harness.model import Block, Message

_SYSTEM_ROLES = ("system", "developer")
_ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
_TOO_LONG = "This model's maximum context length is"
_FINISH_REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}


class OpenAIWire:
    def key(self, headers: Mapping[str, str]) -> str:
        return headers.get("api-key") or headers.get("authorization", "").removeprefix("Bearer ")

    def read(self, body: Json) -> Prompt:
        system: list[str] = []
        messages: list[Message] = []
        previous_role = None
        for index, message in enumerate(body["messages"]):
            role = message["role"]
            if role in _SYSTEM_ROLES:
                system.append(text_of(message["content"]))
            elif role == "tool":
                if previous_role != "tool":
                    messages.append(Message(role="user", content=[]))
                text, call = text_of(message["content"]), message["tool_call_id"]
                messages[-1]["content"].append({"type": "tool_result", "tool_use_id": call, "content": text})
            else:
                rules.require(
                    role in ("user", "assistant"), f"messages.{index}.role: Invalid value: {role!r}"
                )
                blocks = [unmarked(block) for block in blocks_of(message.get("content") or None)]
                blocks += [_tool_use(call) for call in message.get("tool_calls") or []]
                messages.append(Message(role=role, content=blocks))
            previous_role = role
        names = [tool["function"]["name"] for tool in body.get("tools") or []]
        return Prompt(body["model"], "\n".join(system), messages, names, body)

    def admit(self, prompt: Prompt, cache: PromptCache) -> Bill:
        rules.require(prompt.messages, "Invalid 'messages': empty array.")
        rules.require(all(each["content"] for each in prompt.messages), "Invalid 'content': it is empty.")
        rules.require(prompt.body.get("tools") != [], "Invalid 'tools': empty array.")
        for key in ("max_tokens", "max_completion_tokens"):
            limit = prompt.body.get(key)
            rules.require(limit is None or (type(limit) is int and limit > 0), f"{key}: must be 1 or more")
        is_openais = not _is_openrouter(prompt)
        rules.require(
            not (is_openais and traits_of(prompt.model).thinks_unasked and "max_tokens" in prompt.body),
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        )
        if is_openais and prompt.tool_names and re.match(r"gpt-(5\.[6-9]|[6-9])", prompt.model):
            rules.require(
                prompt.body.get("reasoning_effort") == "none",
                f"Function tools with reasoning_effort are not supported for {prompt.model} in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            )
        for call in _calls_to_sign(prompt):
            rules.require(
                _details(call["id"])[0] in call["reasoning_details"],
                "Function call is missing a thought_signature.",
            )
        rules.check_tool_names(prompt.tool_names, longest=64)
        rules.check_tool_pairs(prompt)
        parts = _parts(prompt.body)
        if "claude" in prompt.model:
            rules.check_cache_marks(parts)
            bill = cache.bill_by_marks(prompt.model, parts)
        else:
            bill = cache.bill_automatically(prompt.model, parts)
        window = traits_of(prompt.model).context_window
        rules.require(
            bill.total <= window,
            f"{_TOO_LONG} {window} tokens. However, your messages resulted in {bill.total} tokens.",
        )
        return bill

    def whole(self, prompt: Prompt, answer: Answer, bill: Bill) -> Json:
        message: Json = {"role": "assistant", "content": None}
        for piece in answer.pieces:
            if piece.kind == "tool_use":
                message.setdefault("tool_calls", []).append(_tool_call(piece, piece.text))
            elif piece.text:
                message[_text_field(prompt, piece)] = piece.text
        choice = {"index": 0, "message": message, "finish_reason": _FINISH_REASONS[answer.stop_reason]}
        return {**_envelope(prompt, "chat.completion"), "choices": [choice], "usage": _usage(answer, bill)}

    def frames(self, prompt: Prompt, answer: Answer, bill: Bill) -> Iterator[Frame]:
        envelope = _envelope(prompt, "chat.completion.chunk")

        def frame(delta: Json, is_chunk: bool = False, finish_reason: str | None = None) -> Frame:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            return Frame({**envelope, "choices": [choice]}, is_chunk=is_chunk)

        yield frame({"role": "assistant", "content": ""})
        for piece in answer.pieces:
            if piece.kind != "tool_use":
                yield from (frame({_text_field(prompt, piece): chunk}, True) for chunk in piece.chunks)
        for index, piece in enumerate(each for each in answer.pieces if each.kind == "tool_use"):
            if index == 0 and "google/gemini-3" in prompt.model:
                yield frame({"reasoning_details": _details(f"call_{piece.id}")})
            yield frame({"tool_calls": [{"index": index, **_tool_call(piece, "")}]})
            for chunk in piece.chunks:
                yield frame({"tool_calls": [{"index": index, "function": {"arguments": chunk}}]}, True)
        yield frame({}, finish_reason=_FINISH_REASONS[answer.stop_reason])
        if _is_openrouter(prompt) or (prompt.body.get("stream_options") or {}).get("include_usage"):
            yield Frame({**envelope, "choices": [], "usage": _usage(answer, bill)})
        yield Frame("[DONE]")

    def error(self, status: int, message: str, code: str = "") -> Json:
        kind = "server_error" if status >= 500 else "requests" if status == 429 else "invalid_request_error"
        named = (
            "context_length_exceeded" if message.startswith(_TOO_LONG) else code or _ERROR_CODES.get(status)
        )
        return {"error": {"message": message, "type": kind, "param": None, "code": named}}

    def overloaded(self) -> Frame:
        return Frame({"error": {"message": "Overloaded", "type": "server_error", "param": None, "code": 503}})


def _is_openrouter(prompt: Prompt) -> bool:
    # Its models are named `vendor/model`.
    return "/" in prompt.model


def _details(call_id: str) -> list[Json]:
    """How OpenRouter passes on Gemini's signature."""
    return [{"type": "reasoning.encrypted", "id": call_id, "data": seal(call_id), "index": 0}]


def _calls_to_sign(prompt: Prompt) -> list[Json]:
    """The first call of each of Gemini's replies since the user last spoke."""
    if "google/gemini-3" not in prompt.model:
        return []
    turn = takewhile(lambda message: message["role"] != "user", reversed(prompt.body["messages"]))
    return [
        {"id": message["tool_calls"][0]["id"], "reasoning_details": message.get("reasoning_details") or []}
        for message in turn
        if message.get("tool_calls")
    ]


def _text_field(prompt: Prompt, piece: Piece) -> str:
    if piece.kind == "text":
        return "content"
    return "reasoning" if _is_openrouter(prompt) else "reasoning_content"


def _envelope(prompt: Prompt, kind: str) -> Json:
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": kind,
        "created": int(time.time()),
        "model": prompt.model,
    }


def _tool_call(piece: Piece, arguments: str) -> Json:
    return {
        "id": f"call_{piece.id}",
        "type": "function",
        "function": {"name": piece.tool, "arguments": arguments},
    }


def _tool_use(call: Json) -> Block:
    name = call["function"]["name"]
    try:
        arguments = json.loads(call["function"]["arguments"])
    except ValueError as error:
        raise rules.Rejected(f"The arguments of the call to {name} are not valid JSON.") from error
    return {"type": "tool_use", "id": call["id"], "name": name, "input": arguments}


def _usage(answer: Answer, bill: Bill) -> Json:
    return {
        "prompt_tokens": bill.total,
        "completion_tokens": answer.output_tokens,
        "total_tokens": bill.total + answer.output_tokens,
        "prompt_tokens_details": {"cached_tokens": bill.read, "cache_write_tokens": bill.written},
    }


def _parts(body: Json) -> list[Part]:
    parts = [Part(tool, "tool") for tool in body.get("tools") or []]
    for message in body["messages"]:
        blocks = blocks_of(message.get("content") or None) + (message.get("tool_calls") or [])
        if blocks and message.get("cache_control"):
            blocks[-1] = {**blocks[-1], "cache_control": message["cache_control"]}
        parts += [Part(block, [message["role"], message.get("tool_call_id")]) for block in blocks]
    return parts
