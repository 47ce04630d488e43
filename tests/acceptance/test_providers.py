"""The whole loop on the other wire formats, behind a fallback, and without an embedding model."""

import pytest

from agents.evals.scripted import Fail, Profile
from tests.support.client import of_type
from tests.support.scripts import brain, delegate, is_clone, report_cells
from tests.support.stack import API_KEY, running_stack

LEADS = "SELECT count(*) FROM leads"
BRAIN, CLONE, FALLBACK = "openrouter/anthropic/claude-sonnet-4.6", "openai/unlisted", "openai/gpt-4o"


@pytest.fixture(scope="module")
def stack(tmp_path_factory, postgres_url, redis_url, toy_company):
    settings = {
        "DESCANT_BRAIN_MODEL": BRAIN,
        "DESCANT_CLONE_MODEL": CLONE,
        "DESCANT_SELECTION_MODEL": FALLBACK,
    }
    settings |= {
        "DESCANT_FALLBACK_MODEL": FALLBACK,
        "DESCANT_MODEL_ATTEMPTS": 1,
        "DESCANT_EMBEDDING_MODEL": "none",
    }
    with running_stack(
        tmp_path_factory.mktemp("providers"), postgres_url, redis_url, (), **settings
    ) as stack:
        for provider, path in (("OPENAI", "v1"), ("OPENROUTER", "api/v1")):
            stack.env |= {f"{provider}_API_BASE": f"{stack.model.url}/{path}", f"{provider}_API_KEY": API_KEY}
        stack.start("worker", "web")
        assert "search will be lexical" in stack.apply(toy_company).stderr
        yield stack


def calls_of(run, purpose):
    return [call for call in run["usage"]["by_call"] if call["purpose"] == purpose]


def test_a_brain_on_openrouter_with_clones_on_openai(stack, acme):
    stack.script = brain(delegate(LEADS, thinking="One part."), report_cells)
    run = acme.ask("Leads?")
    assert run["answer"] == "Found: 30 [r1]."
    first, second = calls_of(run, "brain")
    assert second["cache_read_tokens"] == first["cache_write_tokens"] > 1024
    assert 0 < second["cost_usd"] < first["cost_usd"] / 2
    assert [call["cost_usd"] for call in calls_of(run, "clone")] == [None, None]
    assert run["usage"]["cost_usd"] is acme.http.get("usage").json()["tenant"]["cost_usd"] is None


def test_a_brain_on_openai_stands_in_when_the_provider_is_down(stack, acme):
    working = brain(delegate(LEADS), report_cells)
    stack.script = lambda prompt: (
        Fail(529) if "claude" in prompt.model and not is_clone(prompt) else working(prompt)
    )
    run = acme.ask("Leads again?")
    assert run["answer"] == "Found: 30 [r1]."
    first, second = calls_of(run, "brain")
    assert first["model"] == second["model"] == FALLBACK
    assert second["cache_read_tokens"] > 1024
    assert 0 < second["cost_usd"] < first["cost_usd"]


def test_clones_wait_for_the_provider_beyond_their_own_time_and_the_turns(stack, acme):
    stack.kill("worker")
    stack.start(
        "worker",
        DESCANT_CLONE_SECONDS=4,
        DESCANT_TURN_SECONDS=5,
        DESCANT_FALLBACK_MODEL="",
        DESCANT_MODEL_ATTEMPTS=4,
    )
    stack.model.profile = Profile(first_byte=(0.1, 0.1), calls_at_once=2, retry_after=6)
    stack.script = brain(delegate(*(f"{LEADS} WHERE id > -{n}" for n in range(8))), report_cells)
    run = acme.ask("Leads, eight ways?")
    stack.model.profile = Profile()
    assert (run["partial"], run["answer"].count("30 [r")) == (False, 8)
    assert "model_busy" in [
        each["reason"] for each in of_type(acme.events(run["conversation_id"]), "backpressure")
    ]


def test_a_budget_refuses_a_model_without_a_price(stack):
    stack.sql("UPDATE tenants_tenant SET month_usd = 5 WHERE slug = 'birch'")
    stack.script = brain(delegate(LEADS), report_cells)
    assert f"the price of {CLONE} is unknown" in stack.client("birch").ask("Leads?")["answer"]


def test_search_without_a_model_is_lexical_and_says_so(acme):
    found = acme.http.get("wiki/search?q=leads").json()
    assert (found["mode"], found["results"][0]["table"]) == ("lexical", "leads")
    assert "Search is lexical" in found["notice"]
