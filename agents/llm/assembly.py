"""Builds a reply from server-sent events: those of the Messages API, unless a subclass reads another's."""

import json
import math
import re
import uuid
from collections.abc import Hashable, Iterator
from typing import Any, Literal

from agents.harness.model import Block, Delta, Request, Usage
from workspace.common.text import storable, storable_json

MAX_ARGUMENT_DEPTH = 100
#: For what a provider has not counted.
CHARS_PER_TOKEN = 4
#: Where a call holds Gemini's signature of the thinking behind it, as LiteLLM names it.
SEAL = "provider_specific_fields"
_STOP_REASONS = {
    "model_context_window_exceeded": "max_tokens",
    "stop_sequence": "end_turn",
    "pause_turn": "end_turn",
}


class BrokenStream(Exception):
    pass


class Assembly:
    def __init__(self) -> None:
        self._pending = b""
        self._blocks: dict[int, Block] = {}
        self._arguments: dict[int, str] = {}
        self._usage: dict[str, int] = {}
        self._stop_reason = ""
        self._places: dict[Hashable, int] = {}
        self._chars = 0

    def feed(self, chunk: bytes) -> Iterator[Delta]:
        *lines, self._pending = (self._pending + chunk).split(b"\n")
        for line in lines:
            field, _, data = line.partition(b":")
            if field == b"data" and data.lstrip().startswith(b"{"):
                for delta in self._read(json.loads(data)):
                    self._chars += len(delta.text)
                    yield delta

    @property
    def has_begun(self) -> bool:
        """From then on, the provider charges for the call."""
        return bool(self._usage or self._blocks)

    def check_whole(self) -> None:
        if not self._stop_reason:
            raise BrokenStream("the stream ended before the reply did")

    @property
    def stop_reason(self) -> str:
        return _STOP_REASONS.get(self._stop_reason, self._stop_reason)

    def usage(self, request: Request) -> Usage:
        """Estimated where the reply broke off before the provider's count, or has none."""
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        uncached, read, written, output = (self._usage.get(name, 0) for name in names)
        if not uncached + read + written:
            uncached = request.size // CHARS_PER_TOKEN
        if not (output and self._stop_reason):
            output = max(output, math.ceil(self._chars / CHARS_PER_TOKEN))
        return Usage(uncached, read, written, output)

    def content(self, taken_ids: set[str]) -> list[Block]:
        """Blocks that the provider will take back: no empty text, and each call with a fresh, valid id."""
        content: list[Block] = []
        for index, block in self._blocks.items():
            if block["type"] == "text" and block["text"].strip():
                content.append({"type": "text", "text": storable(block["text"])})
            elif block["type"] == "tool_use":
                id = block.get("id") or ""
                if id in taken_ids or not re.fullmatch(
                    r"[\w-]+", id, re.ASCII
                ):  # Local servers repeat theirs.
                    id = f"call_{uuid.uuid4().hex[:24]}"
                taken_ids.add(id)
                arguments = _parse_arguments(self._arguments.get(index) or json.dumps(block.get("input")))
                call = {"type": "tool_use", "id": id, "name": storable(block["name"]), "input": arguments}
                content.append(call | {SEAL: block[SEAL]} if block.get(SEAL) else call)
            elif block["type"] in ("thinking", "redacted_thinking"):
                content.append(block)
        return content

    def _read(self, event: dict[str, Any]) -> Iterator[Delta]:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = block = dict(event["content_block"])
                if block["type"] == "text" and block.get("text"):
                    yield Delta("text", block["text"])
            case "content_block_delta":
                index, delta = event["index"], event["delta"]
                if (field := delta["type"].removesuffix("_delta")) == "input_json":
                    yield self._write_arguments(index, delta["partial_json"])
                elif field in ("text", "thinking"):
                    yield self._write(index, field, delta[field])
                elif field == "signature":
                    self._blocks[index][field] = self._blocks[index].get(field, "") + delta[field]
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._count(event.get("usage"))
            case "error":
                raise BrokenStream(str(event["error"].get("message")))

    def _place_of(self, key: Hashable, **block: Any) -> int:
        """For formats that don't number their blocks. A new key opens this block."""
        index = self._places.setdefault(key, len(self._places))
        self._blocks.setdefault(index, block)
        return index

    def _write(self, index: int, kind: Literal["text", "thinking"], text: str) -> Delta:
        self._blocks[index][kind] = self._blocks[index].get(kind, "") + text
        return Delta(kind, text)

    def _write_arguments(self, index: int, text: str) -> Delta:
        self._arguments[index] = self._arguments.get(index, "") + text
        return Delta("arguments", text, self._blocks[index].get("name", ""), index)

    def _count_as_openai(self, prompt: int | None, cached: dict[str, Any] | None, output: int | None) -> None:
        """Its count of the prompt includes what the cache had a part in."""
        read, written = ((cached or {}).get(name) or 0 for name in ("cached_tokens", "cache_write_tokens"))
        counts = {"input_tokens": max(0, (prompt or 0) - read - written), "output_tokens": output}
        self._count(counts | {"cache_read_input_tokens": read, "cache_creation_input_tokens": written})

    def _count(self, usage: dict[str, Any] | None) -> None:
        self._usage |= {
            name: count for name, count in (usage or {}).items() if isinstance(count, int) and count
        }


def _parse_arguments(text: str) -> dict[str, Any]:
    """Unusable arguments become none at all, so that the tool's own check tells the model what it needs."""
    try:
        # Claude doesn't check what it streams eagerly, so a line break may stand unescaped.
        level = [arguments := json.loads(text, strict=False)]
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError):
        return {}
    for _ in range(MAX_ARGUMENT_DEPTH):
        children = (
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list)
        )
        level = [child for group in children for child in group]
    return storable_json(arguments) if isinstance(arguments, dict) and not level else {}
