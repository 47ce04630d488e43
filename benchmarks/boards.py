"""A board of 12 tiles against its slowest query, and the queries that a hundred viewers of one scope cause."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg
import yaml

from tests.support import fieldhand, fieldhand_metrics
from tests.support.boards import Board
from tests.support.databases import new_database
from tests.support.throwaway import throwaway_stack

ROUNDS, VIEWERS = 9, 100
MARCH = {"start": "2026-03-01", "end": "2026-04-01"}
YEAR = {"start": "2026-01-01", "end": "2026-12-01"}
ON_FIELDHAND: list[dict[str, Any]] = [
    *({"metrics": [name], **MARCH} for name in ("revenue", "jobs_completed", "jobs_cancelled", "mrr")),
    *({"metrics": [name], **MARCH} for name in ("new_customers", "average_rating", "active_customers")),
    *({"metrics": [name], "grain": "month", **YEAR} for name in ("revenue", "jobs_completed")),
    *(
        {"metrics": [name], "by": ["region"], **YEAR}
        for name in ("revenue", "jobs_completed", "new_customers")
    ),
]
#: The seconds that each query of a board waits on its server, as it would on a large database elsewhere.
WAITING = {
    "from 0.1 to 1.2 s": [n / 10 for n in range(1, 13)],
    "all 0.5 s": [0.5 + n / 1000 for n in range(12)],
}
NAP = "CREATE FUNCTION nap(seconds float) RETURNS int STABLE LANGUAGE sql AS 'SELECT count(pg_sleep(seconds))::int'"


def nap_name(seconds: float) -> str:
    return f"nap_{round(seconds * 1000)}"


def declare(stack: Any, url: str) -> None:
    declared = fieldhand_metrics.declared()
    declared["sources"]["fieldhand"] |= {"url": url, "functions": ["nap"]}
    for seconds in {each for waits in WAITING.values() for each in waits}:
        query = f"SELECT nap({seconds}) AS n FROM accounts"
        declared["metrics"][nap_name(seconds)] = {"source": "fieldhand", "query": query, "sum": "n"}
    declared["tenants"]["nordwind"]["members"] |= {
        f"viewer{n}@acct1.example": {"role": "member", "group": "manager", "attributes": {"regions": [11]}}
        for n in range(VIEWERS)
    }
    stack.apply(yaml.safe_dump(declared, sort_keys=False))


def board_of(owner: Any, requests: list[dict[str, Any]]) -> Any:
    board = Board(owner).change(shared=True)
    for number, request in enumerate(requests):
        board.add(f"Tile {number}", metric=request)
    return board


def load(board: Any, viewer: Any) -> float:
    started = time.perf_counter()
    tiles = viewer.http.get(board.path, params={"wait": 20}).raise_for_status().json()["tiles"]
    assert [tile["status"] for tile in tiles] == ["ok"] * 12, tiles
    return time.perf_counter() - started


def alone(owner: Any, request: dict[str, Any]) -> float:
    started = time.perf_counter()
    owner.http.post("metrics/query", json=request).raise_for_status()
    return time.perf_counter() - started


def against_its_slowest(stack: Any, owner: Any, name: str, requests: list[dict[str, Any]]) -> bool:
    board, loads = board_of(owner, requests), []
    slowest = max(statistics.median(alone(owner, request) for _ in range(3)) for request in requests)
    for _ in range(ROUNDS):
        stack.sql("DELETE FROM boards_reading")
        loads.append(load(board, owner))
    took, allowed = statistics.median(loads), 1.5 * slowest + 0.2
    print(
        f"{name}: {took * 1000:.0f} ms, with the slowest query at {slowest * 1000:.0f} ms. "
        f"That is {took / allowed:.2f} of what is allowed. Already read: {load(board, owner) * 1000:.0f} ms."
    )
    return took <= allowed


def many_viewers(stack: Any, owner: Any) -> bool:
    board = board_of(owner, ON_FIELDHAND)
    viewers = [stack.client("nordwind", f"viewer{n}@acct1.example") for n in range(VIEWERS)]
    count = "SELECT count(*) FROM tenants_auditentry WHERE action = 'query'"
    [(before,)] = stack.sql(count)
    with ThreadPoolExecutor(VIEWERS) as pool:
        slowest = max(pool.map(lambda viewer: load(board, viewer), viewers))
    queries = stack.sql(count)[0][0] - before
    print(
        f"{VIEWERS} viewers at once: {queries} queries for 12 tiles. The last had the board after {slowest:.1f} s."
    )
    return bool(queries == 12)


def main() -> int:
    with throwaway_stack(processes=("worker", "web")) as (stack, urls):
        fieldhand.load(url := new_database(urls["postgres"], "fieldhand"))
        with psycopg.connect(url) as database:
            database.execute(NAP)
        declare(stack, url)
        owner = stack.client("nordwind", "owner@acct1.example")
        boards = {"Fieldhand's metrics": ON_FIELDHAND} | {
            f"Queries that wait, {name}": [{"metrics": [nap_name(each)]} for each in waits]
            for name, waits in WAITING.items()
        }
        met = [against_its_slowest(stack, owner, name, requests) for name, requests in boards.items()]
        return int(not all([*met, many_viewers(stack, owner)]))


if __name__ == "__main__":
    raise SystemExit(main())
