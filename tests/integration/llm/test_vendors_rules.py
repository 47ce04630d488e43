"""What live providers do that a kind stand-in would not."""

import json
from dataclasses import replace
from decimal import Decimal

import pytest

from agents.evals.scripted import Call, Fail, Say
from agents.harness.model import Request, Usage
from agents.harness.tools import Toolbox
from agents.llm import client, providers
from agents.llm.client import Caller, Gateway
from agents.llm.prices import list_price
from agents.tools.finalize import Finalize
from tests.integration.llm.calls import (
    GPT,
    HAIKU,
    KEY,
    QUESTION,
    SONNET,
    answered,
    ask,
    failure,
    in_turn,
    shown,
)
from workspace.runtime.stop import Stop, Stopped

BRAIN, CLONE, NEWER = (f"anthropic/claude-{name}" for name in ("sonnet-5-5", "haiku-5-5", "sonnet-5-6"))
THINKS = Say(calls=[Call("count", {}), Call("count", {"table": "flats"})], thinking="Two counts.")


@pytest.fixture
def clouds(provider, monkeypatch):
    monkeypatch.setattr(providers, "_sent_to_responses", set())
    for name in ("AZURE", "GEMINI"):
        monkeypatch.setenv(f"{name}_API_BASE", provider.url)
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    return provider


def first_words(model, tools):
    """What arrives of an answer that the provider never finishes."""
    stop, deltas = Stop(1), []

    def listen(delta):
        deltas.append(delta)
        stop.set("seen")

    with pytest.raises(Stopped):
        Gateway()(Request(model, "", [QUESTION], tools), stop, listen)
    return shown(deltas, "arguments")


def test_the_answer_streams_only_because_its_tool_asks(provider):
    provider.script = in_turn(Say(calls=[Call("finalize", {"answer": "word " * 50})], chunk_delay=60))
    [spec] = Toolbox([Finalize()]).specs
    assert first_words(BRAIN, [spec]) == first_words(GPT, [spec]) == '{"answer": "word'
    assert "eager" not in json.dumps(provider.requests[1].body)
    assert first_words(BRAIN, [spec | {"eager_input_streaming": False}]) == ""


def test_an_unescaped_line_break_in_a_streamed_answer_is_kept(provider):
    provider.script = in_turn(Say(calls=[Call("count", '{"table": "a\nb"}')]))
    assert ask(BRAIN).content[0]["input"] == {"table": "a\nb"}


@pytest.mark.parametrize("route", ["direct", "litellm"])
def test_a_key_of_several_workspaces(provider, monkeypatch, settings, route):
    provider.workspace, settings.DESCANT_CLAUDE_ROUTE = "wrkspc_1", route
    assert "Check ANTHROPIC_WORKSPACE_ID" in str(failure(BRAIN))
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    assert ask(BRAIN).text == "Hello."


@pytest.mark.parametrize(
    ("model", "thinking", "asked", "sent"),
    [
        (SONNET, True, "medium", "medium"),
        (BRAIN, True, "max", "max"),
        (BRAIN, False, "max", "high"),
        (CLONE, False, "low", "low"),
        (NEWER, True, "medium", "medium"),
        ("openrouter/anthropic/claude-sonnet-5.5", True, "medium", "medium"),
        (HAIKU, False, "low", None),
    ],
)
def test_effort_goes_to_the_models_that_take_it(provider, model, thinking, asked, sent):
    ask(model, thinking=thinking, effort=asked)
    assert provider.requests[0].body.get("output_config", {}).get("effort") == sent


@pytest.mark.parametrize(
    "model",
    [
        BRAIN,
        CLONE,
        NEWER,
        "anthropic/claude-sonnet-5",
        "anthropic/claude-opus-5-5",
        "openai/gpt-5",
        "openai/gpt-5.6",
    ],
)
def test_thinking_that_nobody_asked_for_does_not_eat_a_small_limit(provider, model):
    provider.script = in_turn(Say("Seven.", thinking="Hm. " * 500))
    assert ask(model, max_tokens=150).text == "Seven."


@pytest.mark.parametrize("model", [BRAIN, CLONE, NEWER])
def test_newer_models_still_show_their_thinking(provider, model):
    provider.script, deltas = in_turn(THINKS), []
    ask(model, answered([QUESTION], ask(model, on_delta=deltas.append, thinking=True)), thinking=True)
    assert (shown(deltas, "thinking"), provider.rejections) == ("Two counts.", [])


def test_the_default_models_have_prices_and_a_newer_one_borrows_none(settings):
    assert list_price(settings.DESCANT_BRAIN_MODEL) and list_price(settings.DESCANT_CLONE_MODEL)
    assert list_price(NEWER) is None
    short, long = (list_price(CLONE).of(Usage(count, output_tokens=1000)) for count in (100_000, 100_001))
    assert (short, long) == (Decimal("0.0105"), Decimal("0.0525005"))


def test_a_403_gives_its_reason_and_blames_no_key(provider, model):
    provider.script = in_turn(Fail(403, "Not in your region"))
    assert "Not in your region" in (said := str(failure(model))) and "KEY" not in said
    assert providers.credentials_of("bedrock/claude") == "the workers' credentials for bedrock"


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (Fail(402), "model_quota"),
        (Fail(400, "You have reached your specified API usage limits."), "model_quota"),
        (Fail(429, code="enforced_spend_limit_reached"), "model_quota"),
        (Fail(429, code="insufficient_quota"), "model_quota"),
        (Fail(404), "model_not_found"),
    ],
)
def test_no_money_or_a_retired_model_goes_straight_to_the_fallback(provider, model, fault, code):
    provider.script = in_turn(fault, fault, Say("Seven."))
    assert failure(model).code == code
    assert ask(model, gateway=Gateway(fallback=HAIKU)).model == HAIKU
    assert len(provider.requests) == 3


def test_a_hung_provider_leaves_the_fallback_most_of_a_steps_time(provider, monkeypatch):
    monkeypatch.setattr(client, "SHORTEST_STALL_SECONDS", 0.1)
    provider.script = lambda prompt: Say("Seven.", delay=3600 * ("claude" in prompt.model))
    assert ask(CLONE, gateway=Gateway(1, fallback=GPT), stop=Stop(3)).model == GPT


def test_tries_that_break_off_or_are_cancelled_are_counted(provider, model):
    provider.script = in_turn(Fail(529), Say("word " * 50, cut_after=5), Say("word " * 50, stall_after=9))
    wasted, stop, deltas = [], Stop(), []

    def listen(delta):
        deltas.append(delta)
        if len(shown(deltas)) == 9 * 16:
            stop.set("cancelled")

    with pytest.raises(Stopped):
        Gateway()(
            Request(model, "", [QUESTION]), stop, listen, Caller(wasted=lambda _, used: wasted.append(used))
        )
    assert [each.output_tokens for each in wasted] == [20, 36]
    assert all(each.input_tokens and each.cost_usd for each in wasted)


def test_gemini_gets_its_signature_back_and_no_cache_marks(clouds):
    clouds.script, model, system = in_turn(THINKS), "gemini/gemini-3.5-flash", "Be brief. " * 3000
    reply = ask(model, system=system)
    ask(model, json.loads(json.dumps(answered([QUESTION], reply))), system=system)
    signature = reply.content[0]["provider_specific_fields"]["signature"]
    assert (
        len(signature) == 44
        and clouds.requests[1].body["contents"][1]["parts"][0]["thoughtSignature"] == signature
    )
    assert clouds.requests[1].system == system and "cachedContent" not in clouds.requests[1].body
    ask(BRAIN, answered([QUESTION], reply))
    assert signature not in json.dumps(clouds.requests[2].body)


def test_gemini_on_openrouter_gets_its_signature_back(provider):
    provider.script, model = in_turn(THINKS), "openrouter/google/gemini-3.5-flash"
    reply = ask(model)
    assert ask(model, answered([QUESTION], reply)).stop_reason == "tool_use"
    unsigned = replace(reply, content=reply.content[1:])
    assert "thought_signature" in str(failure(model, answered([QUESTION], unsigned)))


@pytest.mark.parametrize(
    "model", ["openai/gpt-5.6", "openai/gpt-7", "azure/gpt-6-sol", "azure/responses/prod"]
)
def test_newer_gpts_reason_across_calls_and_leave_optional_arguments_out(clouds, model):
    clouds.script = in_turn(THINKS)
    reply = ask(model, thinking=True, effort="medium")
    assert [block["input"] for block in reply.content[1:]] == [{}, {"table": "flats"}]
    ask(model, answered([QUESTION], reply), thinking=True, effort="medium")
    body = clouds.requests[1].body
    assert [item.get("type") for item in body["input"][1:3]] == ["reasoning", "function_call"]
    assert (body["store"], body["reasoning"], clouds.rejections) == (False, {"effort": "medium"}, [])
    ask(BRAIN, answered([QUESTION], reply))
    assert clouds.rejections == []


def test_responses_asks_no_reasoning_of_a_model_that_has_none(provider):
    ask("openai/responses/gpt-4o")
    assert not provider.requests[0].body.keys() & {"reasoning", "include"}


def test_a_newer_gpt_through_litellm_leaves_optional_arguments_out(provider, settings):
    provider.script, settings.DESCANT_OPENAI_ROUTE = in_turn(THINKS), "litellm"
    assert [block["input"] for block in ask("openai/gpt-5.6").content] == [{}, {"table": "flats"}]


def test_an_azure_deployment_with_a_name_of_its_own(clouds):
    ask("azure/prod")
    assert {"max_tokens", "max_completion_tokens"} & clouds.requests[0].body.keys() == {
        "max_completion_tokens"
    }
    clouds.script = lambda prompt: (
        Say("Seven.") if "input" in prompt.body else Fail(400, "To use function tools, use /v1/responses.")
    )
    assert ask("azure/prod").text == ask("azure/prod").text == "Seven."
    assert ["input" in prompt.body for prompt in clouds.requests] == [False, False, True, True]
