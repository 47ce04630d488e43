"""Runs that a patient client follows to their end while something breaks. The stack must own its servers."""

import json
import random
import signal
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import cycle

import httpx
import psutil
import redis
from websockets.exceptions import WebSocketException

from agents.evals.scripted import Fail, Say
from config.ops.processes.embedded.registry import SERVERS
from tests.support.client import Client, draft, of_type
from tests.support.scripts import delegate, email, finalize, is_clone, obedient_clone, query, report_cells
from tests.support.waiting import eventually

#: The steps that a worker should have now, and when one last did.
_OWED = "SELECT id, extract(epoch FROM seen_at)::float FROM agents_step WHERE status IN ('ready', 'running')"


def _kill(*names):
    def fault(chaos):
        running = [name for name in names if name in chaos.stack.processes]
        chaos.stack.kill(*running)
        chaos.stack.start(*running)

    return fault


def _freeze(name):
    def fault(chaos):
        chaos.stack.processes[name].send_signal(signal.SIGSTOP)
        time.sleep(chaos.frozen_seconds)
        chaos.stack.processes[name].send_signal(signal.SIGCONT)

    return fault


def _restart(name, how):
    def fault(chaos):
        server = SERVERS[name](chaos.stack.home)
        before = server.read_state().server
        psutil.Process(before[0]).send_signal(how)
        eventually(lambda: (state := server.read_state()).ready and state.server != before, 120)

    return fault


def _flush(chaos):
    with redis.from_url(chaos.stack.env["REDIS_URL"]) as server:
        server.flushall()


FAULTS = {
    "kill a worker": _kill("worker"),
    "kill everything": _kill("worker", "worker2", "web", "beat"),
    "kill web": _kill("web"),
    "kill beat": _kill("beat"),
    "freeze a worker": _freeze("worker"),
    "freeze web": _freeze("web"),
    "freeze beat": _freeze("beat"),
    "restart Redis": _restart("redis", signal.SIGKILL),
    "flush Redis": _flush,
    "restart PostgreSQL": _restart("postgres", signal.SIGQUIT),  # Its own way to stop as in a crash.
}


@dataclass
class Followed:
    question: str
    client: Client
    conversation: str
    fault: str
    events: list = field(default_factory=list)
    arrivals: list = field(default_factory=list)

    @property
    def tool_errors(self):
        return [result["error"] for result in of_type(self.events, "tool_result") if result["error"]]


class Chaos:
    def __init__(self, stack, seed, frozen_seconds, tenants=1, clones=3, patience=120):
        self.stack, self.seed, self.frozen_seconds = stack, seed, frozen_seconds
        self.clients, self.random = [stack.client(f"t{n}") for n in range(tenants)], random.Random(seed)
        #: How many results each kind of run must cite. Each tenant has 500 leads.
        self.answers, self.patience = {"fan-out": clones, "query": 1, "email": 0}, patience
        self.runs, self.model_faults = [], 0
        self._asked = defaultdict(list)
        stack.script = self._play

    def round(self, fault, size):
        """Returns the longest that any step went without a worker once service had returned."""
        runs = []
        for number, kind, client in zip(range(size), cycle(self.answers), cycle(self.clients)):
            runs.append(Followed(f"{kind} {len(self.runs) + number}", client, client.conversation(), fault))
        self.runs += runs
        with ThreadPoolExecutor(size) as pool:
            following = [pool.submit(self._follow, run) for run in runs]
            moment = self.random.randint(1, 6 * size)
            eventually(lambda: sum(len(run.events) for run in runs) >= moment, self.patience)
            FAULTS[fault](self)
            longest, owed_since = 0.0, {}
            while wait(following, 0.25).not_done:
                now = time.time()
                for step, seen_at in self.stack.sql(_OWED):
                    longest = max(longest, now - max(owed_since.setdefault(step, now), seen_at or 0))
        for each in following:
            each.result()
        return longest

    def problems(self):
        return [
            f"{run.question} ({run.fault}): {problem}"
            for run in self.runs
            for problem in self._problems_of(run)
        ]

    def _play(self, prompt):
        tries = self._asked[prompt.question, prompt.calls_so_far]
        tries.append(time.monotonic())
        reply = replace(self._reply(prompt), delay=0.2)
        dice = random.Random(f"{self.seed} {prompt.question} {prompt.calls_so_far} {len(tries)}")
        if len(tries) > 2 or dice.random() > 0.15:  # Not for ever, or the run would rightly fail.
            return reply
        self.model_faults += 1
        return dice.choice([Fail(429, retry_after=1), Fail(529), replace(reply, cut_after=1)])

    def _reply(self, prompt):
        if is_clone(prompt):
            return obedient_clone(prompt)
        kind, number = prompt.question.split()
        if prompt.calls_so_far:
            return finalize("Finished.") if kind == "email" else report_cells(prompt, chunk_delay=0.05)
        goals = [f"SELECT count(*) FROM leads WHERE id > -{number}{n}" for n in range(self.answers[kind])]
        if kind == "email":
            return Say(calls=[email(subject=prompt.question)])
        return delegate(*goals) if kind == "fan-out" else query(goals[0])

    def _follow(self, run):
        deadline = time.monotonic() + self.patience
        while not of_type(run.events, "done") and time.monotonic() < deadline:
            with suppress(OSError, WebSocketException, httpx.HTTPError):
                self._listen(run)
            time.sleep(0.2)

    def _listen(self, run):
        """Sends and approves again on each connection, as a client that missed the reply would."""
        run.client.http.post(
            f"conversations/{run.conversation}/messages",
            json={"text": run.question},
            headers={"Idempotency-Key": "once"},
        ).raise_for_status()
        self._approve(run, run.events)
        with run.client.socket(run.conversation, after=len(run.events)) as socket:
            while not of_type(run.events, "done"):
                if (event := json.loads(socket.connection.recv(timeout=20)))["seq"] is None:
                    return
                run.events.append(event)
                run.arrivals.append(time.monotonic())
                self._approve(run, [event])

    def _approve(self, run, events):
        for approval in of_type(events, "approval"):
            if (reply := run.client.decide(approval)).status_code != 409:
                reply.raise_for_status()

    def _problems_of(self, run):
        stored = self.stack.sql(
            "SELECT seq, type FROM agents_event WHERE conversation_id = %s ORDER BY seq", run.conversation
        )
        if [(event["seq"], event["type"]) for event in run.events] != stored:
            yield "the client's events differ from the log"
        if (ends := of_type(run.events, "done")) != [{"status": "done"}]:
            yield f"it ended with {ends} {of_type(run.events, 'error')}"
            return
        [final] = of_type(run.events, "finalize")
        cited = [citation["rows"] for citation in final["citations"]]
        wanted = self.answers[run.question.split()[0]]
        if cited != [[[500]]] * wanted or draft(run.events) != final["answer"]:
            yield f"its answer was {final['answer']!r}, streamed as {draft(run.events)!r} {run.tool_errors}"
        yield from self._clones_run_again(run)
        if run.question.startswith("email"):
            sent = Counter(message["subject"] for message in self.stack.mail.messages)[run.question]
            # An unknown outcome gets a note, and may or may not have been sent.
            if sent > 1 or (not sent and "**Note:**" not in final["answer"]):
                yield f"its email was sent {sent} times"

    def _clones_run_again(self, run):
        goals = {
            task["clone"]: task["goal"] for each in of_type(run.events, "delegate") for task in each["tasks"]
        }
        finished = set()
        for event, at in zip(run.events, run.arrivals, strict=True):
            if event["type"] != "clone":
                continue
            clone, is_done = event["data"]["clone"], event["data"]["status"] == "done"
            if clone in finished:
                yield f"clone {clone} ran again after it had finished"
            elif is_done and max(self._asked[goals[clone], 0]) > at:
                yield f"a request of clone {clone} reached the model after it had finished"
            if is_done:
                finished.add(clone)
