"""OpenAI's Responses API, used without storing anything."""

import json
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, groupby

from agents.evals.scripted import rules
from agents.evals.scripted.answer import Answer, Piece
from agents.evals.scripted.meter import Bill, Part, PromptCache
from agents.evals.scripted.openai_wire import OpenAIWire
from agents.evals.scripted.script import Prompt
from agents.evals.scripted.signatures import seal
from agents.evals.scripted.wire import Frame, Json
from agents.harness.model import Block, Message

LEAST_OUTPUT_TOKENS = 16
_UNFINISHED = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}


class ResponsesWire(OpenAIWire):
    def read(self, body: Json) -> Prompt:
        parts = [part for item in body["input"] for part in _blocks(item)]
        messages = [
            Message(role=role, content=[block for _, block in same])
            for role, same in groupby(parts, key=lambda part: part[0])
        ]
        names = [tool["name"] for tool in body.get("tools") or []]
        return Prompt(body["model"], body.get("instructions") or "", messages, names, body)

    def admit(self, prompt: Prompt, cache: PromptCache) -> Bill:
        body = prompt.body
        rules.require(prompt.messages, "Invalid 'input': empty array.")
        rules.require(
            body.get("max_output_tokens", LEAST_OUTPUT_TOKENS) >= LEAST_OUTPUT_TOKENS,
            f"Invalid 'max_output_tokens': Expected a value >= {LEAST_OUTPUT_TOKENS}.",
        )
        for item in body["input"]:
            if item.get("type") == "reasoning":
                rules.require(
                    item.get("encrypted_content") == seal(item["id"]),
                    f"invalid_encrypted_content: The encrypted content for item {item['id']} could not be verified.",
                )
        rules.check_tool_names(prompt.tool_names, longest=64)
        rules.check_tool_pairs(prompt)
        parts = [*(body.get("tools") or []), {"type": "text", "text": prompt.system}, *body["input"]]
        return cache.bill_automatically(prompt.model, [Part(part) for part in parts])

    def whole(self, prompt: Prompt, answer: Answer, bill: Bill) -> Json:
        why = _UNFINISHED.get(answer.stop_reason)
        return {
            "id": f"resp_{uuid.uuid4().hex}",
            "object": "response",
            "created_at": int(time.time()),
            "model": prompt.model,
            "status": "incomplete" if why else "completed",
            "incomplete_details": {"reason": why} if why else None,
            "output": [_item(prompt, piece) for piece in _pieces(answer)],
            "usage": {
                "input_tokens": bill.total,
                "input_tokens_details": {"cached_tokens": bill.read},
                "output_tokens": answer.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": bill.total + answer.output_tokens,
            },
        }

    def frames(self, prompt: Prompt, answer: Answer, bill: Bill) -> Iterator[Frame]:
        whole, numbers = self.whole(prompt, answer, bill), count()

        def event(name: str, **fields: object) -> Frame:
            kind = f"response.{name}"
            return Frame({"type": kind, "sequence_number": next(numbers), **fields}, kind)

        yield event("created", response=whole | {"status": "in_progress", "output": [], "usage": None})
        for index, (piece, item) in enumerate(zip(_pieces(answer), whole["output"], strict=True)):
            blanks: Json = {"content": [], "arguments": "", "encrypted_content": None}
            opening = {key: blanks.get(key, value) for key, value in item.items()}
            yield event("output_item.added", output_index=index, item=opening)
            where = {"output_index": index, "item_id": item["id"], "content_index": 0}
            if name := {"text": "output_text", "tool_use": "function_call_arguments"}.get(piece.kind):
                for chunk in replace(piece, text=item.get("arguments", piece.text)).chunks:
                    yield replace(event(f"{name}.delta", delta=chunk, **where), is_chunk=True)
            yield event("output_item.done", output_index=index, item=item)
        yield event(whole["status"], response=whole)

    def overloaded(self) -> Frame:
        return Frame({"type": "error", "code": "server_error", "message": "Overloaded"}, "error")


def _blocks(item: Json) -> list[tuple[str, Block]]:
    """Each with its role."""
    match item.get("type", "message"):
        case "message":
            content = [{"text": item["content"]}] if isinstance(item["content"], str) else item["content"]
            return [(item["role"], {"type": "text", "text": each["text"]}) for each in content]
        case "function_call":
            call = {"id": item["call_id"], "name": item["name"], "input": json.loads(item["arguments"])}
            return [("assistant", {"type": "tool_use", **call})]
        case "function_call_output":
            return [
                ("user", {"type": "tool_result", "tool_use_id": item["call_id"], "content": item["output"]})
            ]
    rules.require(item["type"] == "reasoning", f"Invalid value: {item['type']!r}.")
    return []


def _pieces(answer: Answer) -> list[Piece]:
    return [piece for piece in answer.pieces if piece.kind != "redacted_thinking"]


def _item(prompt: Prompt, piece: Piece) -> Json:
    id = uuid.uuid4().hex
    if piece.kind == "thinking":
        is_asked_for = "reasoning.encrypted_content" in (prompt.body.get("include") or [])
        sealed = seal(f"rs_{id}") if is_asked_for else None
        return {"type": "reasoning", "id": f"rs_{id}", "summary": [], "encrypted_content": sealed}
    if piece.kind == "text":
        content = [{"type": "output_text", "text": piece.text, "annotations": []}]
        return {
            "type": "message",
            "id": f"msg_{id}",
            "role": "assistant",
            "status": "completed",
            "content": content,
        }
    call = {"call_id": f"call_{piece.id}", "name": piece.tool, "arguments": _arguments(prompt, piece)}
    return {"type": "function_call", "id": f"fc_{id}", **call}


def _arguments(prompt: Prompt, piece: Piece) -> str:
    """Unless a tool says that it is not strict, every argument is required, and the model makes them up."""
    for tool in prompt.body.get("tools") or []:
        if tool["name"] == piece.tool and tool.get("strict") is not False:
            return json.dumps(
                dict.fromkeys(tool["parameters"].get("properties", ()), "") | json.loads(piece.text)
            )
    return piece.text
