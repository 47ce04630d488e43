"""One tool-calling turn of the loop on a real local model, through llama.cpp. It checks plumbing, not accuracy."""

import argparse
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import httpx

from agents.harness import loop
from agents.harness.middleware import Context, wrapped
from agents.harness.model import Delta, Message, ModelError, Reply, Request
from agents.harness.outcomes import Finished
from agents.harness.results import Found
from agents.harness.tools import Arguments, Tool, Toolbox, ToolCall, ToolReply
from agents.harness.transcript import from_user, result_of
from agents.llm.client import Gateway
from workspace.runtime.stop import Stop

MODEL = "openai/local"
SYSTEM = "You answer questions about a lettings company. Look figures up with your tools."
QUESTION = "How many flats are empty in Leeds?"
EMPTY_FLATS = {"Leeds": 137, "York": 58}
START_SECONDS, TURN_SECONDS = 120, 300


class City(Arguments):
    city: Literal["Leeds", "York"]


class CountEmptyFlats(Tool[City]):
    name = "count_empty_flats"
    description = "Count the flats that are empty in a city."
    arguments = City

    def run(self, arguments: City, call: ToolCall) -> ToolReply:
        return ToolReply(f"{EMPTY_FLATS[arguments.city]} flats are empty in {arguments.city}.")


class PrintedJournal:
    def __init__(self) -> None:
        self.messages = [from_user(QUESTION)]
        self.replies = 0
        self.call_ids: set[str] = set()
        self.deltas: Counter[str] = Counter()
        self.received: list[Reply] = []
        self.tools_run = 0

    def stream(self, delta: Delta) -> None:
        self.deltas[delta.kind] += 1

    def record_reply(self, reply: Reply) -> None:
        print(f"model: {reply.text or reply.stop_reason}\n  {reply.usage}")
        self.messages.append({"role": "assistant", "content": reply.content})
        self.received.append(reply)
        self.replies += 1

    def record_result(self, call: ToolCall, outcome: ToolReply | Found) -> None:
        reply = outcome if isinstance(outcome, ToolReply) else ToolReply(str(outcome.rows))
        print(f"tool: {call.name} {call.arguments} -> {reply.text}")
        self.messages.append(result_of(call, reply))
        self.tools_run += not reply.is_error

    def for_the_model(self) -> list[Message]:
        return self.messages

    def record_note(self, note: Message) -> None:
        self.messages.append(note)


@contextmanager
def llama_server(program: Path, model: Path, threads: int, key: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(program), "--model", str(model), "--host", "127.0.0.1", "--port", str(port), "--jinja"]
    command += ["--threads", str(threads), "--ctx-size", "4096", "--temp", "0", "--api-key", key]
    url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + START_SECONDS
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            while not _is_ready(url):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"{program} did not start:\n{log.read()[-1000:].decode(errors='replace')}")
                time.sleep(0.2)
            yield url
        finally:
            process.kill()


def _is_ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False


def run_turn() -> dict[str, bool]:
    gateway, tools, journal = Gateway(), Toolbox([CountEmptyFlats()]), PrintedJournal()
    gateway.warm([MODEL])
    stop, request = Stop(TURN_SECONDS), Request(MODEL, SYSTEM, [], tools.specs, max_tokens=256)
    context = Context(tools, stop, lambda: journal.messages, frozenset(), max_context_tokens=4096)
    run_tool, call_model = wrapped(context, lambda request: gateway(request, stop, journal.stream))
    agent = loop.Agent(
        request, tools, run_tool, call_model, max_replies=4, review=loop.accept, compact=lambda: False
    )
    started = time.monotonic()
    outcome = loop.run(agent, journal)
    print(f"{outcome} after {journal.replies} model calls in {time.monotonic() - started:.1f} s")
    answer = outcome.answer if isinstance(outcome, Finished) else ""
    usages = [reply.usage for reply in journal.received]
    return {
        "the tool ran with valid arguments": journal.tools_run > 0,
        "the answer holds the tool's figure": str(EMPTY_FLATS["Leeds"]) in answer,
        "arguments and text were streamed": {"arguments", "text"} <= journal.deltas.keys(),
        "tokens were counted": bool(usages)
        and all(each.input_tokens and each.output_tokens for each in usages),
        "the price is unknown, not zero": bool(usages) and all(each.cost_usd is None for each in usages),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=Path, required=True, metavar="PATH", help="llama-server")
    parser.add_argument("--model", type=Path, required=True, metavar="FILE.gguf")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    key = secrets.token_hex(16)
    try:
        with llama_server(options.server, options.model, options.threads, key) as url:
            os.environ.pop("OPENAI_BASE_URL", None)  # It would take precedence.
            os.environ.update(OPENAI_API_BASE=f"{url}/v1", OPENAI_API_KEY=key)
            checks = run_turn()
    except (OSError, ModelError) as error:
        sys.exit(str(error))
    for check, passed in checks.items():
        print(f"{'ok' if passed else 'FAILED':6} {check}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
