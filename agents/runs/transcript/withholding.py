"""Messages that were made under rights which the member no longer has, as a model may still be sent them."""

from agents.harness.model import Block, Message
from agents.harness.transcript import text_block

WITHHELD = "(Withheld, because the user's rights have changed since. Query again for what you need.)"


def withheld(message: Message) -> Message:
    """Keeps the user's own words, and the shape that providers require: each call with its result."""
    content = message["content"]
    if calls := [_emptied(block) for block in content if block["type"] in ("tool_use", "tool_result")]:
        return {"role": message["role"], "content": calls}
    # A turn opens with its briefing or results, and then the question. Our own notes to the model are one block.
    is_a_question = message["role"] == "user" and len(content) > 1
    return {"role": message["role"], "content": content[-1:] if is_a_question else [text_block(WITHHELD)]}


def _emptied(block: Block) -> Block:
    return block | {"input": {}} if block["type"] == "tool_use" else block | {"content": WITHHELD}
