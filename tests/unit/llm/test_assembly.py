"""Streams that the scripted server never sends, but local servers do."""

import json

import pytest

from agents.llm.assembly import Assembly


def stream(*blocks):
    events = [
        {"type": "content_block_start", "index": at, "content_block": each} for at, each in enumerate(blocks)
    ]
    return "".join(f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n" for event in events).encode()


def test_chunks_may_split_anywhere():
    assembly = Assembly()
    raw = b": keep-alive\n\n" + stream({"type": "text", "text": "Zürich 🏠"}) + b"data: [DONE]\n\n"
    assert [delta.text for byte in raw for delta in assembly.feed(bytes([byte]))] == ["Zürich 🏠"]


def test_repeated_and_invalid_call_ids_are_replaced():
    assembly = Assembly()
    ids = ["new", "new", "old", "count:0", None]
    list(assembly.feed(stream(*({"type": "tool_use", "id": id, "name": "count", "input": {}} for id in ids))))
    first, *others = [block["id"] for block in assembly.content({"old"})]
    assert first == "new"
    assert len({id for id in others if id.startswith("call_")}) == 4


@pytest.mark.parametrize("value", [float("nan"), json.loads("[" * 101 + "]" * 101)], ids=["nan", "deep"])
def test_arguments_that_cannot_be_stored_are_dropped(value):
    assembly = Assembly()
    list(assembly.feed(stream({"type": "tool_use", "id": "a", "name": "count", "input": {"a": value}})))
    assert assembly.content(set())[0]["input"] == {}
