"""Cases in which there is too much work, and everybody must still get their share."""

import json
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import psutil
import psycopg
from celery import Celery
from prometheus_client.parser import text_string_to_metric_families

from agents.evals.scripted import LIVE, Profile, Say
from benchmarks.overload.company import (
    CLONES,
    DEFAULTS,
    PATIENCE_SECONDS,
    SLOW,
    Verdict,
    a_count,
    company,
    from_many_tenants,
    script,
    send_all,
    timed,
    unfinished,
    whole,
)
from config.ops.processes.embedded import attached
from tests.support.databases import new_database
from tests.support.throwaway import throwaway_stack
from tests.support.waiting import eventually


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


def provider_limit(turns: int) -> Iterator[Verdict]:
    """The provider answers 429 above 20 calls at once, and two workers must share that."""
    with company(replace(LIVE, calls_at_once=20)) as stack:
        stack.start("worker2")
        runs = from_many_tenants(stack, turns)
        seconds, _ = timed(lambda: eventually(lambda: not unfinished(stack, runs), PATIENCE_SECONDS))
        good, refused = whole(stack, runs), stack.model.turned_away
        yield f"{good} of {turns} whole in {seconds:.0f} s, after {refused} refusals", good >= 0.95 * turns
