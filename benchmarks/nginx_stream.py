"""A slow answer through deploy/nginx.conf, with TLS, over SSE and the WebSocket at once. It needs nginx and openssl."""

import argparse
import json
import ssl
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
from websockets.sync.client import connect

from agents.evals.scripted import Say
from config.ops.processes.children import accepts_connections, free_port
from tests.support.throwaway import throwaway_stack
from tests.support.waiting import eventually

CHUNKS = 60


@contextmanager
def nginx(home: Path, upstream: int) -> Iterator[tuple[int, ssl.SSLContext]]:
    port, certificate = free_port(), home / "fullchain.pem"
    keys = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout {home}/privkey.pem -out {certificate}"
    subprocess.run(keys.split(), check=True, capture_output=True)
    site = (Path(__file__).parents[1] / "deploy" / "nginx.conf").read_text()
    for old, new in (
        (":8000", f":{upstream}"),
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("/etc/ssl/descant", str(home)),
    ):
        site = site.replace(old, new)
    (file := home / "nginx.conf").write_text(
        f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {site} }}"
    )
    with subprocess.Popen(["nginx", "-p", home, "-c", file, "-e", "stderr"]) as server:
        try:
            eventually(lambda: accepts_connections(port))
            yield port, ssl.create_default_context(cafile=certificate)
        finally:
            server.terminate()


def arrivals(events: Iterator[dict[str, Any]]) -> dict[int, float]:
    times = {}
    for event in events:
        times[event["seq"]] = time.monotonic()
        if event["type"] == "done":
            assert event["data"]["status"] == "done", event
            return times
    raise SystemExit("The stream broke.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300)
    seconds = parser.parse_args().seconds
    limits = dict.fromkeys(("DESCANT_STEP_SECONDS", "DESCANT_TURN_SECONDS"), 3 * seconds)
    with throwaway_stack(**limits) as (stack, _), nginx(stack.home, stack.port) as (port, tls):
        stack.apply("tenants: {acme: {name: Acme, members: {admin@acme.example: admin}}}")
        stack.script = lambda prompt: Say("Slowly, as ever." * CHUNKS, chunk_delay=seconds / (CHUNKS - 1))
        client = stack.client("acme")
        path = f"v1/conversations/{(conversation := client.conversation())}"

        def over_sse(origin: str) -> Iterator[dict[str, Any]]:
            with httpx.stream(
                "GET", f"{origin}/api/{path}/events", headers=client.headers, verify=tls, timeout=60
            ) as reply:
                yield from (json.loads(line[6:]) for line in reply.iter_lines() if line.startswith("data: "))

        def over_socket() -> Iterator[dict[str, Any]]:
            with connect(
                f"wss://localhost:{port}/ws/{path}", ssl=tls, additional_headers=client.headers
            ) as socket:
                yield from map(json.loads, socket)

        streams = (over_sse(stack.url), over_sse(f"https://localhost:{port}"), over_socket())
        with ThreadPoolExecutor() as pool:
            following = pool.map(arrivals, streams)
            time.sleep(1)
            client.send(conversation, "Go on")
            direct, *proxied = following
    for name, times in zip(("SSE", "WebSocket"), proxied, strict=True):
        whole = list(times) == list(range(1, len(direct) + 1))
        print(
            f"{name}: {len(times)} events over {max(times.values()) - min(times.values()):.0f} s, "
            f"{'none lost' if whole else 'SOME LOST'}, at most {max(times[n] - direct[n] for n in times) * 1000:.0f} ms "
            "behind a direct stream"
        )


if __name__ == "__main__":
    main()
