"""A scripted reply as blocks of text, cut to the request's token limit."""

import json
import uuid
from dataclasses import dataclass, replace

from agents.evals.scripted.meter import BYTES_PER_TOKEN, tokens_in
from agents.evals.scripted.script import Prompt, Say

CHUNK_CHARACTERS = 16


@dataclass(frozen=True)
class Piece:
    #: The type of an Anthropic content block.
    kind: str
    #: For `tool_use`, the arguments as JSON.
    text: str
    tool: str = ""
    id: str = ""

    @property
    def chunks(self) -> list[str]:
        return [self.text[at : at + CHUNK_CHARACTERS] for at in range(0, len(self.text), CHUNK_CHARACTERS)]


@dataclass(frozen=True)
class Answer:
    pieces: list[Piece]
    stop_reason: str
    output_tokens: int


def compose(say: Say, prompt: Prompt) -> Answer:
    limits = (prompt.body.get(f"max_{kind}tokens") for kind in ("", "completion_", "output_"))
    max_tokens = next(filter(None, limits), None)
    if prompt.is_told_not_to_think:
        say = replace(say, thinking="", redacted_thinking=False)
    pieces = [Piece("thinking", say.thinking)] if say.thinking else []
    if say.redacted_thinking:
        pieces.append(Piece("redacted_thinking", ""))
    if say.text:
        pieces.append(Piece("text", say.text))
    for call in say.calls:
        arguments = call.arguments
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        pieces.append(Piece("tool_use", text, call.name, call.id or uuid.uuid4().hex[:24]))

    size = 0
    for index, piece in enumerate(pieces):
        encoded = piece.text.encode(errors="replace")
        if max_tokens is not None and size + len(encoded) > max_tokens * BYTES_PER_TOKEN:
            kept = encoded[: max_tokens * BYTES_PER_TOKEN - size].decode(errors="ignore")
            return Answer([*pieces[:index], replace(piece, text=kept)], "max_tokens", max_tokens)
        size += len(encoded)
    stop_reason = "refusal" if say.refusal else "tool_use" if say.calls else "end_turn"
    return Answer(pieces, stop_reason, max(1, tokens_in(size)))
