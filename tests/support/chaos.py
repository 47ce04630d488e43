"""Runs that a patient client follows to their end while something breaks. The stack must own its servers."""

import json
import random
import signal
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise

import httpx
import psutil
import redis
from websockets.exceptions import WebSocketException

from agents.evals.scripted import Fail, Say
from config.ops.processes.embedded.registry import SERVERS
from tests.support.client import draft, of_type
from tests.support.scripts import delegate, email, finalize, is_clone, obedient_clone, query, report_cells
from tests.support.waiting import eventually

PATIENCE_SECONDS = 120
#: What each kind of run must answer. The tenant has 500 leads.
ANSWERS = {"fan-out": 3, "query": 1, "email": 0}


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
    conversation: str
    fault: str
    events: list = field(default_factory=list)
    arrivals: list = field(default_factory=list)

    @property
    def tool_errors(self):
        return [result["error"] for result in of_type(self.events, "tool_result") if result["error"]]

    def longest_silence(self, since):
        moments = [since, *(at for at in self.arrivals if at > since)]
        return max((later - earlier for earlier, later in pairwise(moments)), default=0)


class Chaos:
    def __init__(self, stack, seed, frozen_seconds):
        self.stack, self.seed, self.frozen_seconds = stack, seed, frozen_seconds
        self.client, self.random = stack.client("t0"), random.Random(seed)
        self.runs, self.model_faults = [], 0
        self._asked = defaultdict(list)
        stack.script = self._play

    def round(self, fault, size):
        """Returns the longest that any of its runs was silent once service had returned."""
        kinds = [list(ANSWERS)[n % len(ANSWERS)] for n in range(size)]
        runs = [
            Followed(f"{kind} {number}", self.client.conversation(), fault)
            for number, kind in enumerate(kinds, len(self.runs))
        ]
        self.runs += runs
        with ThreadPoolExecutor(size) as pool:
            following = pool.map(self._follow, runs)
            moment = self.random.randint(1, 6 * size)
            eventually(lambda: sum(len(run.events) for run in runs) >= moment, PATIENCE_SECONDS)
            FAULTS[fault](self)
            returned = time.monotonic()
            list(following)
        return max(run.longest_silence(returned) for run in runs)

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

    @staticmethod
    def _reply(prompt):
        if is_clone(prompt):
            return obedient_clone(prompt)
        kind, number = prompt.question.split()
        if prompt.calls_so_far:
            return finalize("Finished.") if kind == "email" else report_cells(prompt, chunk_delay=0.05)
        goals = [f"SELECT count(*) FROM leads WHERE id > -{number}{n}" for n in range(ANSWERS[kind])]
        if kind == "email":
            return Say(calls=[email(subject=prompt.question)])
        return delegate(*goals) if kind == "fan-out" else query(goals[0])

    def _follow(self, run):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not of_type(run.events, "done") and time.monotonic() < deadline:
            with suppress(OSError, WebSocketException, httpx.HTTPError):
                self._listen(run)
            time.sleep(0.2)

    def _listen(self, run):
        """Sends and approves again on each connection, as a client that missed the reply would."""
        self.client.http.post(
            f"conversations/{run.conversation}/messages",
            json={"text": run.question},
            headers={"Idempotency-Key": "once"},
        ).raise_for_status()
        self._approve(run.events)
        with self.client.socket(run.conversation, after=len(run.events)) as socket:
            while not of_type(run.events, "done"):
                if (event := json.loads(socket.connection.recv(timeout=20)))["seq"] is None:
                    return
                run.events.append(event)
                run.arrivals.append(time.monotonic())
                self._approve([event])

    def _approve(self, events):
        for approval in of_type(events, "approval"):
            if (reply := self.client.decide(approval)).status_code != 409:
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
        wanted = ANSWERS[run.question.split()[0]]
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
