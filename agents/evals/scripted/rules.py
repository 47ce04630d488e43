"""What the vendors refuse, in their words where those are known."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import Any

from agents.evals.scripted.meter import LIFETIMES, Part
from agents.evals.scripted.script import Prompt
from agents.evals.scripted.signatures import sign
from agents.evals.scripted.traits import traits_of
from agents.harness.model import Block

MAX_CACHE_MARKS = 4
MIN_THINKING_BUDGET = 1024
_THINKING = ("thinking", "redacted_thinking")
_BLOCK_TYPES = {
    "user": ("text", "image", "document", "tool_result"),
    "assistant": ("text", "tool_use", *_THINKING),
}


class Rejected(Exception):
    """The request would get a 400."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Rejected(message)


def check_tool_names(names: list[str], longest: int) -> None:
    pattern = f"^[a-zA-Z0-9_-]{{1,{longest}}}$"
    for index, name in enumerate(names):
        require(re.fullmatch(pattern, name), f"tools.{index}.name: String should match pattern '{pattern}'")
    require(not _repeated(names), "tools: Tool names must be unique.")


def check_tool_pairs(prompt: Prompt) -> None:
    # The API joins consecutive messages of one role.
    turns = [
        [block for message in messages for block in message["content"]]
        for _, messages in groupby(prompt.messages, key=lambda message: message["role"])
    ]
    repeated = _repeated(call for turn in turns for call in _ids(turn, "tool_use", "id"))
    require(not repeated, f"messages: `tool_use` ids must be unique: {repeated}")
    for before, turn in pairwise([[], *turns, []]):
        calls, results = _ids(before, "tool_use", "id"), _ids(turn, "tool_result", "tool_use_id")
        unexpected = ", ".join(result for result in results if result not in calls)
        require(
            not unexpected,
            f"messages: unexpected `tool_use_id` found in `tool_result` blocks: {unexpected}. Each "
            "`tool_result` block must have a corresponding `tool_use` block in the previous message.",
        )
        unanswered = ", ".join(call for call in calls if call not in results)
        require(
            not unanswered,
            f"messages: `tool_use` ids were found without `tool_result` blocks immediately after: {unanswered}.",
        )
        require(not _repeated(results), "messages: each `tool_use` must have a single result.")
        require(
            all(block["type"] == "tool_result" for block in turn[: len(results)]),
            "messages: `tool_result` blocks must come first in their message.",
        )


def check_blocks(prompt: Prompt) -> None:
    for index, message in enumerate(prompt.messages):
        role = message["role"]
        require(role in _BLOCK_TYPES, f"messages.{index}.role: Input should be 'user' or 'assistant'")
        require(message["content"], f"messages.{index}: all messages must have non-empty content")
        for position, block in enumerate(message["content"]):
            where, kind = f"messages.{index}.content.{position}", block["type"]
            require(kind in _BLOCK_TYPES[role], f"{where}: `{kind}` blocks can't be in `{role}` messages")
            if kind == "text":
                require(block["text"].strip(), f"{where}: text content blocks must be non-empty")
            elif kind == "tool_use":
                require(
                    isinstance(block["input"], dict), f"{where}.input: Input should be a valid dictionary"
                )
                require(
                    re.fullmatch("[a-zA-Z0-9_-]+", block["id"]),
                    f"{where}.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
                )
            elif kind == "tool_result" and block.get("is_error"):
                require(block.get("content"), f"{where}: content cannot be empty if `is_error` is true")
            elif kind in _THINKING:
                seal = "signature" if kind == "thinking" else "data"
                require(
                    block.get(seal) == sign(prompt, index, position, block.get("thinking", "")),
                    f"{where}: Invalid `{seal}` in `{kind}` block",
                )


def check_cache_marks(parts: list[Part]) -> None:
    marked = [part for part in parts if part.ttl]
    require(
        len(marked) <= MAX_CACHE_MARKS,
        f"A maximum of {MAX_CACHE_MARKS} blocks with cache_control may be provided. Found {len(marked)}.",
    )
    for part in marked:
        require(part.block["cache_control"].get("type") == "ephemeral", "cache_control.type: not 'ephemeral'")
        require(part.ttl in LIFETIMES, "cache_control.ttl: Input should be '5m' or '1h'")
        require(part.block.get("type") not in _THINKING, "cache_control cannot be set on thinking blocks")
    require(
        ("5m", "1h") not in pairwise(part.ttl for part in marked),
        "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block",
    )


def check_thinking(body: dict[str, Any]) -> None:
    thinking = body.get("thinking") or {"type": "disabled"}
    traits, effort = traits_of(body["model"]), (body.get("output_config") or {}).get("effort")
    require(
        not body.get("thinking") or thinking["type"] in traits.thinking_types,
        f"{thinking['type']} thinking is not supported on this model",
    )
    require(not effort or traits.effort, "This model does not support the effort parameter.")
    require(effort in (None, "low", "medium", "high", "xhigh", "max"), "output_config.effort: unknown value")
    if body.get("thinking") and thinking["type"] in ("disabled", "between_tools"):
        require(len(thinking) == 1, f"thinking.{thinking['type']}: Extra inputs are not permitted")
        require(effort not in ("xhigh", "max"), f"output_config.effort: {effort} needs thinking")
    if thinking["type"] == "enabled":
        require(
            thinking["budget_tokens"] >= MIN_THINKING_BUDGET,
            f"thinking.enabled.budget_tokens: Input should be greater than or equal to {MIN_THINKING_BUDGET}",
        )
        require(
            body["max_tokens"] > thinking["budget_tokens"],
            "`max_tokens` must be greater than `thinking.budget_tokens`.",
        )
        require(
            (body.get("tool_choice") or {}).get("type") not in ("any", "tool"),
            "Thinking may not be enabled when tool_choice forces tool use.",
        )


def _ids(blocks: list[Block], kind: str, key: str) -> list[str]:
    return [block[key] for block in blocks if block["type"] == kind]


def _repeated(names: Iterable[str]) -> str:
    return ", ".join(name for name, count in Counter(names).items() if count > 1)
