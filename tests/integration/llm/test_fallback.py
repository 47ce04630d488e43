import json
from decimal import Decimal

import pytest

from agents.evals.scripted import Call, Fail, Say
from agents.harness.model import Delta
from agents.harness.transcript import from_user
from agents.llm import client
from agents.llm.client import Gateway
from tests.integration.llm.calls import (
    GPT,
    HAIKU,
    QUESTION,
    ROUTED,
    SONNET,
    answered,
    ask,
    failure,
    in_turn,
    kinds,
    shown,
)

THINKS = Say(calls=[Call("count", {"table": "flats"})], thinking="Private reasoning.", redacted_thinking=True)


def models_called(provider):
    return [prompt.model for prompt in provider.requests]


@pytest.mark.parametrize("fault", [Fail(529), Fail(500), Fail(429), Say("Half of a long reply", cut_after=1)])
def test_the_fallback_answers_at_its_own_price(provider, fault):
    provider.script = in_turn(fault, fault, Say("Seven."))
    gateway, deltas = Gateway(2, prices={GPT: {"input": 0, "output": 1}}, fallback=GPT), []
    reply = ask(SONNET, gateway=gateway, on_delta=deltas.append)
    assert (reply.text, reply.model) == ("Seven.", GPT)
    assert reply.usage.cost_usd == Decimal(reply.usage.output_tokens) / 10**6
    assert models_called(provider) == ["claude-sonnet-4-6", "claude-sonnet-4-6", "gpt-4o"]
    assert deltas.count(Delta("restart")) == 2
    assert shown(deltas) == "Seven."


def test_the_fallback_answers_for_a_closed_port(provider, closed_port, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_BASE", f"http://127.0.0.1:{closed_port}")
    assert ask(SONNET, gateway=Gateway(1, fallback=ROUTED)).model == ROUTED


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (Fail(401), "model_auth"),
        (Fail(400), "model_rejected"),
        (Fail(400, "prompt is too long: 2000000 tokens > 1000000 maximum"), "context_window"),
    ],
)
def test_other_failures_are_not_hidden(provider, fault, code):
    provider.script = in_turn(fault, Say("Seven."))
    gateway = Gateway(fallback=GPT)
    assert failure(SONNET, gateway=gateway).code == code
    assert ask(SONNET, gateway=gateway).model == SONNET


def test_calls_skip_the_failed_model_and_no_other(provider):
    provider.script = in_turn(Fail(529), Say("Seven."))
    gateway, deltas = Gateway(1, fallback=GPT), []
    ask(SONNET, gateway=gateway)
    ask(SONNET, gateway=gateway, on_delta=deltas.append)
    ask(HAIKU, gateway=gateway)
    assert models_called(provider) == ["claude-sonnet-4-6", "gpt-4o", "gpt-4o", "claude-haiku-4-5"]
    assert Delta("restart") not in deltas


def test_a_long_retry_after_is_not_waited_out(provider):
    provider.script = in_turn(Fail(429, retry_after=90), Say("Seven."))
    assert ask(SONNET, gateway=Gateway(fallback=GPT)).model == GPT


def test_when_both_fail_the_error_names_both_and_the_first_is_tried_again(provider):
    provider.script = in_turn(Fail(529), Fail(401), Say("Seven."))
    gateway = Gateway(1, fallback=GPT)
    error = failure(SONNET, gateway=gateway)
    assert error.code == "model_overloaded"
    assert SONNET in str(error) and GPT in str(error)
    assert ask(SONNET, gateway=gateway).model == SONNET


def test_a_model_is_not_its_own_fallback(provider):
    provider.script = in_turn(Fail(529))
    assert "fallback" not in str(failure(SONNET, gateway=Gateway(1, fallback=SONNET)))
    assert len(provider.requests) == 1


@pytest.mark.parametrize("fallback", [GPT, ROUTED, "anthropic/claude-opus-5-5"])
@pytest.mark.parametrize("first", [SONNET, HAIKU, "anthropic/claude-sonnet-5-5"])
def test_a_tool_loop_goes_to_the_fallback_and_back(provider, monkeypatch, first, fallback):
    monkeypatch.setattr(client, "OUTAGE_SECONDS", 0)
    provider.script = in_turn(THINKS, Fail(529), THINKS)
    gateway, messages, replies = Gateway(1, fallback=fallback), [QUESTION], []
    for _ in range(4):
        replies.append(ask(first, messages, gateway, thinking=True))
        messages = answered(messages, replies[-1])
    assert [reply.model for reply in replies] == [first, fallback, first, first]
    assert kinds(replies[1].content) == ["tool_use"]
    sent = json.dumps(provider.requests[2].body)
    assert "thinking" not in sent and "reasoning" not in sent
    assert provider.requests[3].messages[1]["content"] == replies[0].content
    assert provider.rejections == []  # LiteLLM hides a refused signature by retrying without thinking.


@pytest.mark.parametrize(("first", "thinks_in_the_loop"), [(SONNET, True), (HAIKU, False)])
def test_a_loop_that_the_fallback_began_gets_no_thinking_budget(
    provider, monkeypatch, first, thinks_in_the_loop
):
    monkeypatch.setattr(client, "OUTAGE_SECONDS", 0)
    provider.script = in_turn(Fail(529), THINKS, Say(calls=THINKS.calls), Say("Seven."))
    gateway, messages = Gateway(1, fallback=GPT), [QUESTION]
    for _ in range(3):
        messages = answered(messages, ask(first, messages, gateway, thinking=True))
    ask(first, [*messages, from_user("And houses?")], gateway, thinking=True)
    asked = ["thinking" in prompt.body for prompt in provider.requests[2:]]
    assert asked == [thinks_in_the_loop, thinks_in_the_loop, True]
