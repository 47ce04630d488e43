"""Many sockets and runs, many turns, many stored events, a second worker, and a cancel."""

import argparse
import asyncio
import json
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from statistics import median
from typing import Any

import psutil
from websockets.asyncio.client import ClientConnection, connect

from agents.evals.scripted import LIVE, Say
from tests.support.scripts import brain, delegate, obedient_clone, query, report_cells
from tests.support.throwaway import leads_company, throwaway_stack
from tests.support.waiting import eventually

TENANTS, SOCKETS, RUNS, TURNS, EVENTS = 20, 1000, 100, 2000, 1_000_000
_numbers = count()


def fresh_query() -> str:
    return f"SELECT count(*) FROM leads WHERE id > -{next(_numbers)}"


def megabytes(stack: Any, name: str) -> float:
    return float(psutil.Process(stack.processes[name].pid).memory_info().rss / 2**20)


def turn(client: Any) -> float:
    with client.socket(client.conversation()) as socket:
        started = time.perf_counter()
        socket.send(type="message", text="How many leads?")
        assert socket.until("done")[-1]["data"]["status"] == "done"
        return time.perf_counter() - started


def sockets(stack: Any) -> None:
    """Ten sockets follow each conversation, so that every one of them has events to lose."""

    def fan_out(prompt: Any) -> Say:  # Holds each run until all are under way.
        eventually(lambda: sum("finalize" in each.tool_names for each in stack.requests[:]) >= RUNS, 100)
        return delegate(*(fresh_query() for _ in range(3)))

    async def heard(socket: ClientConnection) -> list[dict[str, Any]]:
        events = [json.loads(await socket.recv())]
        while events[-1]["type"] != "done":
            events.append(json.loads(await socket.recv()))
        return events

    async def everyone() -> list[list[dict[str, Any]]]:
        opened = [
            await connect(
                f"ws://127.0.0.1:{stack.port}/ws/v1/conversations/{id}", additional_headers=client.headers
            )
            for _ in range(SOCKETS // RUNS)
            for client, id in conversations
        ]
        for socket in opened[:RUNS]:
            await socket.send(json.dumps({"type": "message", "text": "How many leads?"}))
        streams = await asyncio.gather(*map(heard, opened))
        await asyncio.gather(*(socket.close() for socket in opened))
        return streams

    stack.script, stack.model.profile = brain(fan_out, report_cells), replace(LIVE, calls_at_once=None)
    clients = [stack.client(f"t{n % TENANTS}") for n in range(RUNS)]
    conversations = [(client, client.conversation()) for client in clients]
    peaks = {"worker": 0.0, "web": 0.0, "connections": 0.0}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(asyncio.run, everyone())
        while not running.done():
            [(connections,)] = stack.sql(
                "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
            )
            now = {
                "worker": max(megabytes(stack, name) for name in ("worker", "worker2")),
                "web": megabytes(stack, "web"),
                "connections": connections,
            }
            peaks = {name: max(peaks[name], now[name]) for name in peaks}
            time.sleep(0.5)
    last = dict(stack.sql("SELECT id::text, last_seq FROM agents_conversation"))
    whole = sum(
        [event["seq"] for event in events] == list(range(1, last[conversations[n % RUNS][1]] + 1))
        and [len(event["data"]["citations"]) for event in events if event["type"] == "finalize"] == [3]
        for n, events in enumerate(running.result())
    )
    [(limit,)] = stack.sql("SHOW max_connections")
    print(
        f"{whole} of {SOCKETS} sockets got every event once, from {RUNS} runs at once. At most: a worker "
        f"{peaks['worker']:.0f} MB, web {peaks['web']:.0f} MB, {peaks['connections']:.0f} of {limit} connections"
    )


def memory(stack: Any) -> None:
    clients = [stack.client(f"t{n % TENANTS}") for n in range(TURNS // 4)]
    with ThreadPoolExecutor(4) as pool:
        for quarter in range(1, 5):
            list(pool.map(turn, clients))
            stack.model.requests.clear()
            sizes = ", ".join(f"{name} {megabytes(stack, name):.0f} MB" for name in ("worker", "web"))
            print(f"After {quarter * len(clients)} turns: {sizes}", flush=True)


def events(stack: Any) -> None:
    client = stack.client("t0")
    before = median(turn(client) for _ in range(50))
    [(runs,)] = stack.sql("SELECT count(*) FROM agents_run")
    stack.sql(
        "INSERT INTO agents_event (conversation_id, run_id, seq, type, data) "
        """SELECT conversation_id, id, 1000 + n, 'text', '{"text": "Some words."}' """
        "FROM agents_run, generate_series(1, %s) n",
        -(-EVENTS // runs),
    )
    stack.sql("ANALYZE agents_event")
    after = median(turn(client) for _ in range(50))
    print(
        f"A turn takes {before * 1000:.0f} ms, and {after / before:.2f} times that with {EVENTS:,} more events"
    )


def workers(stack: Any) -> None:
    """Sixteen places each, so that a worker is full while it waits for the model."""
    stack.model.profile = LIVE
    clients, rates = [stack.client(f"t{n % TENANTS}") for n in range(160)], []
    stack.kill("worker")
    stack.sql("DELETE FROM agents_worker")  # Or its places would count until its lease had lapsed.
    for name in ("worker", "worker2"):
        stack.start(name, DESCANT_WORKER_RUNS=16)
        with ThreadPoolExecutor(48) as pool:
            started = time.perf_counter()
            list(pool.map(turn, clients))
            rates.append(len(clients) / (time.perf_counter() - started))
    print(f"One worker: {rates[0]:.2f} turns a second. Two: {rates[1] / rates[0]:.2f} times that")


def cancel(stack: Any) -> None:
    def clone(prompt: Any) -> Say:
        return Say("Slowly, now. " * 200, chunk_delay=0.1) if prompt.calls_so_far else obedient_clone(prompt)

    stack.script = brain(lambda prompt: delegate(*(fresh_query() for _ in range(8))), clone=clone)
    client, seconds = stack.client("t0"), []
    for _ in range(10):
        stack.model.requests.clear()
        with client.socket(client.conversation()) as socket:
            socket.send(type="message", text="How many leads?")
            eventually(lambda: sum(prompt.calls_so_far for prompt in stack.requests) == 8)
            calls, started = len(stack.model.requests), time.perf_counter()
            socket.send(type="cancel")
            while stack.model.open_streams:
                time.sleep(0.005)
            seconds.append(time.perf_counter() - started)
            time.sleep(1)
            assert len(stack.model.requests) == calls
    print(f"Ten cancels each closed eight clones' streams within {max(seconds):.2f} s, and no call followed")


PARTS = {part.__name__: part for part in (sockets, memory, events, workers, cancel)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for name in parser.parse_args().only:
        with throwaway_stack(DESCANT_LEASE_SECONDS=8) as (stack, urls):
            leads_company(stack, urls["postgres"], TENANTS)
            stack.script = brain(lambda prompt: query(fresh_query()), report_cells)
            if name == "sockets":
                stack.start("worker2")
            PARTS[name](stack)


if __name__ == "__main__":
    main()
