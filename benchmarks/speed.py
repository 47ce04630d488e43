"""One turn on Descant and on deepagents: a brain, 8 clones of two calls each, and the brain again."""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from agents.evals.scripted import Call, Prompt, Say
from benchmarks.stack import leads_company, throwaway_stack
from config.home import descant_home

CALL_SECONDS = 0.3
CRITICAL_PATH = 4 * CALL_SECONDS
CLONES, TURNS, ROUNDS = 8, 15, 5
RIVAL = ("deepagents>=0.7,<0.8", "langgraph-checkpoint-postgres", "psycopg[binary,pool]", "psutil")
_numbers = count()


def play(prompt: Prompt) -> Say:
    """The same calls for both, each in its own tools' terms. Every query is new, so that no cache has it."""
    is_ours, is_brain = "research" in prompt.tool_names, prompt.question == "How many leads?"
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


def ours(stack: Any) -> dict[str, Any]:
    client, processes = stack.client("t0"), [psutil.Process(each.pid) for each in stack.processes.values()]
    turn(client)
    cpu = sum(sum(each.cpu_times()[:2]) for each in processes)
    firsts, alone = zip(*(turn(client) for _ in range(TURNS)), strict=True)
    cpu = (sum(sum(each.cpu_times()[:2]) for each in processes) - cpu) / TURNS
    ten = []
    with ThreadPoolExecutor(10) as pool:
        for _ in range(ROUNDS):
            ten.append(max(seconds for _, seconds in pool.map(turn, [client] * 10)))
    megabytes = sum(each.memory_info().rss for each in processes) / 2**20
    return {"alone": alone, "ten": ten, "cpu": cpu, "megabytes": megabytes, "first": median(firsts)}


def theirs(stack: Any, url: str, folder: Path) -> dict[str, Any]:
    if not (python := folder / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *RIVAL], check=True)
    command: list[Any] = [
        python,
        "-P",
        Path(__file__).with_name("deepagents_turn.py"),
        url,
        str(TURNS),
        str(ROUNDS),
    ]
    return dict(json.loads(subprocess.run(command, env=stack.env, check=True, stdout=subprocess.PIPE).stdout))


def shown(name: str, figures: dict[str, Any], stack: Any) -> tuple[float, float]:
    turns = sum(prompt.question == "How many leads?" for prompt in stack.requests) / 2
    kilobytes = sum(len(json.dumps(prompt.body)) for prompt in stack.model.requests) / turns / 1000
    stack.model.requests.clear()
    over, ten = median(figures["alone"]) - CRITICAL_PATH, median(figures["ten"])
    first = f", first event after {figures['first'] * 1000:.0f} ms" if "first" in figures else ""
    print(
        f"{name}: {over:.2f} s over the critical path, ten at once in {ten:.1f} s, {kilobytes:.0f} KB sent, "
        f"{figures['cpu']:.2f} s of CPU, {figures['megabytes']:.0f} MB{first}"
    )
    return over, ten


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rival", type=Path, default=descant_home() / "deepagents", help="its environment; made if missing"
    )
    folder = parser.parse_args().rival
    with throwaway_stack(DESCANT_SELECTION="false", DESCANT_LEASE_SECONDS=8) as (stack, urls):
        url, stack.script = leads_company(stack, urls["postgres"]), play
        stack.fixed, stack.selector = play, lambda prompt: Say('{"chosen": []}', delay=CALL_SECONDS)
        mine = shown("Descant, selection off", ours(stack), stack)
        stack.start("worker2")
        two = shown("Descant, selection off, two workers", ours(stack), stack)
        stack.kill("worker", "worker2")
        stack.start("worker", DESCANT_SELECTION="true")
        shown("Descant, as by default", ours(stack), stack)
        stack.kill(*stack.processes)
        other = shown("deepagents", theirs(stack, url, folder), stack)
    for name, (alone, ten) in (("One worker", mine), ("Two workers", two)):
        print(
            f"{name} against deepagents: {alone / other[0]:.2f} times alone, {ten / other[1]:.2f} times ten at once"
        )


if __name__ == "__main__":
    main()
