"""A member's view of the API."""

import json
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from tests.support.contract import HOOKS
from tests.support.waiting import eventually


class Client:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=f"{url}/api/v1/", headers=self.headers, timeout=60, event_hooks=HOOKS
        )

    def conversation(self):
        return self.http.post("conversations", json={}).raise_for_status().json()["id"]

    def send(self, conversation, text):
        reply = self.http.post(f"conversations/{conversation}/messages", content=json.dumps({"text": text}))
        assert reply.status_code == 202, reply.text
        return reply.json()["run_id"]

    def run(self, run_id):
        return self.http.get(f"runs/{run_id}").raise_for_status().json()

    def finished(self, run_id):
        eventually(lambda: self.run(run_id)["status"] in ("done", "failed", "cancelled"), 90)
        return self.run(run_id)

    def ask(self, text, conversation=None):
        return self.finished(self.send(conversation or self.conversation(), text))

    def pending(self, run_id):
        """The approvals that a run stops for."""
        eventually(lambda: self.run(run_id)["status"] not in ("queued", "running"), 90)
        run = self.run(run_id)
        assert run["status"] == "awaiting_approval", run
        return [approval for approval in run["approvals"] if approval["status"] == "pending"]

    def decide(self, approval, decision="approve", **more):
        return self.http.post(f"approvals/{approval['id']}/decision", json={"decision": decision, **more})

    def query(self, source, query):
        return self.http.post(f"sources/{source}/query", content=json.dumps({"query": query}))

    @contextmanager
    def socket(self, conversation, after=0, header=True):
        address = f"{self.url.replace('http', 'ws')}/ws/v1/conversations/{conversation}?after={after}"
        with connect(
            address, additional_headers=self.headers if header else None, max_size=None
        ) as connection:
            yield Socket(connection)

    def events(self, conversation, runs=1):
        """The whole log, which must hold this many finished runs."""
        with self.socket(conversation) as socket:
            return [event for _ in range(runs) for event in socket.until("done")]


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, **frame):
        self.connection.send(json.dumps(frame))

    def next(self):
        return json.loads(self.connection.recv(timeout=60))

    def until(self, type):
        events = [self.next()]
        while events[-1]["type"] != type:
            assert events[-1]["type"] != "done", f"the run ended before `{type}`: {events}"
            events.append(self.next())
        return events


def of_type(events, type):
    return [event["data"] for event in events if event["type"] == type]


def draft(events):
    text = ""
    for event in events:
        if event["type"] == "reset":
            text = ""
        elif event["type"] == "text":
            text += event["data"]["text"]
    return text
