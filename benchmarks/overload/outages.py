"""Cases in which a part fails under work, and every turn must still end whole."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.overload.company import (
    DEFAULTS,
    PATIENCE_SECONDS,
    SLOW,
    Verdict,
    company,
    from_many_tenants,
    script,
    send_all,
    timed,
    unfinished,
    whole,
)
from config.home import descant_home
from config.ops.processes.embedded import attached
from config.ops.processes.embedded.registry import SERVERS
from tests.support.stack import running_stack
from tests.support.throwaway import leads_apart, throwaway_stack
from tests.support.waiting import eventually


def every(seconds: float, times: int) -> Iterator[None]:
    for _ in range(times):
        time.sleep(seconds)
        yield


def killed_worker() -> Iterator[Verdict]:
    with company() as stack:
        stack.start("worker2")
        runs, resumed = from_many_tenants(stack, 100), [(0.0, 0)]
        time.sleep(15)
        stack.kill("worker")
        killed_at = time.monotonic()
        while unfinished(stack, runs):
            [(steps,)] = stack.sql("SELECT count(*) FROM agents_step WHERE attempts > 1")
            if steps > resumed[-1][1]:
                resumed.append((time.monotonic() - killed_at, steps))
            time.sleep(0.5)
        (seconds, steps), complete = resumed[-1], whole(stack, runs)
    yield (
        f"One of two workers was killed under 100 turns. Its {steps} steps resumed within {seconds:.0f} s, and "
        f"{complete} turns were whole",
        0 < seconds < 30 and complete == 100,
    )


@contextmanager
def small_disk() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m,mode=700", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def readiness(stack: Any) -> int:
    return httpx.get(f"{stack.url}/readyz", timeout=30).status_code


def full_disk() -> Iterator[Verdict]:
    if os.geteuid():
        yield "A full disk was not tried: mounting a small one needs root", True
        return
    os.environ.setdefault("DESCANT_RUNTIME", str(descant_home() / "runtime"))
    with (
        small_disk() as disk,
        tempfile.TemporaryDirectory() as home,
        attached(disk, "postgres") as own,
        attached(Path(home), "redis") as urls,
        running_stack(Path(home), own["postgres"], urls["redis"], **DEFAULTS) as stack,
        leads_apart(stack),
    ):
        stack.script, stack.model.profile = script, SLOW
        runs = send_all([stack.client("t0")] * 6)
        with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(2**16))
        statuses = [readiness(stack) for _ in every(3, times=30)]
        (disk / "ballast").unlink()
        ready, _ = timed(lambda: eventually(lambda: readiness(stack) == 200, PATIENCE_SECONDS))
        eventually(lambda: not unfinished(stack, runs), PATIENCE_SECONDS)
        complete = whole(stack, runs)
    yield (
        f"With PostgreSQL's disk full for 90 s, /readyz said 503 {statuses.count(503)} of {len(statuses)} times, and "
        f"200 again after {ready:.0f} s. {complete} of {len(runs)} turns were whole",
        set(statuses) == {503} and complete == len(runs),
    )


def database_down() -> Iterator[Verdict]:
    with throwaway_stack(**DEFAULTS) as (stack, _), leads_apart(stack):
        stack.script, stack.model.profile, client = script, SLOW, stack.client("t0")
        runs, state = send_all([client] * 6), SERVERS["postgres"](stack.home).read_state()
        assert state.keeper and state.server
        (keeper := psutil.Process(state.keeper[0])).suspend()  # It would restart PostgreSQL at once.
        try:
            psutil.Process(state.server[0]).send_signal(signal.SIGQUIT)
            asking = partial(client.http.get, f"runs/{runs[0]}")
            refusals = [timed(asking) for _ in every(3, times=25)]
        finally:
            keeper.resume()
        ready, _ = timed(lambda: eventually(lambda: readiness(stack) == 200, PATIENCE_SECONDS))
        resumed, _ = timed(
            lambda: eventually(lambda: stack.sql("SELECT 1 FROM agents_step WHERE attempts > 1"))
        )
        eventually(lambda: not unfinished(stack, runs), PATIENCE_SECONDS)
        complete, slowest = whole(stack, runs), max(seconds for seconds, _ in refusals)
    yield (
        f"With PostgreSQL down for over 75 s, a 503 took at most {slowest:.1f} s. Work resumed {ready + resumed:.0f} s "
        f"after it was started, and {complete} of {len(runs)} turns were whole",
        {reply.status_code for _, reply in refusals} == {503}
        and slowest < 3
        and ready + resumed < 30
        and complete == len(runs),
    )
