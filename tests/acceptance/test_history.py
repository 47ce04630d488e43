"""What a client needs to draw a conversation: its history, and the socket's HTML."""

from websockets.sync.client import connect

from agents.evals.scripted import Say
from tests.support.client import Socket
from tests.support.scripts import brain, query, report_cells
from tests.support.waiting import eventually

WRITE = """
    WITH counter AS (UPDATE agents_conversation SET last_seq = last_seq + 1 WHERE id = %s RETURNING id, last_seq)
    INSERT INTO agents_event (conversation_id, seq, run_id, type, data)
    SELECT id, last_seq, %s, 'text', json_build_object('text', %s::text) FROM counter RETURNING seq
"""


def test_history_pages_back_and_leaves_an_unfinished_turn_to_the_socket(stack, acme, gate):
    stack.script = brain(query("SELECT count(*) FROM leads"), report_cells)
    conversation = acme.conversation()
    for question in "AB":
        acme.ask(question, conversation)
    stack.script = lambda prompt: gate.wait() and Say("Late.")
    running = acme.send(conversation, "C")

    path = f"conversations/{conversation}/history"
    page = acme.http.get(path, params={"limit": 2}).json()
    assert [turn["question"] for turn in page["results"]] == ["B", "C"]
    assert 'data-figure="0">30</button>' in page["results"][0]["html"].replace(' type="button"', "")
    earlier = acme.http.get(path, params={"limit": 2, "before": page["before"]}).json()
    assert ([turn["question"] for turn in earlier["results"]], earlier["before"]) == (["A"], None)
    assert acme.http.get(path, params={"before": "x"}).status_code == 400
    acme.http.post(f"runs/{acme.send(conversation, 'D')}/cancel")
    assert [turn["question"] for turn in acme.http.get(path, params={"limit": 1}).json()["results"]] == [
        "C",
        "D",
    ]
    gate.set()
    with acme.socket(conversation, after=page["after"]) as socket:
        events = socket.until("done") + socket.until("done")
    assert (events[0]["type"], events[0]["run_id"], events[-1]["run_id"]) == ("message", running, running)
    assert not any("html" in event["data"] for event in events)


def test_a_drafts_html_includes_what_came_before_the_cursor(stack, acme, gate):
    stack.script = lambda prompt: gate.wait() and Say("Late.")
    run_id = acme.send(conversation := acme.conversation(), "Go")
    eventually(lambda: stack.requests)
    # Straight into the log, since timing decides how a model's text is cut into events.
    [(cursor,)] = stack.sql(WRITE, conversation, run_id, "**Be")
    stack.sql(WRITE, conversation, run_id, "gun** <b>")
    address = f"{stack.url.replace('http', 'ws')}/ws/v1/conversations/{conversation}"
    with connect(f"{address}?after={cursor}&render=html", additional_headers=acme.headers) as socket:
        piece = Socket(socket).until("text")[-1]["data"]
    acme.http.post(f"runs/{run_id}/cancel")
    assert piece == {"text": "gun** <b>", "html": "<p><strong>Begun</strong> &lt;b&gt;</p>\n"}
