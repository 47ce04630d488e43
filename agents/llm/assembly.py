"""Builds a reply from the Messages API's server-sent events."""

import json
import re
import uuid
from collections.abc import Iterator
from typing import Any

from agents.harness.model import Block, Delta, Usage
from workspace.common.text import storable, storable_json

MAX_ARGUMENT_DEPTH = 100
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

    def feed(self, chunk: bytes) -> Iterator[Delta]:
        *lines, self._pending = (self._pending + chunk).split(b"\n")
        for line in lines:
            field, _, data = line.partition(b":")
            if (
                field == b"data"
                and data.lstrip().startswith(b"{")
                and (delta := self._apply(json.loads(data)))
            ):
                yield delta

    @property
    def stop_reason(self) -> str:
        if not self._stop_reason:
            raise BrokenStream("the stream ended before the reply did")
        return _STOP_REASONS.get(self._stop_reason, self._stop_reason)

    @property
    def usage(self) -> Usage:
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        uncached, read, written, output = (self._usage.get(name, 0) for name in names)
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
                content.append(
                    {"type": "tool_use", "id": id, "name": storable(block["name"]), "input": arguments}
                )
            elif block["type"] in ("thinking", "redacted_thinking"):
                content.append(block)
        return content

    def _apply(self, event: dict[str, Any]) -> Delta | None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = block = dict(event["content_block"])
                if block["type"] == "text" and block.get("text"):
                    return Delta("text", block["text"])
            case "content_block_delta":
                return self._extend(event["index"], event["delta"])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._count(event.get("usage"))
            case "error":
                raise BrokenStream(str(event["error"].get("message")))
        return None

    def _extend(self, index: int, delta: dict[str, Any]) -> Delta | None:
        block = self._blocks[index]
        if delta["type"] == "input_json_delta":
            self._arguments[index] = self._arguments.get(index, "") + delta["partial_json"]
            return Delta("arguments", delta["partial_json"], block.get("name", ""), index)
        if (field := delta["type"].removesuffix("_delta")) in ("text", "thinking", "signature"):
            block[field] = block.get(field, "") + delta[field]
            return None if field == "signature" else Delta(field, delta[field])
        return None

    def _count(self, usage: dict[str, Any] | None) -> None:
        self._usage |= {
            name: count for name, count in (usage or {}).items() if isinstance(count, int) and count
        }


def _parse_arguments(text: str) -> dict[str, Any]:
    """Unusable arguments become none at all, so that the tool's own check tells the model what it needs."""
    try:
        level = [arguments := json.loads(text)]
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
