"""Google's `streamGenerateContent`."""

import json
from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Any

from agents.evals.scripted import rules
from agents.evals.scripted.answer import Answer
from agents.evals.scripted.meter import Bill, Part, PromptCache
from agents.evals.scripted.script import Prompt
from agents.evals.scripted.signatures import seal
from agents.evals.scripted.wire import Frame, Json
from agents.harness.model import Block, Message

_FINISH_REASONS = {"max_tokens": "MAX_TOKENS", "refusal": "SAFETY"}


class GeminiWire:
    def key(self, headers: Mapping[str, str]) -> str:
        return headers.get("x-goog-api-key", "")

    def read(self, body: Json) -> Prompt:
        calls, results = count(), count()  # A result follows its call by order, not by id.

        def block(part: Json) -> Block:
            if call := _field(part, "functionCall", "function_call"):
                return {
                    "type": "tool_use",
                    "id": f"c{next(calls)}",
                    "name": call["name"],
                    "input": call["args"],
                }
            if result := _field(part, "functionResponse", "function_response"):
                text = result["response"].get("content") or json.dumps(result["response"])
                return {"type": "tool_result", "tool_use_id": f"c{next(results)}", "content": text}
            return {"type": "text", "text": part["text"]}

        messages = [
            Message(
                role="assistant" if each.get("role") == "model" else "user",
                content=[block(part) for part in each["parts"] if not part.get("thought")],
            )
            for each in body["contents"]
        ]
        system = (_field(body, "systemInstruction", "system_instruction") or {}).get("parts", [])
        tools = (
            _field(each, "functionDeclarations", "function_declarations") for each in body.get("tools", [])
        )
        names = [function["name"] for functions in tools for function in functions]
        return Prompt(body["model"], "\n".join(part["text"] for part in system), messages, names, body)

    def admit(self, prompt: Prompt, cache: PromptCache) -> Bill:
        rules.check_tool_pairs(prompt)
        contents = prompt.body["contents"]
        turn = takewhile(
            lambda each: each.get("role") == "model" or "text" not in each["parts"][-1], contents[::-1]
        )
        for message in turn if "gemini-3" in prompt.model else ():
            calls = [part for part in message["parts"] if _field(part, "functionCall", "function_call")]
            rules.require(
                not calls or calls[0].get("thoughtSignature"), "Function call is missing a thought_signature."
            )
        parts = [{"type": "text", "text": prompt.system}, *prompt.body.get("tools", []), *contents]
        return cache.bill_automatically(prompt.model, [Part(part) for part in parts])

    def whole(self, prompt: Prompt, answer: Answer, bill: Bill) -> Json:
        return _reply(list(_parts(answer)), answer, bill)

    def frames(self, prompt: Prompt, answer: Answer, bill: Bill) -> Iterator[Frame]:
        for part in _parts(answer):
            yield Frame({"candidates": [{"content": {"role": "model", "parts": [part]}}]}, is_chunk=True)
        yield Frame(_reply([{"text": ""}], answer, bill))

    def error(self, status: int, message: str, code: str = "") -> Json:
        return {"error": {"code": status, "message": message, "status": code or "INVALID_ARGUMENT"}}

    def overloaded(self) -> Frame:
        return Frame(self.error(503, "Overloaded", "UNAVAILABLE"))


def _field(fields: Json, *spellings: str) -> Any:
    return next((fields[name] for name in spellings if name in fields), None)


def _parts(answer: Answer) -> Iterator[Json]:
    """A call comes whole, and only the first of a reply is signed."""
    yield from ({"text": chunk} for piece in answer.pieces if piece.kind == "text" for chunk in piece.chunks)
    for index, piece in enumerate(each for each in answer.pieces if each.kind == "tool_use"):
        call = {"functionCall": {"name": piece.tool, "args": json.loads(piece.text)}}
        yield call if index else call | {"thoughtSignature": seal(piece.id)}


def _reply(parts: list[Json], answer: Answer, bill: Bill) -> Json:
    reason = _FINISH_REASONS.get(answer.stop_reason, "STOP")
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": bill.total,
            "cachedContentTokenCount": bill.read,
            "candidatesTokenCount": answer.output_tokens,
            "totalTokenCount": bill.total + answer.output_tokens,
        },
    }
