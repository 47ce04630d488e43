"""Fairness and recovery under more work than one worker with default settings can take, at 5 to 15 s a call."""

import argparse
import json
import math
import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any, cast

import httpx
import psutil
import psycopg
from celery import Celery
from prometheus_client.parser import text_string_to_metric_families

from agents.evals.scripted import LIVE, Profile, Say
from config.home import descant_home
from config.ops.processes.embedded import attached
from config.ops.processes.embedded.registry import SERVERS
from tests.support.databases import new_database
from tests.support.scripts import delegate, email, is_clone, obedient_clone, query, report_cells
from tests.support.stack import running_stack
from tests.support.throwaway import leads_apart, leads_company, throwaway_stack
from tests.support.waiting import eventually

TENANTS, CLONES, PATIENCE_SECONDS = 20, 8, 900
#: The tests' stack shortens the first two.
DEFAULTS = {"DESCANT_LEASE_SECONDS": 8, "DESCANT_SELECTION_SECONDS": 2, "DESCANT_METRICS_TOKEN": "scrape"}
#: As slow as a live provider, but it takes any number of calls, so that only Descant's own limits show.
SLOW = replace(LIVE, calls_at_once=None)
_numbers = count()

#: A line to print, and whether the case met its target.
Verdict = tuple[str, bool]


def a_count() -> str:
    return f"SELECT count(*) FROM leads WHERE id > -{next(_numbers)}"


def script(prompt: Any) -> Say:
    """The question says what to do."""
    if is_clone(prompt):
        return cast(Say, obedient_clone(prompt))
    if prompt.calls_so_far:
        return cast(Say, report_cells(prompt))
    replies: dict[str, Say] = {
        "Fan out": delegate(*(a_count() for _ in range(CLONES))),
        "Fan out slowly": delegate(*(f"{a_count()} AND nap() > 0" for _ in range(CLONES))),
        "Count": query(a_count()),
        "Email": Say(calls=[email()]),
    }
    return replies.get(prompt.question, Say("Hello."))


@contextmanager
def company(profile: Profile = SLOW) -> Iterator[Any]:
    with throwaway_stack(**DEFAULTS) as (stack, urls):
        stack.source_url = leads_company(stack, urls["postgres"], TENANTS)
        stack.script, stack.model.profile = script, profile
        yield stack


def send_all(clients: Sequence[Any], question: str = "Fan out") -> list[str]:
    with ThreadPoolExecutor(20) as pool:
        return list(pool.map(lambda client: client.send(client.conversation(), question), clients))


def from_many_tenants(stack: Any, turns: int) -> list[str]:
    return send_all([stack.client(f"t{n % TENANTS}") for n in range(turns)])


def unfinished(stack: Any, runs: list[str]) -> bool:
    return bool(
        stack.sql("SELECT 1 FROM agents_run WHERE id = ANY(%s::uuid[]) AND finished_at IS NULL", runs)
    )


def whole(stack: Any, runs: list[str], citations: int = CLONES) -> int:
    answers = stack.sql("SELECT answer FROM agents_run WHERE id = ANY(%s::uuid[]) AND state = 'done'", runs)
    return sum(
        not answer["partial"] and [each["rows"] for each in answer["citations"]] == [[[500]]] * citations
        for answer in (json.loads(text) for (text,) in answers)
    )


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    started = time.monotonic()
    outcome = action()
    return time.monotonic() - started, outcome


def every(seconds: float, times: int) -> Iterator[None]:
    for _ in range(times):
        time.sleep(seconds)
        yield


def gauge(stack: Any, name: str) -> float:
    text = httpx.get(f"{stack.url}/metrics", headers={"Authorization": "Bearer scrape"}, timeout=30).text
    [family] = (each for each in text_string_to_metric_families(text) if each.name == f"descant_{name}")
    return float(family.samples[0].value)


def slow_queries() -> Iterator[Verdict]:
    with company(Profile(first_byte=(0.3, 0.3))) as stack, ThreadPoolExecutor(100) as pool:
        with psycopg.connect(stack.source_url) as source:
            source.execute(
                "CREATE FUNCTION nap() RETURNS int STABLE LANGUAGE sql AS 'SELECT count(pg_sleep(60))::int'"
            )
        declared = json.loads((stack.home / "descant.yaml").read_text())
        declared["sources"]["pms"]["functions"] = ["nap"]
        stack.apply(json.dumps(declared))
        other = stack.client("t1")
        turns, queries, slow = [], [], list[str]()
        for second in range(70):
            if not unfinished(stack, slow):
                slow = send_all([stack.client("t0")] * 2, "Fan out slowly")
            if second % 5 == 0:
                turns.append(pool.submit(timed, partial(other.ask, "Count")))
            queries.append(pool.submit(timed, partial(other.query, "pms", a_count())))
            time.sleep(1)
        answered = whole(stack, [each.result()[1]["id"] for each in turns], 1)
        ok = sum(each.result()[1].status_code == 200 for each in queries)
        slowest = max(each.result()[0] for each in (*turns, *queries))
    yield (
        f"Beside 16 clones that query to the time limit, another tenant had {answered} of {len(turns)} turns and "
        f"{ok} of {len(queries)} queries answered, the slowest in {slowest:.1f} s",
        (answered, ok) == (len(turns), len(queries)) and slowest < 10,
    )


_TURNS = """
    SELECT extract(epoch FROM placed_at - created_at)::float, extract(epoch FROM finished_at - created_at)::float,
        extract(epoch FROM finished_at - placed_at)::float,
        EXISTS (SELECT FROM agents_event WHERE run_id = run.id AND type = 'backpressure')
    FROM agents_run run WHERE id = ANY(%s::uuid[])
"""
_DUE = "SELECT extract(epoch FROM due_at)::float FROM scheduler_occurrence WHERE due_at < now() - interval '15 s'"


def backlog(turns: int, profile: Profile = SLOW) -> Iterator[Verdict]:
    with company(profile) as stack:
        owner, greeted = stack.client("t0"), list[float]()

        def noting_greetings(prompt: Any) -> Say:
            if prompt.question == "Greet":
                greeted.append(time.time())
            return script(prompt)

        stack.script = noting_greetings
        approvals = [owner.pending(run)[0]["id"] for run in send_all([owner] * 3, "Email")]
        for number, id in enumerate(approvals, 1):
            stack.sql(
                "UPDATE approvals_approval SET expires_at = now() + %s * interval '15 s' WHERE id = %s",
                number,
                id,
            )
        owner.http.post("schedules", json={"prompt": "Greet", "cron": "* * * * *"}).raise_for_status()
        runs, worker = from_many_tenants(stack, turns), psutil.Process(stack.processes["worker"].pid)
        shown = megabytes = threads = 0.0
        worker.cpu_percent()
        while unfinished(stack, runs):
            shown = max(shown, gauge(stack, "waiting_run_seconds"))
            megabytes, threads = (
                max(megabytes, worker.memory_info().rss / 2**20),
                max(threads, worker.num_threads()),
            )
            time.sleep(1)
        busy, complete = worker.cpu_percent(), whole(stack, runs)
        waits, totals, working, told = zip(*stack.sql(_TURNS, runs), strict=True)
        starts = [
            min((at - due for at in greeted if at > due), default=math.inf) for (due,) in stack.sql(_DUE)
        ]
        [(expired, again)] = stack.sql(
            "SELECT max(extract(epoch FROM at - expires_at))::float, "
            "(SELECT count(*) FROM agents_step WHERE attempts > 1) "
            "FROM approvals_approval JOIN agents_event USING (run_id) WHERE type = 'decision'"
        )
    waited = [was_told for wait, was_told in zip(waits, told, strict=True) if wait > 1]
    yield (
        f"Under {turns} turns at once, {len(starts)} minutely runs reached the model within {max(starts):.1f} s, "
        f"and approvals expired within {expired:.1f} s. {sum(waited)} of the {len(waited)} that waited were told; "
        f"the longest wait was {max(waits):.0f} s, and the gauge reached {shown:.0f} s",
        max(*starts, expired) < 15 and all(waited) and shown > 0.8 * max(waits),
    )
    yield (
        f"{complete} of those were whole, after a median of {median(totals):.0f} s and at most {max(totals):.0f} s. "
        f"Once begun, none took over {max(working):.0f} s. {again} steps ran twice. The worker was {busy:.0f}% busy, "
        f"with at most {threads:.0f} threads and {megabytes:.0f} MB",
        # Its four calls in a row take about a minute at most, unless they wait for the provider.
        complete == turns and (max(working) < 90 or profile.calls_at_once is not None),
    )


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


def greedy_tenant() -> Iterator[Verdict]:
    with company(Profile(first_byte=(8, 8))) as stack, ThreadPoolExecutor(2) as pool:
        other = stack.client("t1")

        def both() -> list[float]:
            return list(
                pool.map(lambda question: timed(partial(other.ask, question))[0], ("Greet", "Fan out"))
            )

        alone = both()
        send_all([stack.client("t0")] * 60)
        time.sleep(10)  # Its clones are now at work.
        beside = both()
    yield (
        f"Beside one tenant's 60 turns, another's one-call turn took {beside[0]:.1f} s against {alone[0]:.1f} s alone, "
        f"and its {CLONES}-clone turn {beside[1]:.1f} s against {alone[1]:.1f} s",
        all(loaded <= 2 * quiet for loaded, quiet in zip(beside, alone, strict=True)),
    )


def many_sources() -> Iterator[Verdict]:
    with (
        throwaway_stack(**DEFAULTS) as (stack, _),
        tempfile.TemporaryDirectory() as home,
        attached(Path(home), "postgres") as urls,
        psycopg.connect(urls["postgres"], autocommit=True) as server,
        ThreadPoolExecutor(1) as pool,
    ):
        declared: dict[str, Any] = {"sources": {}, "tenants": {}}
        for n in range(150):
            with psycopg.connect(url := new_database(urls["postgres"], f"shop{n}")) as database:
                database.execute("CREATE TABLE leads AS SELECT generate_series(1, 500) AS id")
            declared["sources"][f"shop{n}"] = {"kind": "postgres", "url": url, "owner": f"t{n}"}
            declared["tenants"][f"t{n}"] = {"name": "T", "members": {f"admin@t{n}.example": "admin"}}

        def most_connections(action: Callable[[], Any]) -> tuple[int, Any]:
            acting, most = pool.submit(action), 0
            while not acting.done():
                ours = server.execute("SELECT FROM pg_stat_activity WHERE application_name = 'descant'")
                most = max(most, ours.rowcount)
                time.sleep(0.05)
            return most, acting.result()

        def refresh() -> None:
            stack.sql("DELETE FROM knowledge_chunk; DELETE FROM knowledge_page")
            prefix = {"global_keyprefix": stack.env["DESCANT_NAMESPACE"] + ":"}
            with Celery(broker=stack.env["REDIS_URL"], broker_transport_options=prefix) as app:
                app.send_task("descant.refresh", queue="descant")
            eventually(lambda: built() == 150, PATIENCE_SECONDS)

        def built() -> int:
            return int(
                stack.sql("SELECT count(DISTINCT source) FROM knowledge_page WHERE source <> ''")[0][0]
            )

        def query_each() -> int:
            clients = [stack.client(f"t{n}") for n in range(150)]
            with ThreadPoolExecutor(50) as members:
                replies = members.map(lambda n: clients[n].query(f"shop{n}", a_count()), range(150))
                return sum(reply.status_code == 200 for reply in replies)

        worker = psutil.Process(stack.processes["worker"].pid)
        applying, _ = most_connections(lambda: stack.apply(json.dumps(declared)))
        applied, threads = built(), worker.num_threads()
        refreshing, _ = most_connections(refresh)
        threads = worker.num_threads() - threads
        querying, answered = most_connections(query_each)
    yield (
        f"With 150 sources on one server, `apply` built {applied} on {applying} connections, and a refresh took "
        f"{refreshing} and {threads} more threads. {answered} queries, 50 at once, brought all processes to {querying}",
        applied == answered == 150 and max(applying, refreshing) <= 20 and querying <= 40 and threads < 20,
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


def provider_limit(turns: int) -> Iterator[Verdict]:
    """The provider answers 429 above 20 calls at once, and two workers must share that."""
    with company(replace(LIVE, calls_at_once=20)) as stack:
        stack.start("worker2")
        runs = from_many_tenants(stack, turns)
        seconds, _ = timed(lambda: eventually(lambda: not unfinished(stack, runs), PATIENCE_SECONDS))
        good, refused = whole(stack, runs), stack.model.turned_away
        yield f"{good} of {turns} whole in {seconds:.0f} s, after {refused} refusals", good >= 0.95 * turns


CASES: dict[str, Callable[[], Iterator[Verdict]]] = {
    "slow_queries": slow_queries,
    "backlog_100": partial(backlog, 100),
    "backlog_200": partial(backlog, 200),
    "backlog_at_the_provider": partial(backlog, 100, LIVE),
    "provider_limit_10": partial(provider_limit, 10),
    "provider_limit_30": partial(provider_limit, 30),
    "killed_worker": killed_worker,
    "greedy_tenant": greedy_tenant,
    "many_sources": many_sources,
    "full_disk": full_disk,
    "database_down": database_down,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, nargs="+", default=CASES)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    missed = 0
    for name in parser.parse_args().only:
        for line, met in CASES[name]():
            print(f"{name}: {line}.{'' if met else ' MISSED'}", flush=True)
            missed += not met
    return int(missed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
