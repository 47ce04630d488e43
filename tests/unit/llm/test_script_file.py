import re
from pathlib import Path

import pytest

from agents.evals.scripted import Call, Fail, Prompt, Say, ScriptError, load_script
from agents.harness.transcript import from_user

SCRIPT = """
rules:
  - match: empty (flats|homes)
    replies:
      - {thinking: Hmm., calls: [{name: count, arguments: {since: 2025-01-31}}], delay: 2}
      - text: "There are {results}."
  - match: busy
    replies:
      - fail: {status: 429, retry_after: 3}
"""
STEP = [
    {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "count", "input": {}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "42"}]},
]
QUESTION = from_user("Some context.", "How many EMPTY flats?")


def prompt(*messages):
    return Prompt("model", "", list(messages), [], {})


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (path := tmp_path / "script.yaml").write_text(text)
        return load_script(path)

    return write_and_load


def test_a_rule_plays_its_replies_in_order_and_afresh_for_each_question(load):
    script = load(SCRIPT)
    opening = Say(calls=[Call("count", {"since": "2025-01-31"})], thinking="Hmm.", delay=2)
    assert script(prompt(QUESTION)) == script(prompt(QUESTION, *STEP, QUESTION)) == opening
    assert script(prompt(QUESTION, *STEP)).text == "There are 42."
    assert "run out" in script(prompt(QUESTION, *STEP, *STEP)).message


def test_the_first_rule_that_matches_the_last_text_wins(load):
    script = load(SCRIPT)
    assert script(prompt(from_user("empty flats", "Are you busy?"))) == Fail(429, retry_after=3)
    assert script(prompt(from_user("Are you busy with empty homes?"))).calls
    assert "No rule" in script(prompt(from_user("Hello"))).message


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "expected a mapping"),
        ("rules:\n  - [", "line 2"),
        ("rules: []", "rules: List should have at least 1"),
        ("rules: [{match: '(', replies: [{text: a}]}]", "rules.0.match"),
        ("rules: [{replies: [{txt: a}]}]", "rules.0.replies.0.txt"),
        ("rules: [{replies: [{}]}]", "needs either"),
        ("rules: [{replies: [{text: a, fail: {status: 500}}]}]", "needs either"),
        ("rules: [{replies: [{fail: {status: 200}}]}]", "fail.status"),
    ],
)
def test_a_bad_file_gives_one_line_that_says_where(load, text, why):
    with pytest.raises(ScriptError) as caught:
        load(text)
    [line] = str(caught.value).splitlines()
    assert "script.yaml" in line and why in line


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ScriptError, match=r"absent\.yaml: No such file"):
        load_script(tmp_path / "absent.yaml")


def test_the_manuals_example_plays(load):
    page = (Path(__file__).parents[3] / "docs" / "scripted-model.md").read_text()
    script = load(re.search("```yaml\n(.*?)```", page, re.DOTALL)[1])
    assert isinstance(script(prompt(from_user("How many flats?"))), Say)
