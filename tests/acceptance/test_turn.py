"""A question in, a streamed and cited answer out."""

import json
import threading

from agents.evals.scripted import Call, Fail, Say
from tests.support.client import draft, of_type
from tests.support.scripts import brain, delegate, finalize, is_clone, obedient_clone, query, report_cells
from tests.support.waiting import eventually

LEADS = "SELECT count(*) FROM leads"
UNITS = "SELECT count(*) FROM units"


def test_each_tenant_gets_its_own_figures_through_a_chord(stack):
    stack.script = brain(
        delegate(LEADS, UNITS, thinking="Two parts."), lambda p: report_cells(p, chunk_delay=0.03)
    )
    for tenant, expected in (("acme", [30, 12]), ("birch", [31, 8])):
        client = stack.client(tenant)
        with client.socket(client.conversation()) as socket:
            socket.send(type="message", text="How many leads and units?")
            events = socket.until("done")

        [final] = of_type(events, "finalize")
        leads, units = final["citations"]
        assert (leads["query"], leads["source"], units["query"]) == (LEADS, "pms", UNITS)
        assert [leads["rows"][0][0], units["rows"][0][0]] == expected
        assert final["answer"] == f"Found: {expected[0]} [{leads['id']}] and {expected[1]} [{units['id']}]."
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        assert draft(events) == final["answer"]
        assert len(of_type(events, "text")) > 1
        assert "".join(piece["text"] for piece in of_type(events, "thinking")) == "Two parts."
        run = client.run(events[0]["run_id"])
        assert (run["status"], run["answer"], run["partial"]) == ("done", final["answer"], False)
        assert run["usage"]["calls"] == 7
        assert run["usage"]["cost_usd"] > 0


def test_the_chord_carries_a_turn_without_the_sweeper(stack, acme):
    stack.kill("beat")
    try:
        stack.script = brain(delegate(LEADS, UNITS), report_cells)
        assert acme.ask("Both?")["status"] == "done"
    finally:
        stack.start("beat")


def test_models_see_visible_columns_and_nothing_else(stack, acme):
    stack.script = brain(delegate("SELECT * FROM leads", "SELECT * FROM properties"), finalize("Done."))
    acme.ask("Show me the leads and properties")
    for prompt in stack.requests:
        sent = json.dumps(prompt.body)
        assert "budget" in sent
        assert "Asia/Tokyo" in sent
        for secret in ("national_id", "door_code", "staff_notes", "ZZB", "ZZH", "ZZN", "postgresql://"):
            assert secret not in sent


def test_a_follow_up_extends_the_same_history(stack, acme):
    conversation = acme.conversation()
    stack.script = brain(query(LEADS, thinking="Count them."), report_cells)
    acme.ask("How many leads?", conversation)
    before = stack.requests[-1]
    stack.script = brain(Say("Still 30 [r1]."))
    run = acme.ask("Are you sure?", conversation)

    after = stack.requests[-1]
    assert run["citations"][0]["rows"] == [[30]]
    assert after.messages[: len(before.messages)] == before.messages
    assert (after.system, after.body["tools"]) == (before.system, before.body["tools"])
    assert "budget" not in after.turn_text


def test_a_message_sent_during_a_run_waits_for_it(stack, acme, gate):
    stack.script = lambda prompt: gate.wait() and Say(f"You said: {prompt.question}")
    conversation = acme.conversation()
    runs = [acme.send(conversation, text) for text in ("first", "second", "third")]
    eventually(lambda: stack.requests)
    assert [acme.run(run)["status"] for run in runs] == ["running", "queued", "queued"]
    gate.set()

    events = acme.events(conversation, runs=3)
    assert [final["answer"] for final in of_type(events, "finalize")] == [
        f"You said: {text}" for text in ("first", "second", "third")
    ]
    order = [runs.index(event["run_id"]) for event in events]
    assert order == sorted(order)
    assert "You said: second" in json.dumps(stack.requests[-1].messages)


def test_eight_clones_run_at_once_and_the_rest_wait(stack, acme, gate):
    first_calls = threading.Semaphore(0)

    def held_clone(prompt):
        first_calls.release()
        return gate.wait() and obedient_clone(prompt)

    goals = [f"SELECT count(*) FROM leads WHERE id <= {2 * n}" for n in range(1, 12)]
    stack.script = brain(delegate(*goals), report_cells, clone=held_clone)
    conversation = acme.conversation()
    run_id = acme.send(conversation, "Eleven things")
    assert all(first_calls.acquire(timeout=60) for _ in range(8))
    gate.set()

    assert [cited["rows"][0][0] for cited in acme.finished(run_id)["citations"]] == list(range(1, 12))
    running = peak = 0
    for clone in of_type(acme.events(conversation), "clone"):
        running += 1 if clone["status"] == "running" else -1
        peak = max(peak, running)
    assert peak == 8


def test_a_failed_clone_leaves_the_others_and_is_named(stack, acme):
    def clone(prompt):
        return Fail(400, "No.") if prompt.question == "Count the viewings" else obedient_clone(prompt)

    stack.script = brain(delegate(LEADS, "Count the viewings", UNITS), report_cells, clone=clone)
    run = acme.ask("Three things")
    assert [cited["rows"] for cited in run["citations"]] == [[[30]], [[12]]]
    assert "Missing from this answer:**\n\n- Count the viewings (pms)" in run["answer"]
    assert (run["status"], run["partial"]) == ("done", True)
    assert "FAILED" in stack.requests[-1].tool_results[0]


def test_a_part_that_the_brain_makes_up_for_is_not_called_missing(stack, acme):
    stack.script = brain(
        delegate("Count leads"), query(LEADS), report_cells, clone=lambda _: Fail(400, "No.")
    )
    assert acme.ask("Leads?")["answer"] == "Found: 30 [r1]."


def test_mistakes_go_back_to_the_model_to_mend(stack, acme):
    mistakes = [
        Call("query", {"source": "pms", "query": "DELETE FROM leads"}),
        Call("query", {"source": "down", "query": "SELECT 1"}),
        Call("query", {"source": "pms", "query": LEADS, "tenant": "birch"}),
        Call("delegate", {"tasks": [{"source": "crm", "goal": "Anything"}]}),
        Call("shell", {}),
        Call("query", '{"source": "pms", "que'),
    ]
    stack.script = brain(Say("Let me look.", calls=mistakes), query(LEADS), report_cells)
    conversation = acme.conversation()
    assert acme.ask("Leads?", conversation)["answer"] == "Found: 30 [r1]."
    replies = "\n".join(stack.requests[1].tool_results)
    for expected in (
        "Refused",
        "no source `down`. Sources: pms.",
        "tenant: Extra",
        "no source `crm`",
        "no tool `shell`",
    ):
        assert expected in replies
    assert draft(acme.events(conversation)) == "Found: 30 [r1]."


def test_a_clone_is_held_to_its_source(stack, acme):
    def clone(prompt):
        return Say(prompt.tool_results[0]) if prompt.calls_so_far else query("SELECT 1", source="other")

    stack.script = brain(delegate("Wander"), finalize("Nothing."), clone=clone)
    acme.ask("Go")
    assert "You can query only `pms`" in stack.requests[-1].tool_results[0]


def test_cancelling_stops_the_clones_and_the_next_turn_works(stack, acme):
    endless = "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b"
    running = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE '%%generate_' || 'series%%'"

    def clone(prompt):
        return query(endless) if prompt.question == "query" else Say("Thinking slowly", stall_after=1)

    stack.script = brain(delegate("query", "talk"), clone=clone)
    conversation = acme.conversation()
    with acme.socket(conversation) as socket:
        socket.send(type="message", text="Take your time")
        eventually(lambda: stack.sql(running) == [(1,)] and stack.model.open_streams == 1)
        socket.send(type="cancel")
        assert socket.until("done")[-1]["data"] == {"status": "cancelled"}
        # Sooner than the query's own time limit, which would end it anyway.
        eventually(lambda: stack.sql(running) == [(0,)] and stack.model.open_streams == 0, seconds=20)

        stack.script = brain(query(LEADS), report_cells)  # The server rejects a call without its result.
        socket.send(type="message", text="Just the leads")
        events = socket.until("done")
    assert of_type(events, "finalize")[0]["answer"] == "Found: 30 [r1]."
    assert len({event["run_id"] for event in events}) == 1


def test_cancelling_stops_the_selection_model(stack, acme):
    stack.selector = lambda prompt: Say('{"chosen": []}', stall_after=1)
    stack.script = lambda prompt: Say("One moment.", stall_after=1)
    run = acme.send(acme.conversation(), "Take your time")
    eventually(lambda: stack.model.open_streams == 2)
    acme.http.post(f"runs/{run}/cancel")
    eventually(lambda: stack.model.open_streams == 0, seconds=15)  # Its own limit is 30 s here.


def test_cancelling_a_queued_run_leaves_the_active_one(stack, acme, gate):
    stack.script = lambda prompt: gate.wait() and Say("Hello.")
    conversation = acme.conversation()
    active, queued = acme.send(conversation, "one"), acme.send(conversation, "two")
    for _ in range(2):
        assert acme.http.post(f"runs/{queued}/cancel").json()["status"] == "cancelled"
    gate.set()
    assert acme.finished(active)["answer"] == "Hello."
    assert [prompt.question for prompt in stack.requests] == ["one"]


def test_a_broken_stream_resets_the_draft(stack, acme):
    answer = 'Ünïcode 😀 and "quotes"\nsurvive. ' * 8
    attempts = iter([finalize(answer, chunk_delay=0.03, cut_after=6), Fail(529), finalize(answer)])
    stack.script = lambda prompt: next(attempts)
    conversation = acme.conversation()
    acme.ask("Hello", conversation)
    events = acme.events(conversation)
    assert len(of_type(events, "reset")) == 1
    assert draft(events) == answer.strip()


def test_awkward_characters_and_numbers_survive(stack, acme):
    sql = "SELECT 9007199254740993::bigint, 'NaN'::numeric, 'Infinity'::float8, 12345678901234567.89"
    stack.script = brain(query(sql), finalize("Here \x00 it is \ud800 [r1]."))
    conversation = acme.conversation()
    assert acme.ask("nul \x00 and half \udc00", conversation)["answer"] == "Here \ufffd it is \ufffd [r1]."
    [final] = of_type(acme.events(conversation), "finalize")
    assert final["citations"][0]["rows"] == [["9007199254740993", "NaN", "Infinity", "12345678901234567.89"]]


def test_a_cut_result_says_so(stack, acme):
    stack.script = brain(query("SELECT g FROM generate_series(1, 1234) g"), finalize("Some of them [r1]."))
    run = acme.ask("List all leads")
    assert "CUT" in stack.requests[-1].tool_results[0]
    assert (run["citations"][0]["truncated"], run["citations"][0]["row_count"]) == (True, 1000)
    assert len(acme.http.get(f"conversations/{run['conversation_id']}/results/r1").json()["rows"]) == 1000


def test_a_citation_of_nothing_goes_back_once_and_is_then_dropped(stack, acme):
    stack.script = lambda prompt: finalize("Plenty [r7].")
    run = acme.ask("How many?")
    assert "There is no result r7" in stack.requests[1].tool_results[0]
    assert (run["answer"], run["citations"], len(stack.requests)) == ("Plenty.", [], 2)


def test_a_clone_that_never_stops_is_stopped(stack, acme):
    def clone(prompt):
        return query(f"{LEADS} WHERE id > {prompt.calls_so_far}")

    stack.script = brain(delegate("Loop"), finalize("Sorry."), clone=clone)
    assert "the limit of 8 model calls" in acme.ask("Go")["answer"]
    assert sum(map(is_clone, stack.requests)) == 8
