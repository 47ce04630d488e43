"""The scripted server over plain HTTP: it must refuse what the vendors refuse."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.evals.scripted import Call, Fail, Say
from tests.integration.llm.calls import COUNT, QUESTION, in_turn

MARK = {"cache_control": {"type": "ephemeral"}}
USE = {"type": "tool_use", "id": "a", "name": "count", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "42"}
TEXT = {"type": "text", "text": "Go on."}
CACHED = [{"type": "text", "text": "word " * 1000, **MARK}]
FUNCTION_CALL = {"id": "a", "type": "function", "function": {"name": "count", "arguments": "{}"}}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


@pytest.fixture
def post(provider, http):
    def send(path="messages", **fields):
        body = {"model": "claude-sonnet-4-6", "max_tokens": 4096, "messages": [QUESTION], **fields}
        return http.post(f"{provider.url}/v1/{path}", json=body)

    return send


def refusal(response):
    assert response.status_code == 400
    return response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"messages": [QUESTION, assistant(USE), user(TEXT)]}, "without `tool_result`"),
        ({"messages": [QUESTION, assistant(USE, USE | {"id": "b"}), user(RESULT)]}, "after: b"),
        ({"messages": [user(RESULT)]}, "unexpected `tool_use_id`"),
        ({"messages": [QUESTION, assistant(USE), user(TEXT, RESULT)]}, "must come first"),
        ({"messages": [QUESTION, assistant(USE), user(RESULT, RESULT)]}, "single result"),
        ({"messages": [QUESTION, *[assistant(USE), user(RESULT)] * 2]}, "must be unique"),
        ({"messages": [user(TEXT | {"text": " "})]}, "non-empty"),
        ({"messages": []}, "at least one"),
        ({"messages": 3}, "wrong type"),
        ({"messages": [{"role": "user"}]}, "content: Field required"),
        ({"tools": [COUNT | {"name": "crm.count"}]}, "should match pattern"),
        ({"tools": [COUNT | {"name": "a" * 129}]}, "should match pattern"),
        ({"tools": [COUNT, COUNT]}, "must be unique"),
        ({"tools": [COUNT | {"input_schema": {"type": "object", "anyOf": []}}]}, "top level"),
        ({"tools": [COUNT | MARK], "system": CACHED, "messages": [user(*[TEXT | MARK] * 3)]}, "Found 5"),
        ({"system": [*CACHED, TEXT | {"cache_control": {"type": "ephemeral", "ttl": "1h"}}]}, "come after"),
        ({"thinking": {"type": "enabled", "budget_tokens": 1023}}, "1024"),
        ({"thinking": {"type": "enabled", "budget_tokens": 4096}}, "must be greater"),
        ({"thinking": {"type": "adaptive"}, "model": "claude-haiku-4-5"}, "not supported"),
        ({"max_tokens": 0}, "max_tokens"),
    ],
)
def test_anthropics_rules(provider, post, fields, why):
    assert why in refusal(post(**fields))
    assert provider.requests == [] and len(provider.rejections) == 1


def test_the_limits_themselves_are_allowed(post):
    messages = [QUESTION, assistant(USE), user(RESULT | MARK, *[TEXT | MARK] * 3)]
    assert post(tools=[COUNT | {"name": "a" * 128}], messages=messages).status_code == 200


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"messages": [QUESTION, {"role": "assistant", "tool_calls": [FUNCTION_CALL]}, QUESTION]}, "without"),
        ({"messages": [QUESTION, {"role": "tool", "tool_call_id": "a", "content": "42"}]}, "unexpected"),
        ({"tools": [{"type": "function", "function": {"name": "a" * 65}}]}, "should match pattern"),
        ({"tools": []}, "empty array"),
        ({"model": "anthropic/claude-sonnet-4.6", "messages": [user(*[TEXT | MARK] * 5)]}, "Found 5"),
    ],
)
def test_the_rules_of_chat_completions(post, fields, why):
    assert why in refusal(post("chat/completions", **{"model": "gpt-4o", **fields}))


@pytest.mark.parametrize("raw", [b"{", b'{"max_tokens": NaN}', b'{"system": "\\ud800"}'])
def test_invalid_json_is_refused(provider, http, raw):
    assert "not valid JSON" in refusal(http.post(f"{provider.url}/v1/messages", content=raw))


def test_altered_thinking_is_refused(provider, post):
    provider.script = in_turn(Say("Seven.", thinking="Hmm.", redacted_thinking=True))
    thinking, redacted, text = post().json()["content"]

    def replay(*blocks):
        return post(messages=[QUESTION, assistant(*blocks, text), QUESTION])

    assert replay(thinking, redacted).status_code == 200
    assert "Invalid `signature`" in refusal(replay(thinking | {"thinking": "Aha."}, redacted))
    assert "Invalid `signature`" in refusal(replay(thinking | {"signature": ""}, redacted))
    assert "Invalid `data`" in refusal(replay(redacted, thinking))
    assert "cannot be set" in refusal(replay(thinking | MARK, redacted))


@pytest.mark.parametrize(("name", "status"), [("claude-sonnet-4-6", 200), ("claude-sonnet-5-5", 400)])
def test_newer_models_bind_thinking_to_what_came_before(provider, post, name, status):
    provider.script = in_turn(Say("Seven.", thinking="Hmm."))
    reply = assistant(*post(model=name, system="Old").json()["content"])
    assert post(model=name, system="New", messages=[QUESTION, reply, QUESTION]).status_code == status


def test_simultaneous_cold_requests_all_miss(provider, post):
    together = threading.Barrier(3, timeout=60)

    def script(prompt):
        together.wait()
        return Say("Seven.")

    provider.script = script
    with ThreadPoolExecutor(3) as pool:
        usages = list(pool.map(lambda _: post(system=CACHED).json()["usage"], range(3)))
    assert [usage["cache_creation_input_tokens"] for usage in usages] == [1250] * 3
    provider.script = in_turn(Say("Seven."))
    assert post(system=CACHED).json()["usage"]["cache_read_input_tokens"] == 1250


def test_a_failed_request_writes_no_cache_entry(provider, post):
    provider.script = in_turn(Fail(429, retry_after=2), Say("Seven."))
    assert post(system=CACHED).headers["Retry-After"] == "2"
    assert post(system=CACHED).json()["usage"]["cache_read_input_tokens"] == 0


def test_a_change_of_thinking_loses_the_cached_messages_only(post):
    fields = {"system": CACHED, "messages": [user(*CACHED)]}
    post(**fields)
    assert post(**fields, thinking={"type": "adaptive"}).json()["usage"]["cache_read_input_tokens"] == 1250


def test_claude_is_metered_by_its_marks_over_chat_completions_too(post):
    def cached(block):
        usage = post("chat/completions", model="anthropic/claude-sonnet-4.6", messages=[user(block)]).json()
        return tuple(usage["usage"]["prompt_tokens_details"].values())

    plain = {"type": "text", "text": CACHED[0]["text"]}
    assert [cached(block) for block in (plain, plain, *CACHED * 2)] == [(0, 0), (0, 0), (0, 1250), (1250, 0)]


def test_a_whole_chat_completion(provider, post):
    provider.script = in_turn(Say("Counting.", [Call("count")]))
    [choice] = post("chat/completions", model="gpt-4o").json()["choices"]
    assert (choice["finish_reason"], choice["message"]["content"]) == ("tool_calls", "Counting.")
    assert choice["message"]["tool_calls"][0]["function"] == FUNCTION_CALL["function"]


@pytest.mark.parametrize(
    ("script", "why"), [(lambda _: 1 / 0, "ZeroDivision"), (lambda _: "Hi", "not a Say")]
)
def test_a_broken_script_is_reported(provider, post, script, why):
    provider.script = script
    assert why in refusal(post())
