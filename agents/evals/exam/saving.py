"""A real conversation as an item. The queries behind its last answer become the gold."""

import re
from typing import Any
from uuid import UUID

from agents.evals.exam import graders
from agents.evals.exam.marking import reply_of, results_of
from agents.evals.exam.schema import MAX_TURNS, Item
from agents.harness.results import Found
from agents.models import Conversation, Run
from datasources.stores.lists import lists_in
from datasources.stores.scopes import scopes_of
from workspace.common.errors import NotFound, Problem
from workspace.tenants.actions import operator_of


def item_from(id: UUID) -> dict[str, Any]:
    """`id` is a conversation's, or that of the run at which to stop."""
    last = Run.objects.filter(pk=id).first()
    if not (conversation := last.conversation if last else Conversation.objects.filter(pk=id).first()):
        raise NotFound(f"There is no conversation or run {id}.")
    answered = (
        conversation.runs.filter(status=Run.Status.DONE)
        .exclude(kind__in=[Run.Kind.RELAY, Run.Kind.DECISION])
        .order_by("created_at")
    )
    runs = list(answered.filter(created_at__lte=last.created_at) if last else answered)
    if not runs or (last and runs[-1] != last):
        raise Problem("It has no answer to save.")
    if len(runs) > MAX_TURNS:
        raise Problem(f"An item has at most {MAX_TURNS} turns. Give the id of an earlier run.")
    tenant, results = conversation.member.tenant, results_of(conversation)
    ask, reply = [run.question for run in runs], reply_of(runs[-1], results)
    item: dict[str, Any] = {"id": f"saved-{runs[-1].id.hex[:8]}", "kind": "saved", "tenant": tenant.slug}
    item["ask"] = ask if ask[1:] else ask[0]
    sources = {scope.source.name for scope in scopes_of(operator_of(tenant))}
    cited = [citation["id"] for citation in runs[-1].answer["citations"]]
    if reading := _reading(cited, results, sources):
        gold, tables = reading
        # An answer that gave only some of its rows can still be held to all of them.
        states_all = not graders.against_gold(Item.model_validate(item | gold), reply, tables)
        return item | gold | ({} if states_all else {"match": "rows"})
    for expect, grader in (("question", graders.as_question), ("decline", graders.as_refusal)):
        if not grader(reply):
            return item | {"expect": expect}
    raise Problem(
        "Its last answer cites no whole query, asks nothing and declines nothing, so it can't be graded."
    )


def _reading(
    cited: list[str], results: dict[str, Found], sources: set[str]
) -> tuple[dict[str, Any], list[Found]] | None:
    # A query that takes a list from another result can't be run on its own.
    queried = {
        id: each
        for id, each in results.items()
        if each.source in sources and not each.truncated and not lists_in(each.query)
    }

    def gold(ids: list[str], named: bool = False) -> list[dict[str, Any]]:
        return [
            {**({"id": id} if named else {}), "source": queried[id].source, "query": queried[id].query}
            for id in ids
        ]

    def inputs(id: str) -> list[str]:
        return list(dict.fromkeys(re.findall(r"\br\d+\b", str(results[id].query))))

    for id in reversed(cited):
        if results[id].source == "combine" and set(inputs(id)) <= queried.keys():
            return {"gold": gold(inputs(id), named=True), "join": results[id].query}, [results[id]]
    ids = [id for id in cited if id in queried]
    return ({"gold": gold(ids)}, [queried[id] for id in ids]) if ids else None
