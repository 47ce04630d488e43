import json
from decimal import Decimal

import pytest

from agents.evals.scripted import Call, Say
from agents.harness.transcript import from_user
from agents.llm.client import Gateway
from tests.integration.llm.calls import GPT, QUESTION, ROUTED, SONNET, answered, ask, in_turn

LONG = "Answer from the data. " * 300
# Published dollars per million tokens: input, cache read, cache write, output.
RATES = {SONNET: "3 0.30 3.75 15", ROUTED: "3 0.30 3.75 15", GPT: "2.50 1.25 2.50 10"}
on_claude = pytest.mark.parametrize("name", [SONNET, ROUTED])


def cost(usage, rates):
    counts = (usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.output_tokens)
    return sum(count * Decimal(rate) for count, rate in zip(counts, rates.split(), strict=True)) / 10**6


def prompt_tokens(usage):
    return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens


def marks_in(prompt):
    return json.dumps(prompt.body).count("cache_control")


def test_the_second_request_reads_the_cache_and_is_priced_for_it(provider, model):
    provider.script = in_turn(Say(calls=[Call("count")]))
    reply = ask(model, system=LONG)
    first, second = reply.usage, ask(model, answered([QUESTION], reply), system=LONG).usage
    assert first.cache_read_tokens == 0
    assert 0 < prompt_tokens(second) - prompt_tokens(first) < 100  # Nothing is counted twice.
    if model == GPT:
        assert second.cache_read_tokens == first.input_tokens // 128 * 128 > 0
        assert [marks_in(prompt) for prompt in provider.requests] == [0, 0]
    else:
        assert second.cache_read_tokens == first.cache_write_tokens == prompt_tokens(first)
        assert [marks_in(prompt) for prompt in provider.requests] == [2, 3]
    assert [first.cost_usd, second.cost_usd] == [cost(first, RATES[model]), cost(second, RATES[model])]


@on_claude
def test_a_reply_wider_than_the_look_back_still_reads_the_whole_previous_request(provider, name):
    provider.script = in_turn(Say(calls=[Call("count")] * 25))
    first = ask(name, system=LONG)
    second = ask(name, answered([QUESTION], first), system=LONG)
    assert second.usage.cache_read_tokens == prompt_tokens(first.usage)


@on_claude
def test_siblings_read_the_context_that_they_share(provider, name):
    ask(name, [from_user(LONG, "Count the flats.")])
    assert ask(name, [from_user(LONG, "Count the leases.")]).usage.cache_read_tokens > len(LONG) / 4


@on_claude
def test_caching_can_be_turned_off(provider, name):
    usage = ask(name, gateway=Gateway(caching=False), system=LONG).usage
    assert marks_in(provider.requests[0]) == usage.cache_write_tokens == 0


@pytest.mark.parametrize(
    "name",
    [
        "anthropic/claude-unheard-of",
        "openai/local",
        "openai/claude-sonnet-4-6",
        "openrouter/anthropic/unheard-of",
    ],
)
def test_an_unknown_price_is_none(provider, name):
    usage = ask(name).usage
    assert usage.cost_usd is None and usage.output_tokens > 0


def test_the_operators_price_wins(model):
    gateway = Gateway(prices={model: {"input": 1, "cache_read": 0.2, "cache_write": 7, "output": 9}})
    for _ in range(2):
        usage = ask(model, gateway=gateway, system=LONG).usage
        assert usage.cost_usd == cost(usage, "1 0.2 7 9")


def test_the_operator_may_say_that_a_model_is_free(provider):
    gateway = Gateway(prices={"openai/local": {"input": 0, "output": 0}})
    assert ask("openai/local", gateway=gateway).usage.cost_usd == 0
