"""Shorthand for calling the gateway."""

import pytest

from agents.harness.model import ModelError, Request
from agents.harness.tools import ToolReply
from agents.harness.transcript import calls_in, from_user, result_of
from agents.llm.client import Gateway
from workspace.runtime.stop import Stop

KEY = "sk-test-0123456789abcdef"
PROVIDERS = ("ANTHROPIC", "OPENAI", "OPENROUTER")
SONNET = "anthropic/claude-sonnet-4-6"
HAIKU = "anthropic/claude-haiku-4-5"
GPT = "openai/gpt-4o"
ROUTED = "openrouter/anthropic/claude-sonnet-4.6"
ROUTES = (SONNET, GPT, ROUTED)
QUESTION = from_user("How many flats are empty?")
COUNT = {
    "name": "count",
    "description": "Counts rows.",
    "input_schema": {"type": "object", "properties": {"table": {"type": "string"}}, "required": ["table"]},
}


def ask(model, messages=(QUESTION,), gateway=None, on_delta=None, stop=None, system="Be brief.", **fields):
    request = Request(model, system, list(messages), [COUNT], **fields)
    return (gateway or Gateway())(request, stop or Stop(120), on_delta)


def failure(*arguments, **options):
    with pytest.raises(ModelError) as caught:
        ask(*arguments, **options)
    return caught.value


def answered(messages, reply, result="42"):
    """The history after the reply and a result for each of its calls."""
    results = [result_of(call, ToolReply(result)) for call in calls_in(reply.content)]
    together = {"role": "user", "content": [block for result in results for block in result["content"]]}
    return [*messages, {"role": "assistant", "content": reply.content}, together]


def in_turn(*replies):
    """A script that gives these replies in order, then repeats the last."""
    waiting = list(replies)
    return lambda prompt: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def kinds(blocks):
    return [block["type"] for block in blocks]


def shown(deltas, kind="text"):
    """What a watcher is left with."""
    text = ""
    for delta in deltas:
        text = "" if delta.kind == "restart" else text + delta.text * (delta.kind == kind)
    return text


def variable(model, suffix):
    return f"{model.partition('/')[0].upper()}_{suffix}"
