"""Thinking signatures. They hold no state, so they stay valid when the server restarts."""

import base64
import hashlib
import json

from agents.evals.scripted.script import Prompt
from agents.evals.scripted.traits import traits_of


def sign(prompt: Prompt, message_index: int, block_index: int, thinking: str) -> str:
    """Covers the text and its place in the reply, so altering or moving a block breaks it."""
    covered: list[object] = [block_index, thinking]
    if traits_of(prompt.model).binds_prefix:
        tools = [{**tool, "cache_control": None} for tool in prompt.body.get("tools") or []]
        covered += [prompt.system, tools, prompt.messages[:message_index]]
    return seal(covered)


def seal(covered: object) -> str:
    return base64.b64encode(hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).digest()).decode()
