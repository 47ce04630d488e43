"""Whether insights finds five planted causes among 500 real turns, and how fast its pages are with 100,000 runs."""

import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import yaml

from tests.support import planted_failures
from tests.support.admin import Admin, superuser_in
from tests.support.databases import new_database
from tests.support.planted_failures import PEOPLE, Turn
from tests.support.throwaway import throwaway_stack

TENANTS, RUNS, LOADS = 4, 100_000, 5
SCHEMA = """
    CREATE TABLE leads (id int PRIMARY KEY, org int);
    CREATE TABLE properties (id int PRIMARY KEY, org int, door_code text);
    INSERT INTO leads SELECT g, g % 4 FROM generate_series(1, 200) g;
"""
UNSEEN = """
    SELECT (SELECT count(*) FROM agents_run) - count(*) + count(*) FILTER (WHERE went_badly AND cluster_id IS NULL)
        + (SELECT count(*) FROM agents_rating) - count(rated_at) FROM insights_observation
"""
COLUMNS = """
    SELECT column_name FROM information_schema.columns
    WHERE table_name = %s AND is_generated = 'NEVER' AND is_identity = 'NO'
"""


def address(person: int) -> str:
    return f"p{person}@t{person % TENANTS}.example"


def declare(stack: Any, postgres_url: str) -> None:
    with psycopg.connect(url := new_database(postgres_url, "pms")) as database:
        database.execute(SCHEMA)
    tables = {"leads": {"tenant": "org"}, "properties": {"tenant": "org", "hidden": ["door_code"]}}
    tenants = {
        f"t{n}": {
            "name": f"Tenant {n}",
            "sources": {"pms": n},
            "members": {address(person): "member" for person in range(n, PEOPLE, TENANTS)},
        }
        for n in range(TENANTS)
    }
    source = {"kind": "postgres", "url": url, "tables": tables}
    stack.apply(yaml.safe_dump({"sources": {"pms": source}, "tenants": tenants}))


def ask_all(stack: Any, turns: list[Turn]) -> dict[str, str]:
    """Each run's cause. A person asks one question at a time, which is how the script knows how it must go."""
    asking, causes = dict[str, Turn](), dict[str, str]()
    stack.script = lambda prompt: planted_failures.playing(
        asking[re.findall(r"<user>(.*?),", str(prompt.messages))[0]].fails, prompt
    )

    def ask_as(person: int) -> None:
        client = stack.client(f"t{person % TENANTS}", address(person))
        for turn in (each for each in turns if each.person == person):
            asking[address(person)] = turn
            causes[(run := client.ask(turn.question))["id"]] = turn.cause
            if turn.fails == "down":
                rating = {"score": "down", "comment": turn.comment}
                client.http.put(f"runs/{run['id']}/rating", json=rating).raise_for_status()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(ask_as, range(PEOPLE)))
    return causes


def seconds_until_seen(stack: Any) -> float:
    started = time.monotonic()
    while stack.sql(UNSEEN)[0][0]:
        time.sleep(0.5)
    return time.monotonic() - started


def score(stack: Any, root: Admin, causes: dict[str, str]) -> None:
    first = re.findall(r"/admin/insights/groups/(\d+)/", root.get("/admin/insights/").text)[:7]
    members = "SELECT run_id::text FROM insights_observation WHERE cluster_id = %s"
    groups = [[causes[id] for (id,) in stack.sql(members, int(each))] for each in first]
    for rank, group in enumerate(groups, 1):
        cause = max(set(group), key=group.count)
        whole = f" of the {list(causes.values()).count(cause)}" if cause else ""
        print(f"  {rank}. {len(group)} runs: {group.count(cause)}{whole} from {cause or 'no planted cause'}")
    print(f"  Found among the first seven: {len(planted_failures.found_among(groups))} of 5", flush=True)


def multiply(stack: Any) -> None:
    """Copies of the runs, over a year and with no observations, as an upgrade would find them."""

    def copy(table: str, key: str, **changed: str) -> str:
        names = [name for (name,) in stack.sql(COLUMNS, table)]
        values = ", ".join(changed.get(name, f'kept."{name}"') for name in names)
        columns = ", ".join(f'"{name}"' for name in names)
        return f"INSERT INTO {table} ({columns}) SELECT {values} FROM {table} kept JOIN copies ON original = kept.{key};"

    [(count,)] = stack.sql("SELECT count(*) FROM agents_run")
    own = {"run_id": "copies.id", "conversation_id": "copies.id"}
    moved = {name: f"{name} - ago" for name in ("created_at", "finished_at")}
    stack.sql(
        f"""CREATE TEMP TABLE copies AS SELECT id AS original, gen_random_uuid() AS id,
            random() * interval '364 days' AS ago FROM agents_run, generate_series(2, {RUNS // count});
        INSERT INTO agents_conversation (id, member_id, last_seq, last_result)
        SELECT copies.id, member_id, 0, 1 FROM copies JOIN agents_run run ON run.id = original;
        {copy("agents_run", "id", id="copies.id", **own, **moved)}
        {"".join(copy(f"agents_{name}", "run_id", **own) for name in ("rating", "storedresult", "modelcall"))}
        ANALYZE agents_run, agents_conversation, agents_rating, agents_storedresult, agents_modelcall"""
    )


def time_pages(root: Admin) -> None:
    overview = root.get("/admin/insights/").text
    group = re.findall(r"/admin/insights/groups/\d+/", overview)[0]
    drafts = re.findall(r'href="(/admin/insights/runs/[^"]+)"', root.get(group).text)[:5]
    of_a_query = re.findall(r'href="([^"]+shape=\d+)"', overview)[0].replace("&amp;", "&")
    lists = [
        f"/admin/insights/{page}" for page in ("", "?tenant=t1&weeks=12", "groups/", "queries/", "mends/")
    ]
    for path in ("/admin/", *lists, group, *drafts, of_a_query):
        seconds = [root.get(path).raise_for_status().elapsed.total_seconds() for _ in range(LOADS)]
        name = re.sub(r"[0-9a-f-]{36}|\d{6,}", "…", path)
        print(f"  {statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s  {name}")


def main(name: str = "unseen") -> None:
    with throwaway_stack(DESCANT_ENGINE_FALLBACK="false") as (stack, urls):
        declare(stack, urls["postgres"])
        root = superuser_in(stack)
        causes = ask_all(stack, planted_failures.turns(name))
        print(
            f"The set `{name}`: all {len(causes)} runs were shown {seconds_until_seen(stack):.1f} s after the last."
        )
        score(stack, root, causes)
        multiply(stack)
        print(f"{RUNS:,} runs were caught up with in {seconds_until_seen(stack):.0f} s.", flush=True)
        time_pages(root)


if __name__ == "__main__":
    main(*sys.argv[1:])
