"""Checked figures, the middleware, long conversations, the prompt cache and budgets."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import redis

from agents.evals.scripted import Call, Fail, Say
from tests.support.client import draft, of_type
from tests.support.scripts import brain, call, delegate, finalize, query, report_cells, sent
from tests.support.waiting import eventually

LEADS = "SELECT count(*) AS n FROM leads"
UNITS = "SELECT count(*) AS n FROM units"
TOO_LONG = Fail(400, "prompt is too long: 1000001 tokens > 1000000 maximum")


def queries(*texts):
    return Say(calls=[Call("query", {"source": "pms", "query": text}) for text in texts])


def figures(run):
    return [(figure["text"], figure["verified"]) for figure in run["figures"]]


def test_a_simple_question_takes_two_brain_calls(stack, acme):
    stack.script = brain(query(LEADS), report_cells)
    run = acme.ask("How many leads?")
    assert figures(run) == [("30", True)]
    assert [each["purpose"] for each in run["usage"]["by_call"]] == ["selection", "brain", "brain"]
    assert {"source", "query", "queried_at", "rows"} <= run["citations"][0].keys()
    assert len(stack.requests[0].tool_names) <= 29


def test_a_wrong_figure_goes_back_and_is_mended(stack, acme):
    stack.script = brain(
        query(LEADS), finalize("You have 900 leads [r9]."), finalize("You have 30 leads [r1].")
    )
    run = acme.ask("How many leads?")
    assert "r9" in stack.requests[-1].tool_results[-1]
    assert (run["answer"], figures(run)) == ("You have 30 leads [r1].", [("30", True)])
    assert draft(acme.events(run["conversation_id"])) == run["answer"]


@pytest.mark.parametrize(
    ("evidence", "cited"),
    [
        (query(LEADS), "r9"),
        (query("SELECT 900 AS n FROM leads LIMIT 1"), "r1"),
        (call("compute", expressions={"n": "450 * 2"}), "r1"),
        (call("combine", sql="SELECT 900 AS n"), "r1"),
    ],
)
def test_what_still_fails_is_delivered_unverified(stack, acme, evidence, cited):
    stack.script = brain(evidence, *[finalize(f"You have 900 leads [{cited}].")] * 2)
    run = acme.ask("How many leads?")
    assert figures(run) == [("900", False)]
    assert run["answer"].startswith("You have 900 (unverified) leads")
    assert "r9" not in run["answer"]
    assert draft(acme.events(run["conversation_id"])) == run["answer"]


def test_a_cut_result_supports_no_total(stack, acme):
    stack.script = brain(
        query("SELECT a.name FROM leads a, leads b, leads c"),
        call("combine", sql="SELECT count(*) AS n FROM r1"),
        *[finalize("There are 1,000 leads [r1], or 1000 [r2].")] * 2,
    )
    assert figures(acme.ask("List all leads")) == [("1,000", False), ("1000", False)]


def test_results_are_computed_on_combined_and_paged(stack, acme):
    calls = [
        *queries(LEADS, UNITS).calls,
        Call("compute", {"expressions": {"per_unit": "r1.n[0] / r2.n[0]"}}),
        Call("combine", {"sql": "SELECT r1.n + r2.n AS both FROM r1, r2"}),
        Call("read_result", {"result": "r2"}),
    ]
    stack.script = brain(Say(calls=calls), finalize("That is 2.5 leads a unit [r3], and 42 in all [r4]."))
    assert figures(acme.ask("Leads per unit?")) == [("2.5", True), ("42", True)]
    assert "[12]" in stack.requests[-1].tool_results[-1]


def test_a_members_own_target_is_not_a_claim(stack):
    member = stack.client("acme", "member@acme.example")
    member.http.put("files/memory/business.md", json={"content": "Our target is 75 leads."})
    stack.script = brain(query(LEADS), finalize("You have 30 leads [r1], against a target of 75."))
    assert figures(member.ask("On target?")) == [("30", True)]


def test_the_brain_can_ask_the_user(stack, acme):
    stack.script = brain(call("ask_user", question="Which leads?", options=["Open ones", "All"]))
    run = acme.ask("Count them", conversation := acme.conversation())
    assert (run["answer"], run["options"]) == ("Which leads?\n\n- Open ones\n- All", ["Open ones", "All"])
    stack.script = brain(query(LEADS), report_cells)
    assert acme.ask("All", conversation)["answer"] == "Found: 30 [r1]."


def test_reads_of_one_reply_run_together_and_keep_their_order(stack, acme, toy_url):
    waiting = (
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%%leads%%'"
    )
    stack.script = brain(queries(f"{LEADS} WHERE id > -7", f"{LEADS} WHERE id < -7", UNITS), report_cells)
    with psycopg.connect(toy_url) as holder:
        holder.execute("LOCK leads")
        run_id = acme.send(acme.conversation(), "Three things")
        eventually(lambda: stack.sql(waiting) == [(2,)])
    assert acme.finished(run_id)["answer"] == "Found: 30 [r1] and 0 [r2] and 12 [r3]."


def test_identical_reads_run_once_and_only_for_their_tenant(stack, acme):
    sql = f"{LEADS} WHERE id > -11"
    stack.script = brain(queries(sql, sql), delegate(sql), report_cells)
    assert acme.ask("Thrice")["answer"] == "Found: 30 [r1] and 30 [r1] and 30 [r1]."
    stack.script = brain(query(sql), report_cells)
    assert acme.ask("Again")["answer"] == "Found: 30 [r1]."
    assert stack.client("birch").ask("Again")["answer"] == "Found: 31 [r1]."
    stack.sql("UPDATE stores_source SET version = gen_random_uuid() WHERE name = 'pms'")
    acme.ask("Under a new policy")
    log = acme.http.get("audit").json()["results"]
    assert [entry["outcome"] for entry in log if entry.get("query") == sql] == ["ok", "cached", "ok"]


def test_arguments_in_strings_are_understood(stack, acme):
    tasks = json.dumps([{"source": "pms", "goal": LEADS}])
    stack.script = brain(
        call("delegate", tasks=tasks), call("read_result", result="r1", offset="0"), report_cells
    )
    assert acme.ask("Leads?")["answer"] == "Found: 30 [r1]."
    assert "[30]" in stack.requests[-1].tool_results[-1]


def test_a_loop_is_warned_and_then_stopped(stack, acme):
    stack.script = lambda prompt: query(LEADS)
    run = acme.ask("Leads?")
    assert "twice already" in stack.requests[-1].tool_results[-1]
    assert (len(stack.requests), run["partial"]) == (4, True)
    assert "kept repeating itself" in run["answer"]


def test_a_reply_that_thinks_its_limit_away_gets_more_room(stack, acme):
    stack.script = brain(Say("Seven, I think.", thinking="Hm. " * 8190))
    run = acme.ask("Think hard")
    assert [prompt.body["max_tokens"] for prompt in stack.requests] == [8192, 32768]
    assert run["answer"] == draft(acme.events(run["conversation_id"])) == "Seven, I think."


def test_a_context_window_error_compacts_and_keeps_result_ids(stack, acme):
    conversation = acme.conversation()
    stack.script = brain(query(LEADS, thinking="Count."), report_cells)
    acme.ask("How many leads?", conversation)

    def script(prompt):
        if "<earlier>" in prompt.turn_text:
            return finalize("30 leads [r1] and 12 units [r2].")
        return TOO_LONG if prompt.calls_so_far else query(UNITS)

    stack.script = script
    assert figures(acme.ask("And units?", conversation)) == [("30", True), ("12", True)]
    compacted = stack.requests[-1]
    assert len(compacted.messages) == 1
    for kept in ("User: How many leads?", "r1 from pms", "Result r2 from pms", "# leads"):
        assert kept in compacted.turn_text
    stack.script = brain(Say("Yes."))
    acme.ask("Sure?", conversation)
    assert stack.requests[-1].messages[0] == compacted.messages[0]

    stack.script = lambda prompt: TOO_LONG
    assert acme.ask("Hopeless", conversation)["error"]["code"] == "context_window"


def test_a_long_conversation_is_compacted_before_it_is_refused(stack, acme):
    conversation, stack.script = acme.conversation(), brain(Say("Noted."))
    for number in range(17):
        assert acme.ask(f"Part {number}: " + "word " * 3100, conversation)["status"] == "done"
    assert max(len(sent(prompt)) for prompt in stack.requests) < 4 * 61_000
    assert "<earlier>" in sent(stack.requests[-1])


def test_the_transcript_is_cached_but_never_depends_on_the_cache(stack, acme):
    conversation, stack.script = acme.conversation(), brain(Say("Noted."))
    key = f"{stack.env['DESCANT_NAMESPACE']}:transcript:{conversation}"
    with redis.Redis.from_url(stack.env["REDIS_URL"]) as cache:
        for text in ("alpha", "beta"):
            acme.ask(text, conversation)
        assert b"alpha" not in cache.get(key)
        cache.expire(key, 100)
        acme.ask("gamma", conversation)
        assert cache.ttl(key) > 100
        cache.set(key, b"\xff damaged")
        acme.ask("delta", conversation)
    said = [message["content"][-1]["text"] for message in stack.requests[-1].messages[::2]]
    assert said == ["alpha", "beta", "gamma", "delta"]


def test_a_warm_turn_reads_all_that_the_last_one_sent(stack, acme):
    conversation, stack.script = acme.conversation(), brain(query(LEADS), report_cells)
    last, first = (acme.ask("Leads?", conversation)["usage"]["by_call"][at] for at in (-1, -2))
    assert (
        first["cache_read_tokens"]
        == last["input_tokens"] + last["cache_read_tokens"] + last["cache_write_tokens"]
    )


@pytest.fixture(scope="module")
def thrifty(shared_stack, toy_url):
    tenants = {
        name: {
            "name": name,
            "budget": budget,
            "members": {f"{role}@{name}.example": role for role in ("admin", "member")},
        }
        for name, budget in (("juniper", {"month_usd": "0.30"}), ("kelp", {"run_usd": "0.06"}), ("larch", {}))
    }
    wide = {"kind": "postgres", "url": toy_url, "owner": "larch"}
    shared_stack.apply(json.dumps({"tenants": tenants, "sources": {"whole": wide}}))
    (file := shared_stack.home / "long.md").write_text(
        "---\ndescription: Long\nalways: true\n---\n" + "Be exact. " * 1600
    )
    shared_stack.descant("skills", "add", file, "--tenant", "larch")


def test_clones_of_one_fan_out_share_a_prefix(stack, thrifty):
    stack.script = brain(
        delegate("a", "b", "c", source="whole"), finalize("Done."), clone=lambda _: Say("No.", delay=0.3)
    )
    calls = stack.client("larch").ask("Three things")["usage"]["by_call"]
    assert sorted(each["cache_read_tokens"] > 4096 for each in calls if each["purpose"] == "clone") == [
        False,
        True,
        True,
    ]


def test_a_tool_for_what_is_not_connected_is_refused(stack, thrifty):
    stack.script = brain(query(LEADS), finalize("Sorry."))
    stack.client("kelp").ask("Leads?")
    assert "this customer has no database connected" in stack.requests[-1].tool_results[0]


def test_a_run_is_warned_and_then_stopped_within_its_budget(stack, thrifty):
    stack.script = lambda prompt: Say(
        "word " * 400, [Call("wiki_grep", {"pattern": str(prompt.calls_so_far)})]
    )
    run = stack.client("kelp").ask("Go on and on")
    assert (run["status"], run["partial"]) == ("done", True)
    assert "the budget of $0.06 for this turn was reached" in run["answer"]
    assert 0.015 < run["usage"]["cost_usd"] <= 0.06
    [warning] = of_type(stack.client("kelp").events(run["conversation_id"]), "warning")
    assert warning["code"] == "turn_budget"


def test_a_months_budget_holds_under_concurrent_runs_and_outlives_deletion(stack, thrifty):
    member, admin = stack.client("juniper", "member@juniper.example"), stack.client("juniper")
    stack.script = brain(Say("word " * 2400, delay=0.1))
    with ThreadPoolExecutor(12) as pool:
        runs = list(pool.map(member.ask, ["Write at length"] * 15))
    spent = sum(run["usage"]["cost_usd"] for run in runs)
    assert 0.2 < spent <= 0.30
    assert 3 < sum("for this month was reached" in run["answer"] for run in runs) < 15
    assert of_type(member.events(runs[0]["conversation_id"]), "usage")[0]["tenant_month"] is None

    for run in runs:
        member.http.delete(f"conversations/{run['conversation_id']}")
    usage = admin.http.get("usage").json()
    assert (
        usage["tenant"]["cost_usd"]
        == usage["members"]["member@juniper.example"]["cost_usd"]
        == pytest.approx(spent)
    )
    assert (usage["member"]["calls"], usage["budget"]["month_usd"]) == (0, 0.3)
    assert member.http.get("usage").json().keys() == {"month", "member"}
    assert admin.http.get("usage?month=2020-01").json()["tenant"]["calls"] == 0
    assert admin.http.get("usage?month=soon").status_code == 400


def test_a_cached_transcript_that_is_ahead_of_the_database_is_dropped(stack, acme):
    stack.script = brain(Say("Noted."))
    conversation = acme.conversation()
    runs = [acme.ask(text, conversation)["id"] for text in ("apples", "pears", "plums")]
    # As a restore leaves it, beside the same Redis.
    stack.sql("DELETE FROM agents_message WHERE run_id = ANY(%s::uuid[])", runs[1:])
    acme.ask("figs", conversation)
    assert [text in sent(stack.requests[-1]) for text in ("apples", "pears")] == [True, False]
