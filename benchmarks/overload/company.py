"""The tenants, the scripted turns and the measures that all cases share."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any, cast

from agents.evals.scripted import LIVE, Profile, Say
from tests.support.scripts import delegate, email, is_clone, obedient_clone, query, report_cells
from tests.support.throwaway import leads_company, throwaway_stack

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
