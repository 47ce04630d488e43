"""Keeps a tool's reply small enough to store, and to show to a model."""

import json
from dataclasses import replace
from typing import Any

from datasources.integrations.protocol import Reply
from workspace.common.text import storable, storable_json

REPLY_CHARS = 20_000
STRUCTURED_CHARS = 200_000


def bounded(reply: Reply) -> Reply:
    text = storable(reply.text[:REPLY_CHARS])
    if len(reply.text) > REPLY_CHARS:
        note = f"\n(Cut short: the reply had {len(reply.text):,} characters.)"
        text = text[: -len(note)] + note
    try:
        structured = reply.structured
        while len(json.dumps(structured, allow_nan=False)) > STRUCTURED_CHARS:
            structured = _halved(structured)
        is_cut = structured is not reply.structured
        return replace(reply, text=text, structured=storable_json(structured), is_cut=is_cut)
    except (ValueError, RecursionError):
        return replace(reply, text=text, structured=None)


def _halved(value: Any) -> Any:
    """With half of its longest list. None if it has no list to shorten."""
    if isinstance(value, list):
        return value[: len(value) // 2] or None
    lists = [key for key in value if isinstance(value[key], list)] if isinstance(value, dict) else []
    longest = max(lists, key=lambda key: len(value[key]), default=None)
    return value | {longest: half} if longest is not None and (half := _halved(value[longest])) else None
