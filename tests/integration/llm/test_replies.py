import copy
import json

import pytest

from agents.evals.scripted import Call, Fail, Say
from agents.harness.transcript import calls_in, from_user
from agents.llm.client import Gateway
from tests.integration.llm.calls import (
    GPT,
    HAIKU,
    QUESTION,
    ROUTED,
    ROUTES,
    SONNET,
    answered,
    ask,
    in_turn,
    kinds,
    shown,
)

CALLS = [Call("count", {"table": "flats in Zürich 🏠"}), Call("count", {"table": "leases that ended"})]
THINKS = Say("Counting.", CALLS, thinking="Both tables are needed for this.", redacted_thinking=True)


@pytest.mark.parametrize("name", [*ROUTES, "openrouter/openai/gpt-4o", "openai/local"])
def test_a_tool_loop_with_parallel_calls(provider, name):
    provider.script = in_turn(Say("I will count both of the tables.", CALLS), Say("There are 42."))
    deltas = []
    first = ask(name, on_delta=deltas.append)
    assert (first.stop_reason, first.model) == ("tool_use", name)
    assert shown(deltas) == first.text == "I will count both of the tables."
    assert [call.arguments for call in calls_in(first.content)] == [call.arguments for call in CALLS]
    for index, call in enumerate(CALLS, 1):
        fragments = [delta for delta in deltas if (delta.index, delta.tool) == (index, "count")]
        assert json.loads(shown(fragments, "arguments")) == call.arguments

    messages = answered([QUESTION], first)
    untouched = copy.deepcopy(messages)
    second = ask(name, messages)
    assert (second.text, second.stop_reason) == ("There are 42.", "end_turn")
    seen = provider.requests[1]
    assert (seen.model, seen.system, seen.tool_names) == (name.partition("/")[2], "Be brief.", ["count"])
    assert seen.messages == messages == untouched


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        (SONNET, "adaptive"),
        (HAIKU, "enabled"),
        ("anthropic/claude-sonnet-5-5", "adaptive"),
        (ROUTED, "adaptive"),
        ("openrouter/anthropic/claude-haiku-4.5", "enabled"),
    ],
)
def test_signed_thinking_survives_a_round_trip(provider, name, mode):
    provider.script, deltas = in_turn(THINKS), []
    reply = ask(name, on_delta=deltas.append, thinking=True)
    assert kinds(reply.content) == ["thinking", "redacted_thinking", "text", "tool_use", "tool_use"]
    assert shown(deltas, "thinking") == THINKS.thinking
    stored = json.loads(json.dumps(answered([QUESTION], reply), sort_keys=True))
    ask(name, stored, thinking=True)
    assert provider.requests[1].messages[1]["content"] == reply.content
    assert [prompt.body["thinking"]["type"] for prompt in provider.requests] == [mode, mode]
    assert provider.rejections == []


@pytest.mark.parametrize("name", ["openai/local", "openai/gpt-5"])
def test_reasoning_text_survives_a_round_trip_over_chat_completions(provider, name):
    provider.script = in_turn(THINKS)
    ask(name, answered([QUESTION], ask(name, thinking=True)), thinking=True)
    assert provider.requests[1].body["messages"][2]["reasoning_content"] == THINKS.thinking


@pytest.mark.parametrize(("before", "after"), [(GPT, SONNET), (GPT, ROUTED), (SONNET, GPT)])
def test_a_conversation_survives_a_change_of_provider(provider, before, after):
    provider.script = in_turn(THINKS)
    ask(after, answered([QUESTION], ask(before, thinking=True)), thinking=True)
    assert "thinking" not in json.dumps(provider.requests[1].body["messages"])
    assert provider.rejections == []


@pytest.mark.parametrize("fields", [{}, {"thinking": True, "max_tokens": 2048}])
def test_no_thinking_unless_asked_for_and_there_is_room(provider, fields):
    ask(HAIKU, **fields)
    assert "thinking" not in provider.requests[0].body


def test_replies_that_end_early_say_why(provider, model):
    provider.script = in_turn(Say("word " * 50), Say("No.", refusal=True))
    assert ask(model, max_tokens=5).stop_reason == "max_tokens"
    assert ask(model).stop_reason == "refusal"


def test_a_malformed_reply_can_still_be_sent_back(provider, model):
    provider.script = in_turn(Say(" \n", [Call("count", '{"table": '), Call("count", "[1]")]))
    reply = ask(model)
    assert [block["input"] for block in reply.content] == [{}, {}]
    ask(model, answered([QUESTION], reply))


def test_a_note_may_follow_the_results(provider, model):
    provider.script = in_turn(Say(calls=CALLS))
    ask(model, [*answered([QUESTION], ask(model)), from_user("Only London.")])
    assert provider.requests[1].question == "Only London."


def test_an_empty_system_prompt_is_left_out(model):
    assert ask(model, system="").text == "Hello."


def test_warming_never_calls_the_provider(provider):
    Gateway(fallback=GPT).warm([SONNET, ROUTED])
    assert provider.requests == provider.rejections == []


@pytest.mark.parametrize("path", ["/v1", "/api/v1", "/api/v1/"])
def test_claude_on_openrouter_gets_only_openrouters_address_and_key(provider, monkeypatch, closed_port, path):
    monkeypatch.setenv("OPENROUTER_API_BASE", provider.url + path)
    monkeypatch.setenv("ANTHROPIC_API_BASE", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-not-for-openrouter")
    assert ask(ROUTED).text == "Hello."
    assert "extra_headers" not in provider.requests[0].body


def test_reasoning_is_left_out_for_a_server_that_will_not_take_it_back(provider):
    refusal = Fail(400, "'messages.2' : property 'reasoning_content' is unsupported")
    provider.script = in_turn(THINKS, refusal, Say("Seven."))
    earlier = answered([QUESTION], ask("openai/local", thinking=True))
    assert ask("openai/local", earlier, thinking=True).text == "Seven."
    assert "reasoning_content" not in provider.requests[-1].body["messages"][2]
