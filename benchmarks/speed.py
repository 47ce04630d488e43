"""Two turns on Descant and on deepagents, with default settings and 20 skills installed.

One is a brain, 8 clones of two calls each, and the brain again. The usual one is a query and an answer.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from statistics import median
from subprocess import PIPE
from typing import Any

import psutil

from agents.evals.scripted import Call, Prompt, Say
from benchmarks.selection import install_skills
from config.home import descant_home
from tests.support.throwaway import leads_company, throwaway_stack

CALL_SECONDS = 0.3
CRITICAL_PATH = 4 * CALL_SECONDS
CLONES = 8
#: In each round, before the ten at once.
TURNS = 3
SETTLING_SECONDS = 1
USUAL, USUAL_CALL_SECONDS = "How many leads have we got?", 0.5
_OPENAI = {"DESCANT_BRAIN_MODEL": "openai/gpt-4o", "DESCANT_CLONE_MODEL": "openai/gpt-4o-mini"}
#: Workers, and their settings.
SET_UPS: dict[str, tuple[list[str], dict[str, str]]] = {
    "default": (["worker"], {}),
    "two-workers": (["worker", "worker2"], {}),
    "openai": (["worker"], _OPENAI),
    "litellm": (["worker"], _OPENAI | {"DESCANT_OPENAI_ROUTE": "litellm"}),
}
RIVAL = ("deepagents>=0.7,<0.8", "langgraph-checkpoint-postgres", "psycopg[binary,pool]")
_numbers = count()
_answered_at: list[float] = []


def play(prompt: Prompt) -> Say:
    """The same calls for both, each in its own tools' terms. Every query is new, so that no cache has it."""
    is_ours, is_brain = "research" in prompt.tool_names, prompt.question == "How many leads?"
    if prompt.question == USUAL:
        return _usual(prompt, is_ours=is_ours)
    if prompt.calls_so_far:
        return Say("Found them all." if is_brain else "Found it.", delay=CALL_SECONDS)
    goals = [f"SELECT count(*) FROM leads WHERE id > -{next(_numbers)}" for _ in range(CLONES * is_brain)]
    if not is_brain:
        calls = [
            Call(
                "query", {"source": "pms", "query": prompt.question} if is_ours else {"sql": prompt.question}
            )
        ]
    elif is_ours:
        calls = [Call("delegate", {"tasks": [{"source": "pms", "goal": goal} for goal in goals]})]
    else:
        calls = [Call("task", {"description": goal, "subagent_type": "analyst"}) for goal in goals]
    return Say(calls=calls, delay=CALL_SECONDS)


def _usual(prompt: Prompt, *, is_ours: bool) -> Say:
    sql = f"SELECT count(*) FROM leads WHERE id > -{next(_numbers)}"
    if not prompt.calls_so_far:
        arguments = {"source": "pms", "query": sql} if is_ours else {"sql": sql}
        return Say(calls=[Call("query", arguments)], delay=USUAL_CALL_SECONDS)
    time.sleep(USUAL_CALL_SECONDS)
    _answered_at.append(time.perf_counter())
    return Say(calls=[Call("finalize", {"answer": "Found 500 [r1]."})]) if is_ours else Say("Found 500.")


def choose(prompt: Prompt) -> Say:
    """It takes as long as the brain's call, which is the worst that a fast model should."""
    return Say('{"chosen": []}', delay=USUAL_CALL_SECONDS if USUAL in prompt.question else CALL_SECONDS)


def usual_turn(client: Any) -> tuple[float, float]:
    """Seconds to `done`, and from the provider's first words to the socket's."""
    with client.socket(client.conversation()) as socket:
        started = time.perf_counter()
        socket.send(type="message", text=USUAL)
        socket.until("text")
        lag = time.perf_counter() - _answered_at[-1]
        assert socket.until("finalize")[-1]["data"]["figures"][0]["verified"]
        socket.until("done")
        return time.perf_counter() - started, lag


def turn(client: Any) -> tuple[float, float]:
    """Seconds to the first event, and to `done`."""
    with client.socket(client.conversation()) as socket:
        started = time.perf_counter()
        socket.send(type="message", text="How many leads?")
        socket.next()
        first = time.perf_counter() - started
        assert socket.until("finalize")[-1]["data"]["answer"] == "Found them all."
        socket.until("done")
        return first, time.perf_counter() - started


@dataclass
class Figures:
    alone: list[float] = field(default_factory=list)
    ten: list[float] = field(default_factory=list)
    first: list[float] = field(default_factory=list)
    usual: list[float] = field(default_factory=list)
    words: list[float] = field(default_factory=list)
    #: Each for one turn alone.
    cpu: list[float] = field(default_factory=list)
    sent: list[float] = field(default_factory=list)
    megabytes: float = 0

    @property
    def over(self) -> float:
        return median(self.alone) - CRITICAL_PATH

    @property
    def over_for_ten(self) -> float:
        return median(self.ten) - CRITICAL_PATH

    def __str__(self) -> str:
        first = f", first event after {median(self.first) * 1000:.0f} ms" if self.first else ""
        words = f", first words after {median(self.words) * 1000:.0f} ms" if self.words else ""
        return (
            f"{self.over:.3f} s over the critical path, ten at once in {median(self.ten):.2f} s, "
            f"{median(self.sent) / 1000:.0f} KB sent, {median(self.cpu):.2f} s of CPU, {self.megabytes:.0f} MB{first}\n"
            f"    The usual turn: {median(self.usual) / (2 * USUAL_CALL_SECONDS):.3f} times its two calls{words}"
        )


class Descant:
    def __init__(self, stack: Any) -> None:
        self._client = stack.client("t0")
        self.processes = [psutil.Process(each.pid) for each in stack.processes.values()]

    def alone(self, figures: Figures) -> None:
        first, seconds = turn(self._client)
        figures.first.append(first)
        figures.alone.append(seconds)

    def usual(self, figures: Figures) -> None:
        seconds, lag = usual_turn(self._client)
        figures.usual.append(seconds)
        figures.words.append(lag)

    def ten(self) -> float:
        with ThreadPoolExecutor(10) as pool:
            return max(seconds for _, seconds in pool.map(turn, [self._client] * 10))


class Deepagents:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process, self.processes = process, [psutil.Process(process.pid)]

    def alone(self, figures: Figures) -> None:
        figures.alone.append(self._ask("alone"))

    def usual(self, figures: Figures) -> None:
        figures.usual.append(self._ask(USUAL))

    def ten(self) -> float:
        return self._ask("ten")

    def _ask(self, what: str) -> float:
        assert self._process.stdin and self._process.stdout
        print(what, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())


@contextmanager
def deepagents(stack: Any, url: str, folder: Path) -> Iterator[Deepagents]:
    if not (python := folder / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *RIVAL], check=True)
    command: list[Any] = [python, "-P", Path(__file__).with_name("deepagents_turn.py"), url]
    with subprocess.Popen(command, env=stack.env, stdin=PIPE, stdout=PIPE, text=True) as process:
        yield Deepagents(process)


@contextmanager
def suspended(side: Descant) -> Iterator[None]:
    """So that its ticks and its embedding take nothing from the other side."""
    time.sleep(SETTLING_SECONDS)
    for process in side.processes:
        process.suspend()
    try:
        yield
    finally:
        for process in side.processes:
            process.resume()
    time.sleep(SETTLING_SECONDS)


def one_round(side: Descant | Deepagents, figures: Figures, stack: Any) -> None:
    def cpu() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in side.processes)

    stack.model.requests.clear()
    before = cpu()
    for _ in range(TURNS):
        side.alone(figures)
    figures.cpu.append((cpu() - before) / TURNS)
    figures.sent.append(sum(len(json.dumps(prompt.body)) for prompt in stack.model.requests) / TURNS)
    assert len(stack.requests) == TURNS * (2 + 2 * CLONES)
    side.usual(figures)
    figures.ten.append(side.ten())
    figures.megabytes = sum(each.memory_info().rss for each in side.processes) / 2**20


def compare(name: str, stack: Any, rival: Deepagents, rounds: int) -> None:
    """The sides take turns, so that a change in the machine's speed meets both."""
    descant, ours, theirs = Descant(stack), Figures(), Figures()
    for number in range(1 + rounds):  # The first only warms up.
        one_round(descant, ours if number else Figures(), stack)
        with suspended(descant):
            one_round(rival, theirs if number else Figures(), stack)
    print(
        f"{name}: {ours.over / theirs.over:.2f} times deepagents' overhead alone, "
        f"{ours.over_for_ten / theirs.over_for_ten:.2f} times for ten at once "
        f"({median(ours.ten) / median(theirs.ten):.2f} with the model's own time)\n"
        f"  Descant: {ours}\n  deepagents: {theirs}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rival", type=Path, default=descant_home() / "deepagents", help="its environment; made if missing"
    )
    parser.add_argument("--only", choices=SET_UPS, action="append")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with throwaway_stack(DESCANT_LEASE_SECONDS=8, DESCANT_SELECTION_SECONDS=2) as (stack, urls):
        url, stack.script = leads_company(stack, urls["postgres"]), play
        stack.fixed, stack.selector = play, choose
        install_skills(stack)
        stack.env |= {"OPENAI_API_BASE": stack.model.url, "OPENAI_API_KEY": stack.env["ANTHROPIC_API_KEY"]}
        with deepagents(stack, url, options.rival) as rival:
            for name in options.only or SET_UPS:
                workers, settings = SET_UPS[name]
                stack.kill(*(each for each in list(stack.processes) if each.startswith("worker")))
                stack.start(*workers, **settings)
                compare(name, stack, rival, options.rounds)


if __name__ == "__main__":
    main()
