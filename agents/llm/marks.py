"""Places the prompt cache's breakpoints, on a copy of the request.

A provider writes an entry only at a mark, and looks for one only 20 blocks back from a mark. Of the four
that it allows, one ends the fixed prefix and one ends the request. One stands where the previous request
ended, however many blocks have come since. One ends a first message's shared context, for sibling clones.
"""

from collections.abc import Sequence

from agents.harness.model import Block, Message

MARK = {"cache_control": {"type": "ephemeral"}}


def marked_system(system: str) -> list[Block]:
    return [{"type": "text", "text": system, **MARK}]


def marked_messages(messages: Sequence[Message]) -> list[Message]:
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    ends = [len(messages) - 1, *(index - 1 for index in replies[-1:] if index)]
    places = {
        (index, len(messages[index]["content"]) - 1) for index in ends if messages[index]["role"] == "user"
    }
    if not replies:
        places.add((0, 0))
    return [
        {
            "role": message["role"],
            "content": [
                block | MARK if (index, position) in places else block
                for position, block in enumerate(message["content"])
            ],
        }
        for index, message in enumerate(messages)
    ]
