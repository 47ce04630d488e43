"""How long a conversation of 200 turns takes to open in Chromium: python -m benchmarks.long_conversation"""

import argparse
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import psycopg

from tests.support.browser import Person, chromium, give_login
from tests.support.databases import new_database
from tests.support.scripts import brain, finalize, query
from tests.support.throwaway import throwaway_stack

REPEATS = 7
COMPANY = """
sources: {{pms: {{kind: postgres, url: "{url}", tables: {{leads: {{tenant: org}}}}}}}}
tenants: {{acme: {{name: Acme, sources: {{pms: 1}}, members: {{admin@acme.example: admin}}}}}}
"""
QUERY = "SELECT 'Branch ' || chr(65 + id % 10) AS branch, count(*) AS leads, sum(id) AS worth FROM leads GROUP BY 1"
#: Resolves a frame after the last answer is drawn, with the milliseconds since the navigation began.
DRAWN = """question => new Promise(resolve => {
    const look = () => {
        const last = document.querySelector("descant-chat")?.shadowRoot?.querySelector("article:last-child");
        const drawn = last?.querySelector(".question").textContent === question && last.querySelector("table");
        requestAnimationFrame(drawn ? () => resolve(performance.now()) : look);
    };
    look();
})"""


def table_answer(prompt: Any) -> Any:
    """Ten rows, with twenty figures."""
    heading, _, *rows = prompt.tool_results[-1].splitlines()
    cells = [row.strip("[]").replace('"', "").replace(",", " | ") for row in rows if row.startswith("[")]
    table = "\n".join(f"| {line} |" for line in ["Branch | Leads | Worth", "--- | --: | --:", *cells])
    return finalize(f"These are the leads of each branch [{heading.split()[1]}]:\n\n{table}")


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def report(what: str, times: list[float]) -> None:
    print(f"{what}: median {median(times):.0f} ms, worst {max(times):.0f} ms", flush=True)


def open_in_browser(stack: Any, conversation: str, last_question: str) -> None:
    give_login(stack, "admin@acme.example")
    with chromium() as browser:
        (person := Person(browser.new_context())).page.goto(stack.url)
        person.sign_in("admin@acme.example")
        cookies = person.page.context.storage_state()
        cold, warm = [], []
        for _ in range(REPEATS):
            with browser.new_context(storage_state=cookies) as context:
                (page := context.new_page()).goto(f"{stack.url}/#{conversation}", wait_until="commit")
                cold.append(page.evaluate(DRAWN, last_question))
                page.reload(wait_until="commit")
                warm.append(page.evaluate(DRAWN, last_question))
    report("The page, with an empty browser cache", cold)
    report("The page, reloaded", warm)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=200)
    turns = parser.parse_args().turns
    with throwaway_stack() as (stack, urls):
        with psycopg.connect(url := new_database(urls["postgres"], "pms")) as database:
            database.execute("CREATE TABLE leads AS SELECT g AS id, 1 AS org FROM generate_series(1, 1000) g")
        stack.apply(COMPANY.format(url=url))
        stack.script = brain(query(QUERY), table_answer)
        conversation = (client := stack.client("acme")).conversation()
        with client.socket(conversation) as socket:
            for number in range(turns):
                socket.send(type="message", text=(question := f"Leads by branch, take #{number}?"))
                last = socket.until("done")[-1]
                assert last["data"]["status"] == "done"
                stack.model.requests.clear()
        figures = len(client.run(last["run_id"])["figures"])
        print(f"{turns} turns of {figures} figures each, {last['seq']:,} events", flush=True)
        history = f"conversations/{conversation}/history?limit=10"
        report("The history route", [timed(lambda: client.http.get(history).json()) for _ in range(REPEATS)])
        open_in_browser(stack, conversation, question)


if __name__ == "__main__":
    main()
