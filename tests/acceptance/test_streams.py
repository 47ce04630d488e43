"""Every client gets every event once, in order."""

import json
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest
from websockets.exceptions import ConnectionClosed

from agents.evals.scripted import Say
from tests.support.client import draft, of_type
from tests.support.scripts import brain, call, finalize, query

ANSWER = "A long answer, written slowly enough to be interrupted. " * 6


def test_a_client_that_keeps_dropping_misses_nothing(stack, acme):
    stack.script = brain(finalize(ANSWER, chunk_delay=0.03))
    conversation = acme.conversation()
    acme.send(conversation, "Talk")
    events = []
    while not events or events[-1]["type"] != "done":
        with acme.socket(conversation, after=len(events)) as socket:
            events.append(socket.next())
            socket.connection.close_socket()  # No goodbye.
    assert events == acme.events(conversation)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert draft(events) == ANSWER.strip()


def read_stream(client, conversation, last_id, count=None):
    headers = {"Accept": "text/event-stream", "Last-Event-ID": str(last_id)}
    events = []
    with client.http.stream("GET", f"conversations/{conversation}/events", headers=headers) as response:
        assert response.headers["content-type"] == "text/event-stream"
        for line in response.iter_lines():
            if line.startswith("id: "):
                last_id = int(line[4:])
            elif line.startswith("data: "):
                events.append(json.loads(line[6:]))
                assert events[-1]["seq"] == last_id
                if len(events) == count or events[-1]["type"] == "done":
                    break
    return events


def test_sse_resumes_from_the_last_event_id(stack, acme):
    stack.script = brain(finalize(ANSWER, chunk_delay=0.03))
    conversation = acme.conversation()
    acme.send(conversation, "Talk")
    first = read_stream(acme, conversation, 0, count=3)
    assert first + read_stream(acme, conversation, 3) == acme.events(conversation)


def test_open_streams_hold_no_database_connection(stack, acme):
    conversation = acme.conversation()
    request = acme.http.build_request("GET", f"conversations/{conversation}/events")
    streams = [acme.http.send(request, stream=True) for _ in range(25)]
    try:
        assert {stream.status_code for stream in streams} == {200}
        assert acme.conversation()
    finally:
        for stream in streams:
            stream.close()


def test_an_idle_connection_outlasts_what_clients_expect(stack):
    with closing(HTTPConnection("127.0.0.1", stack.port)) as connection:
        for pause in (5.5, 0):  # httpx reuses one for five seconds.
            connection.request("GET", "/healthz")
            reply = connection.getresponse()
            assert reply.status == 200
            reply.read()
            time.sleep(pause)


def test_a_browser_authenticates_with_its_first_frame(stack, acme):
    stack.script = brain(Say("Hello."))
    with acme.socket(acme.conversation(), header=False) as socket:
        socket.send(type="auth", token=acme.token)
        socket.send(type="message", text="Hi")
        assert draft(socket.until("done")) == "Hello."


def test_without_a_token_the_socket_gives_nothing(stack, acme):
    with acme.socket(acme.conversation(), header=False) as socket:
        socket.send(type="message", text="Hi")
        assert socket.next()["data"]["code"] == "unauthenticated"
        with pytest.raises(ConnectionClosed) as closed:
            socket.next()
    assert closed.value.rcvd.code == 4401


def test_a_bad_frame_is_explained_and_the_socket_stays_open(stack, acme):
    stack.script = brain(Say("Hello."))
    with acme.socket(acme.conversation()) as socket:
        for frame, cause in (
            ("not json", "JSON object"),
            ("[" * 100_000, "JSON object"),
            (b"bytes", "JSON object"),
            ('{"type": "dance"}', "`type` must be"),
            ('{"type": "message", "text": " "}', "empty"),
            ('{"type": "message", "text": 7}', "string"),
            (json.dumps({"type": "message", "text": "x" * 20_000}), "limit is 16,000"),
        ):
            socket.connection.send(frame)
            complaint = socket.next()
            assert (complaint["type"], complaint["seq"]) == ("error", None)
            assert cause in complaint["data"]["message"]
        socket.send(type="message", text="Hi")
        assert socket.until("done")[0]["seq"] == 1


def test_references_are_streamed_and_delivered_as_plain_markdown(stack, acme):
    rows = "SELECT status, count(*) * 1000 AS n FROM leads GROUP BY 1 ORDER BY 1 LIMIT 2"
    answer = "Neu sind {{r1.n[new]}} [r1].\n\n{{r1: status, n=Anzahl}}"
    stack.script = brain(query(rows), call("finalize", locale="de", answer=answer))
    run = acme.ask("Wie viele?", conversation := acme.conversation())
    events = acme.events(conversation)
    assert (
        run["answer"].startswith("Neu sind 6.000 [r1].\n\n| Status | Anzahl |")
        and draft(events) == run["answer"]
    )
    assert of_type(events, "reset") == [] and "{{" not in str(of_type(events, "text"))
    assert [(each["match"], each["cells"]) for each in run["figures"]][1:] == [
        ("placed", [[0, 1]]),
        ("placed", [[1, 1]]),
    ]
