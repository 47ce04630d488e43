"""Simulated cost of a ten-turn conversation on the demo company, with the prompt cache on and off.

The scripted server meters caching from the request's bytes, by the vendor's published rules, at four bytes
to a token. Turns alternate between one direct query and a fan-out of three clones with one query each.
Every result has 10 rows. The brain writes 400 tokens a turn, and each clone 100.
"""

import argparse
import json
import os
import re
import sys
from importlib.resources import files
from statistics import mean
from typing import Any

from django.conf import settings
from django.utils import timezone

from agents.evals.scripted import Call, Prompt, Say
from agents.harness.model import Usage
from agents.llm.prices import list_price
from config.ops.demo import company, crm, enquiries, milvus, mongo, postgres
from tests.support.throwaway import throwaway_stack

BRAIN_TOKENS, CLONE_TOKENS, BYTES_PER_TOKEN = 400, 100, 4
INPUT_KINDS = ("input_tokens", "cache_read_tokens", "cache_write_tokens")
#: The models before the defaults, to tell what prices save from what fewer tokens do.
OLDER = {
    "DESCANT_BRAIN_MODEL": "anthropic/claude-sonnet-4-6",
    "DESCANT_CLONE_MODEL": "anthropic/claude-haiku-4-5",
}
#: About how many more tokens the default models make of the same text, by Anthropic's migration guides.
NEWER_TOKENIZER = 1.3


def _monthly(table: str, when: str, measure: str) -> tuple[str, Any]:
    columns = f"date_trunc('month', {when})::date AS month, count(*) AS n, {measure}"
    return "lettings", f"SELECT {columns} FROM {table} GROUP BY 1 ORDER BY 1 DESC LIMIT 10"


def _grouped(collection: str, key: Any) -> tuple[str, Any]:
    pipeline = [{"$group": {"_id": key, "n": {"$sum": 1}}}, {"$sort": {"n": -1}}, {"$limit": 10}]
    return "crm", {"collection": collection, "pipeline": pipeline}


_WEEK = {"$dateTrunc": {"date": "$started_at", "unit": "week"}}
QUERIES = {
    "Leads by month, with their average budget": _monthly(
        "leads", "created_at", "round(avg(budget)) AS budget"
    ),
    "Repairs by month, with their total cost": _monthly("repairs", "opened_at", "sum(cost) AS cost"),
    "Viewings by month, with how many leads had one": _monthly(
        "viewings", "scheduled_at", "count(DISTINCT lead_id) AS leads"
    ),
    "Tenancies that began in each month, with their rent": _monthly(
        "tenancies", "starts_on", "round(avg(monthly_rent)) AS rent"
    ),
    "Tenancies that end in each month, with their rent": _monthly(
        "tenancies", "ends_on", "sum(monthly_rent) AS rent"
    ),
    "The ten busiest weeks for chats": _grouped("conversations", _WEEK),
    "How often the bot answered from each FAQ": _grouped("messages", "$faq_id"),
    "The FAQs, with their topics": (
        "faq",
        {"collection": "faqs", "fields": ["topic", "question"], "limit": 10},
    ),
    "The ten dearest flats": ("lettings", "SELECT * FROM units ORDER BY monthly_rent DESC, id LIMIT 10"),
    "The ten newest leads": (
        "lettings",
        "SELECT name, channel, status, budget FROM leads ORDER BY created_at DESC LIMIT 10",
    ),
}
TURNS = {
    "How have our leads moved, month by month?": [0],
    "What do people ask the bot, and when are chats busiest?": [5, 6, 7],
    "What have repairs cost us lately?": [1],
    "Compare viewings, new tenancies and leads over the year": [0, 2, 3],
    "Which are our most expensive flats?": [8],
    "Are tenancies ending faster than they start, and what about repairs?": [1, 3, 4],
    "Who are our newest leads?": [9],
    "Do busy chat weeks lead to viewings? Which FAQs come up?": [2, 5, 6],
    "How much rent comes up for renewal each month?": [4],
    "Give me an overview of flats, FAQs and fresh leads": [7, 8, 9],
}


def padded(say: Say, tokens: int) -> Say:
    """With as much thinking or text as brings it to this many tokens."""
    written = len(say.text) + sum(len(json.dumps(call.arguments)) for call in say.calls)
    filler = ("Each part is worth a closer look. " * 99)[: max(0, tokens * BYTES_PER_TOKEN - written)]
    return Say(calls=say.calls, thinking=filler) if say.calls else Say(say.text + filler)


def play(prompt: Prompt) -> Say:
    if "finalize" not in prompt.tool_names:
        asking = Call("query", dict(zip(("source", "query"), QUERIES[prompt.question], strict=True)))
        spent = -(-len(json.dumps(asking.arguments)) // BYTES_PER_TOKEN)
        return (
            padded(Say("The result has it. "), CLONE_TOKENS - spent)
            if prompt.calls_so_far
            else Say(calls=[asking])
        )
    goals = [list(QUERIES)[number] for number in TURNS[prompt.question]]
    if prompt.calls_so_far:
        cited = "".join(
            f"[{id}]" for id in re.findall(r"^Result (r\d+) from \w+: 10 rows", prompt.tool_results[0], re.M)
        )
        assert cited.count("[") == len(goals), prompt.tool_results
        answer = f"Here is what the data shows {cited}. " + "It is a steady picture on the whole. " * 20
        return padded(Say(calls=[Call("finalize", {"answer": answer})]), BRAIN_TOKENS - 150)
    if len(goals) == 1:
        return padded(
            Say(calls=[Call("query", dict(zip(("source", "query"), QUERIES[goals[0]], strict=True)))]), 150
        )
    tasks = [{"source": QUERIES[goal][0], "goal": goal} for goal in goals]
    return padded(Say(calls=[Call("delegate", {"tasks": tasks})]), 150)


def choose(prompt: Prompt) -> Say:
    return Say(
        json.dumps(
            {"chosen": ["skill:periods"] if re.search("month by month|Compare", prompt.question) else []}
        )
    )


def converse(stack: Any) -> list[dict[str, Any]]:
    client = stack.client("harbour", "owner@harbour.example")
    conversation = client.conversation()
    runs = [client.ask(question, conversation) for question in TURNS]
    assert all(run["status"] == "done" and not run["partial"] for run in runs), runs
    client.http.delete(f"conversations/{conversation}")
    return [run["usage"] for run in runs]


def brain_tokens(turns: list[dict[str, Any]]) -> dict[str, int]:
    calls = [call for usage in turns for call in usage["by_call"] if call["purpose"] == "brain"]
    return {name: sum(call[name] for call in calls) for name in (*INPUT_KINDS, "output_tokens")}


def input_cost(turns: list[dict[str, Any]]) -> float:
    price = list_price(settings.DESCANT_BRAIN_MODEL)
    assert price
    uncached, read, written = (brain_tokens(turns)[name] for name in INPUT_KINDS)
    return float(price.of(Usage(uncached, read, written)))


def warm_tokens(turns: list[dict[str, Any]]) -> float:
    return mean(sum(usage[name] for name in (*INPUT_KINDS, "output_tokens")) for usage in turns[1:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--show", action="store_true", help="print the last request of the brain and of a clone"
    )
    show = parser.parse_args().show
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"  # For the embedding model's folder.
    with throwaway_stack("mongo", "milvus") as (stack, urls), crm.serving() as crm_url:
        tables = company.generate(now := timezone.now())
        sources = {
            "DESCANT_DEMO_POSTGRES_URL": postgres.load(urls["postgres"], tables, "benchmark"),
            "DESCANT_DEMO_MONGO_URL": mongo.load(
                urls["mongo"], enquiries.documents(tables["leads"], now), "benchmark"
            ),
            "DESCANT_DEMO_MILVUS_URL": milvus.load(urls["milvus"], enquiries.faqs()),
            "DESCANT_DEMO_CRM_URL": crm_url,
            "DESCANT_DEMO_DIARY_URL": "http://127.0.0.1/unused",  # No question here calls it.
        }
        stack.descant("apply", files("config.ops.demo") / "descant.yaml", env=sources)
        stack.script, stack.selector = play, choose
        cached = converse(stack)
        if show:
            print(*(json.dumps(prompt.body, indent=1, ensure_ascii=False) for prompt in stack.requests[-2:]))
        stack.kill("worker")
        stack.start("worker", DESCANT_PROMPT_CACHING="false")
        uncached = converse(stack)
        stack.kill("worker")
        stack.start("worker", **OLDER)
        older = converse(stack)
    print("Simulated. Turn, the brain's tokens (uncached, read, written, output), and the whole turn's cost:")
    for number, usage in enumerate(cached, 1):
        print(
            f"{number:4}",
            *(f"{count:7,}" for count in brain_tokens([usage]).values()),
            f"  ${usage['cost_usd']:.4f}",
        )
    warm = brain_tokens(cached[1:])
    share = warm["cache_read_tokens"] / sum(warm[name] for name in INPUT_KINDS)
    ratio, cost = (
        input_cost(cached[1:]) / input_cost(uncached[1:]),
        mean(usage["cost_usd"] for usage in cached[1:]),
    )
    print(
        f"Warm turns: {share:.1%} of the brain's input read from cache, at {ratio:.3f} times its uncached cost."
    )
    print(f"A warm turn averages ${cost:.4f}; all ten, ${mean(usage['cost_usd'] for usage in cached):.4f}.")
    print(f"With caching off, a turn averages ${mean(usage['cost_usd'] for usage in uncached):.4f}.")
    print(
        f"A warm turn has {warm_tokens(cached):,.0f} tokens. With the newer tokenizer: ${cost * NEWER_TOKENIZER:.4f}."
    )
    print(f"On the older models, a warm turn averages ${mean(usage['cost_usd'] for usage in older[1:]):.4f}.")
    return not (share >= 0.9 and ratio <= 0.25 and cost <= 0.015)


if __name__ == "__main__":
    sys.exit(main())
