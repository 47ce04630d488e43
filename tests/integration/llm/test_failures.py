import math

import pytest

from agents.evals.scripted import Fail, Say
from agents.harness.model import Delta
from agents.harness.transcript import from_user
from agents.llm import client
from agents.llm.client import Gateway
from tests.integration.llm.calls import GPT, HAIKU, KEY, SONNET, ask, failure, in_turn, shown, variable
from tests.support.waiting import eventually
from workspace.runtime.stop import Stop, Stopped

TEXT = "A reply that is long enough to take several chunks."


class Watched(Stop):
    """A real stop that also notes how long it was asked to sleep."""

    def __init__(self):
        super().__init__(120)
        self.pauses = []

    def sleep(self, seconds):
        self.pauses.append(seconds)
        super().sleep(seconds)


@pytest.mark.parametrize(
    "fault",
    [Fail(429), Fail(529), Say(TEXT, cut_after=2), Say(TEXT, end_after=2), Say(TEXT, overloaded_after=2)],
    ids=["429", "529", "cut", "ended", "error event"],
)
def test_a_passing_fault_is_retried(provider, model, fault):
    provider.script, deltas = in_turn(fault, Say("Seven.")), []
    assert ask(model, on_delta=deltas.append).text == shown(deltas) == "Seven."
    assert deltas.count(Delta("restart")) == 1
    assert len(provider.requests) == 2


def test_pauses_double_until_the_attempts_run_out(provider, model):
    provider.script, stop = in_turn(Fail(529)), Watched()
    error = failure(model, stop=stop)
    assert (error.code, str(error)) == ("model_overloaded", f"{model} is overloaded or down: Overloaded")
    assert len(provider.requests) == 4  # LiteLLM adds no retries of its own.
    assert stop.pauses == pytest.approx([client.FIRST_PAUSE_SECONDS * n for n in (1, 2, 4)], rel=0.31)


def test_retry_after_sets_the_pause(provider, model):
    provider.script, stop = in_turn(Fail(429, retry_after=0.05), Say("Seven.")), Watched()
    ask(model, stop=stop)
    assert stop.pauses == [0.05]


def test_a_retry_after_beyond_the_deadline_fails_at_once(provider, model):
    provider.script = in_turn(Fail(429, retry_after=3600))
    assert "rate limit" in str(failure(model))
    assert len(provider.requests) == 1


def test_a_silent_stream_is_given_up(provider, model, monkeypatch):
    monkeypatch.setattr(client, "STALL_SECONDS", 0.2)
    provider.script = in_turn(Say(TEXT, stall_after=1))
    assert "stopped answering" in str(failure(model, gateway=Gateway(1)))
    eventually(lambda: provider.open_streams == 0)


@pytest.mark.parametrize(("key", "requests"), [("sk-wrong-0123456789", 1), ("", 0)])
def test_a_wrong_or_missing_key_names_its_variable(provider, model, monkeypatch, key, requests):
    monkeypatch.setenv(variable(model, "API_KEY"), key)
    error = failure(model)
    assert error.code == "model_auth"
    assert variable(model, "API_KEY") in str(error) and "sk-" not in str(error)
    assert len(provider.rejections) == requests


def test_a_password_in_the_address_is_not_an_outage(provider, model, monkeypatch):
    monkeypatch.setenv(variable(model, "API_BASE"), f"http://me:hunter2@127.0.0.1:{provider.port}")
    error = failure(model)
    assert error.code == "model_auth"
    assert variable(model, "API_BASE") in str(error) and "hunter2" not in str(error)


def test_a_closed_port_is_named(model, monkeypatch, closed_port):
    monkeypatch.setenv(variable(model, "API_BASE"), f"http://127.0.0.1:{closed_port}")
    error = failure(model, gateway=Gateway(2))
    assert error.code == "model_unreachable"
    assert (
        str(error) == f"Can't connect to {model} at 127.0.0.1:{closed_port} ({variable(model, 'API_BASE')})."
    )


@pytest.mark.parametrize("name", [HAIKU, GPT, "openrouter/anthropic/claude-haiku-4.5", f"openrouter/{GPT}"])
def test_a_conversation_beyond_the_context_window(provider, name):
    assert failure(name, [from_user("word " * 170_000)]).code == "context_window"
    assert len(provider.rejections) == 1


def test_openrouters_wording_for_the_context_window(provider, model):
    provider.script = in_turn(Fail(400, "This endpoint's maximum context length is 200000 tokens."))
    assert failure(model).code == "context_window"


@pytest.mark.parametrize(
    ("status", "code"), [(400, "model_rejected"), (404, "model_not_found"), (500, "model_overloaded")]
)
def test_the_providers_words_are_passed_on_without_the_key(
    provider, model, monkeypatch, caplog, status, code
):
    secret = "no-prefix-to-spot-0123"
    monkeypatch.setenv("OTHER_API_KEY", secret)
    provider.script = in_turn(Fail(status, f"Not today, {KEY} and {secret}"))
    error = failure(model, gateway=Gateway(2))
    assert error.code == code and "Not today" in str(error)
    assert not any(key in str(error) + caplog.text for key in (KEY, secret))
    assert error.__cause__ is error.__context__ is None
    assert len(provider.requests) == (2 if status == 500 else 1)


def test_cancelling_closes_the_stream(provider, model):
    provider.script, stop = in_turn(Say(TEXT, stall_after=2)), Stop()
    with pytest.raises(Stopped, match="cancelled"):
        ask(model, stop=stop, on_delta=lambda delta: stop.set("cancelled"))
    eventually(lambda: provider.open_streams == 0)


def test_cancelling_before_the_first_byte_closes_the_request(provider, model):
    stop = Stop()
    provider.script = lambda prompt: stop.set("cancelled") or Say(TEXT, delay=math.inf)
    with pytest.raises(Stopped):
        ask(model, stop=stop)
    eventually(lambda: provider.open_streams == 0)


def test_the_deadline_ends_a_call_without_the_fallback(provider):
    provider.script = in_turn(Say(TEXT, stall_after=1))
    with pytest.raises(Stopped):
        ask(SONNET, gateway=Gateway(fallback=GPT), stop=Stop(0.1))
    assert "gpt-4o" not in [prompt.model for prompt in provider.requests]


def test_the_callers_own_error_is_not_retried(provider):
    provider.script = in_turn(Say(TEXT, stall_after=2))
    with pytest.raises(ZeroDivisionError):
        ask(SONNET, on_delta=lambda delta: 1 / 0)
    eventually(lambda: provider.open_streams == 0)
    assert len(provider.requests) == 1
