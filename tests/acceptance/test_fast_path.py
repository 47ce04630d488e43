"""Verified queries, quick queries, ratings and the fixed engine."""

import json
import re
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from agents.evals.scripted import Fail, Say
from tests.support.admin import signed_in
from tests.support.client import draft, of_type
from tests.support.databases import scratch_database
from tests.support.scripts import brain, call, delegate, finalize, fixed_role, query, sent

COMPANY = """
sources:
  till: {kind: postgres, url: "URL", tables: {sales: {tenant: org}}}
tenants:
  elm:
    name: Elm
    sources: {till: 1}
    members: {admin@elm.example: admin, a@elm.example: member}
    verified_queries:
      sales:
        question: How many sales did {town} have {period}?
        parameters:
          period: {type: period}
          town: {type: name, values_from: {source: till, query: SELECT DISTINCT town FROM sales}}
        queries:
          sales:
            source: till
            query: SELECT count(*) AS n FROM sales WHERE town = {town} AND at >= {period.start} AND at < {period.end}
        answer: "{town} had {sales.n} sales {period}."
  fir: {name: Fir, sources: {till: 2}, members: {admin@fir.example: admin}}
"""
COUNT = "SELECT count(*) AS sales FROM sales"


@pytest.fixture(scope="module", autouse=True)
def company(shared_stack, postgres_url):
    with scratch_database(postgres_url) as url:
        with psycopg.connect(url) as database:
            database.execute(
                "CREATE TABLE sales AS SELECT org, town, at::timestamptz FROM (VALUES (1, 'St John''s', '2025-03-10', 7), "
                "(1, 'St John''s', '2025-04-10', 4), (1, 'Ely', '2025-03-10', 2), (2, 'Hull', '2025-03-10', 9)) "
                "AS v(org, town, at, n), generate_series(1, n)"
            )
        shared_stack.apply(COMPANY.replace("URL", url))
        yield


@pytest.fixture
def elm(stack):
    stack.script = brain(Say("From the brain."))
    yield (client := stack.client("elm", "a@elm.example"))
    stack.sql("UPDATE tenants_tenant SET engine = ''")
    for conversation in client.http.get("conversations").json()[
        "results"
    ]:  # Or later tests would recall them.
        client.http.delete(f"conversations/{conversation['id']}")


def fixed(prompt):
    role = fixed_role(prompt)
    if role == "triage":
        return delegate("Count the sales", "All of them", source="till")
    cited = role == "analyst" and prompt.turn_text.split("Result ")[-1].split()[0]
    return finalize(f"The fixed engine counts 13 sales [{cited}].") if cited else query(COUNT, "till")


def test_a_verified_question_needs_no_model_and_can_be_followed_up(stack, elm):
    run = elm.ask(
        "Number of sales in St John's during March 2025, please", conversation := elm.conversation()
    )
    assert run["answer"] == "St John's had 7 sales in March 2025 [r1]."
    assert (run["engine"], run["verified_query"], run["figures"][0]["verified"]) == (
        "verified",
        "sales",
        True,
    )
    assert stack.model.requests == []
    assert elm.ask("And in April?", conversation)["answer"] == "From the brain."
    assert "had 7 sales" in sent(stack.requests[0])


def test_an_earlier_turn_or_a_memory_that_could_narrow_it_sends_a_verified_question_to_the_brain(stack, elm):
    def engine(conversation=None):
        return elm.ask("How many sales did Ely have in March 2025?", conversation)["engine"]

    conversation = elm.conversation()
    assert [engine(conversation), engine(conversation)] == ["verified", "verified"]
    elm.ask("Leave out the refunds", conversation)
    assert [engine(conversation), engine()] == ["brain", "verified"]

    elm.http.put("files/memory/notes.md", json={"content": "Count only cash sales."}).raise_for_status()
    assert engine() == "brain" and "only cash sales" in sent(stack.requests[-1])
    elm.http.delete("files/memory/notes.md").raise_for_status()
    assert engine() == "verified"
    elm.ask("From now on, only card sales")
    assert engine() == "brain" and "only card sales" in sent(stack.requests[-1])


def test_the_fallback_is_told_the_conversation_and_the_memory(stack, elm):
    elm.http.put("files/memory/notes.md", json={"content": "Count only cash sales."}).raise_for_status()
    elm.ask("I always want whole pounds")
    elm.ask("Let's talk about Ely", conversation := elm.conversation())
    stack.script, stack.fixed = brain(Fail(400)), fixed
    run = elm.ask("How many there?", conversation)
    elm.http.delete("files/memory/notes.md").raise_for_status()
    told = [sent(prompt) for prompt in stack.model.requests if fixed_role(prompt) in ("triage", "analyst")]
    assert (run["engine"], len(told)) == ("fixed", 2)
    assert all(words in each for each in told for words in ("about Ely", "only cash sales", "whole pounds"))


def test_a_near_miss_goes_to_the_brain_with_an_example_but_not_another_tenants(stack, elm):
    for client, town, has_example in ((elm, "Hull", True), (stack.client("fir"), "Hull", False)):
        assert client.ask(f"How many sales did {town} have in March 2025?")["answer"] == "From the brain."
        assert ("<example>" in stack.requests[-1].turn_text) == has_example
    assert stack.client("fir").http.get("verified-queries").json()["results"] == []


def test_a_well_rated_answer_is_promoted_with_its_period_as_a_parameter(stack, elm):
    dated = f"{COUNT} WHERE at >= '2025-03-01' AND at < DATE '2025-04-01'"
    stack.script = brain(query(dated, "till"), finalize("9 sales [r1]."))
    run_id, admin = elm.ask("How many deals in March 2025?")["id"], stack.client("elm")
    promote = f"ratings/{run_id}/promote"
    assert admin.http.post(promote, json={}).status_code == 404
    elm.http.put(f"runs/{run_id}/rating", json={"score": "down", "comment": "<b>Hm</b>"}).raise_for_status()
    assert admin.http.post(promote, json={}).status_code == 409
    assert "&lt;b&gt;Hm" in signed_in(stack, "elm", "admin@elm.example").get("/admin/agents/rating/").text
    elm.http.put(f"runs/{run_id}/rating", json={"score": "up"})
    assert elm.run(run_id)["rating"] == {"score": "up", "comment": ""}
    assert [each["run_id"] for each in admin.http.get("ratings?score=up").json()["results"]] == [run_id]
    assert elm.http.post(promote, json={}).status_code == 403
    admin.http.post(promote, json={"name": "deals"}).raise_for_status()

    run = elm.ask("How many deals were there in April 2025?")
    assert (run["verified_query"], run["citations"][0]["rows"]) == ("deals", [[4]])
    assert [admin.http.delete(f"verified-queries/{name}").status_code for name in ("deals", "sales")] == [
        204,
        409,
    ]


def test_a_date_that_would_go_stale_is_not_promoted(stack, elm):
    today = datetime.now(UTC).date()
    stack.script = brain(
        query(f"{COUNT} WHERE at < '{today - timedelta(days=3)}'", "till"), finalize("13 [r1].")
    )
    run_id = elm.ask("How many old sales are there?")["id"]
    elm.http.put(f"runs/{run_id}/rating", json={"score": "up"})
    assert "go stale" in stack.client("elm").http.post(f"ratings/{run_id}/promote", json={}).text


def test_a_query_that_takes_a_list_from_another_result_is_not_promoted(stack, elm):
    stack.script = brain(
        query("SELECT DISTINCT at FROM sales", "till"),
        query(f"{COUNT} WHERE at IN {{{{r1.at}}}}", "till"),
        finalize("13 [r2]."),
    )
    run_id, admin = elm.ask("How many sales are listed?")["id"], stack.client("elm")
    elm.http.put(f"runs/{run_id}/rating", json={"score": "up"})
    refusal = admin.http.post(f"ratings/{run_id}/promote", json={"name": "listed"})
    assert refusal.status_code == 400 and "takes a list from another result" in refusal.text
    assert "listed" not in admin.http.get("verified-queries").text


def test_a_verified_query_that_writes_is_refused_like_any_other(stack, elm):
    entry = {
        "question": "Tidy up",
        "queries": {"q": {"source": "till", "query": "DELETE FROM sales"}},
        "answer": "{q}",
    }
    stack.client("elm").http.put("verified-queries/tidy", json=entry).raise_for_status()
    assert elm.ask("Tidy up")["answer"] == "From the brain."
    assert stack.client("elm").query("till", COUNT).json()["rows"] == [[13]]


def test_a_quick_query_takes_one_call_and_one_repair_at_most(stack, elm):
    def ask(*replies):
        stack.model.requests.clear()
        stack.fixed = lambda prompt: replies[prompt.calls_so_far]
        return elm.http.post("quick", json={"question": "Count everything"})

    good, bad = query(COUNT, "till"), query("SELECT nope FROM sales", "till")
    reply = ask(good).json()
    assert (reply["rows"], reply["query"], reply["usage"]["calls"]) == ([[13]], COUNT, 1)
    assert "# sales" in stack.model.requests[0].turn_text
    assert ask(bad, good).json()["usage"]["calls"] == 2
    for replies, code in (((bad, bad, good), "query_failed"), ((Say("No table has that."),), "unanswerable")):
        assert ask(*replies).json()["error"]["code"] == code
    assert ask(Fail(401)).status_code == 503


def test_each_engine_knows_the_turns_of_the_other(stack, elm):
    stack.fixed, conversation = fixed, elm.conversation()
    for engine, text in (("brain", "apples"), ("fixed", "pears"), ("fixed", "plums"), ("brain", "figs")):
        stack.sql("UPDATE tenants_tenant SET engine = %s WHERE slug = 'elm'", engine)
        stack.model.requests.clear()
        run = elm.ask(text, conversation)
        assert (run["status"], run["engine"]) == ("done", engine)
        everything = "".join(map(sent, stack.model.requests))
        assert ("apples" in everything, "pears" in everything) == (True, text != "apples")
        if engine == "fixed":
            assert [fixed_role(prompt) for prompt in stack.model.requests] == ["triage", "query", "analyst"]
            # Triage can look nothing up and never hears back, so it is shown columns and told of no clones.
            triage = sent(stack.model.requests[0])
            assert "- town text" in triage and "clone" not in triage
            assert [figure["verified"] for figure in run["figures"]] == [True]


def test_a_failed_brain_falls_back_with_one_answer(stack, elm):
    stack.script, stack.fixed = brain(query(COUNT, "till"), Fail(400, "Something odd.")), fixed
    run = elm.ask("Count everything", conversation := elm.conversation())
    events = elm.events(conversation)
    assert run["engine"] == "fixed" and "13 sales" in run["answer"] and "simpler one" in run["answer"]
    assert (len(of_type(events, "finalize")), of_type(events, "error"), draft(events)) == (
        1,
        [],
        run["answer"],
    )
    assert of_type(events, "warning") == [] and "Something odd" not in json.dumps(events)
    assert "Something odd" in stack.logs()
    stack.script = brain(Say("Back again."))
    assert elm.ask("Hello", conversation)["answer"] == "Back again."
    assert "fixed engine counts" in sent(stack.requests[-1])


@pytest.mark.parametrize("failure", [Fail(401), Fail(400, "Your credit balance is too low.")])
def test_a_member_gets_an_apology_and_the_operator_the_cause(stack, elm, failure):
    stack.script = stack.fixed = lambda prompt: failure
    run = elm.ask("Count everything")
    assert run["error"]["message"].startswith("Sorry, the assistant is not available")
    stack.script = brain(delegate("Count", source="till"), Say("Nothing."), clone=lambda prompt: failure)
    partial = elm.ask("Count everything")
    assert "Sorry" in partial["answer"]
    quick = elm.http.post("quick", json={"question": "Count everything"})
    shown = json.dumps([quick.json(), *(elm.events(each["conversation_id"]) for each in (run, partial))])
    causes = re.compile("ANTHROPIC_API_KEY|credit balance")
    assert not causes.search(shown)
    for each in (run, partial):
        assert any(causes.search(line) for line in stack.logs().splitlines() if each["id"] in line)


def test_there_is_no_fallback_after_a_side_effect(stack, elm):
    stack.script, stack.fixed = brain(call("write_file", path="scratch/a", content="a"), Fail(400)), fixed
    assert elm.ask("Note it down")["status"] == "failed"
    assert not any(map(fixed_role, stack.model.requests))


def test_a_mistake_in_the_file_names_its_line(stack):
    entry = {"question": "Hi", "queries": {"q": {"source": "till", "qery": "SELECT 1"}}, "answer": "{q}"}
    (path := stack.home / "bad.yaml").write_text(json.dumps({"verified_queries": {"hi": entry}}, indent=1))
    error = stack.descant("apply", path, check=False).stderr
    assert "verified_queries.hi.queries.q.qery" in error and "Did you mean `query`" in error
