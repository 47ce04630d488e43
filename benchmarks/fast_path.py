"""The time of a verified answer, and what a quick query adds to the model's own time."""

import time
from collections.abc import Callable
from statistics import median, quantiles

import psycopg

from tests.support.databases import new_database
from tests.support.scripts import query
from tests.support.throwaway import throwaway_stack

TRIES = 100
MODEL_SECONDS = 0.2
COMPANY = """
sources: {pms: {kind: postgres, url: "URL", tables: {leads: {tenant: org}}}}
tenants: {acme: {name: Acme, sources: {pms: 1}, members: {admin@acme.example: admin}}}
verified_queries:
  leads:
    question: How many leads did we get {period}?
    parameters: {period: {type: period}}
    queries:
      leads: {source: pms, query: "SELECT count(*) AS n FROM leads WHERE at >= {period.start} AND at < {period.end}"}
    answer: You got {leads.n} leads {period}.
"""


def milliseconds(work: Callable[[int], float]) -> str:
    work(0)
    times = [1000 * work(number) for number in range(1, TRIES + 1)]
    return f"median {median(times):.0f} ms, p95 {quantiles(times, n=20)[-1]:.0f} ms"


def main() -> None:
    with throwaway_stack() as (stack, urls):
        with psycopg.connect(url := new_database(urls["postgres"], "pms")) as database:
            database.execute(
                "CREATE TABLE leads AS SELECT g % 2 AS org, now() - g * interval '1 h' AS at "
                "FROM generate_series(1, 10000) g"
            )
        stack.apply(COMPANY.replace("URL", url))
        client = stack.client("acme")

        def verified(number: int) -> float:
            with client.socket(client.conversation()) as socket:
                started = time.perf_counter()
                socket.send(type="message", text=f"Number of leads in the last {number + 2} days?")
                socket.until("done")
                return time.perf_counter() - started

        def quick(number: int) -> float:
            stack.fixed = lambda _: query(f"SELECT count(*) + {number} FROM leads", delay=MODEL_SECONDS)
            started = time.perf_counter()
            client.http.post("quick", json={"question": f"How many leads, plus {number}?"}).raise_for_status()
            return time.perf_counter() - started - MODEL_SECONDS

        print(
            f"A verified question, from send to done: {milliseconds(verified)}; {len(stack.model.requests)} model calls"
        )
        print(f"A quick query, beyond the model's {MODEL_SECONDS * 1000:.0f} ms: {milliseconds(quick)}")


if __name__ == "__main__":
    main()
