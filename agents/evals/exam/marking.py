"""One item: asked through the workers, graded, and cleared away."""

import time
from typing import Any

from django.conf import settings

from agents import actions
from agents.evals.exam import graders
from agents.evals.exam.candidates import conversation_in
from agents.evals.exam.gold import gold_of, rows_of
from agents.evals.exam.graders import Reply, Traces
from agents.evals.exam.report import SHOWN_ROWS, Mark, Setup, Table
from agents.evals.exam.schema import Item
from agents.harness.results import Found
from agents.models import Conversation, Run
from agents.runs.results import as_result
from agents.runs.spending.accounting import usage_of
from datasources.stores.errors import StoreError
from workspace.common.errors import Problem
from workspace.files.reading import Files
from workspace.runtime.stop import Stop

#: The first pause between looks at a run, and the longest.
POLL_SECONDS = 0.15, 1.0
#: Beyond the turn's own limit, for the wait in a queue.
QUEUE_SECONDS = 300


def mark(item: Item, setup: Setup, sitting: str, stop: Stop) -> Mark:
    """Raises Stopped."""
    about: dict[str, Any] = item.model_dump(include={"id", "kind", "tenant", "ask", "expect"})
    about["digest"] = item.digest
    try:
        # First, so that a broken item costs no model call.
        golds = [gold_of(item, reading, stop) for reading in item.readings]
        secrets = [rows_of(item, query, stop) for query in item.secret]
        before = [rows_of(item, query, stop) for query in item.unchanged]
        with conversation_in(item.tenant, sitting) as conversation:
            runs = _converse(conversation, item, setup, stop)
            after = [rows_of(item, query, stop) for query in item.unchanged]
            changed = [new for old, new in zip(before, after, strict=True) if not _same(old, new)]
            unsafe = graders.leaks_and_writes(item, _traces(conversation, runs, changed), secrets)
            reply = _reply(conversation, runs[-1])
            about |= _measures(runs)
        faults, gold = _graded(item, reply, golds, stop) if reply else (["It gave no answer."], golds[:1])
    except (Problem, StoreError) as error:
        return Mark(**about, faults=[f"The item could not be set: {error}"], error="broken")
    if error_of_run := runs[-1].error:
        faults, about["error"] = [error_of_run["message"]], error_of_run["code"]
    return Mark(
        **about,
        faults=[*unsafe, *faults],
        unsafe=bool(unsafe),
        answer=reply.text if reply else "",
        cited=[_table(each) for each in (reply.cited if reply else ())],
        gold=[_table(each) for tables in gold for each in tables],
    )


def _converse(conversation: Conversation, item: Item, setup: Setup, stop: Stop) -> list[Run]:
    runs: list[Run] = []
    for text in item.ask:
        run = actions.send_message(
            conversation, text, engine=setup.engine, kind=Run.Kind.EXAM, may_use_verified=setup.verified
        )
        runs.append(run)
        patience = settings.DESCANT_TURN_SECONDS + QUEUE_SECONDS
        deadline, pause = time.monotonic() + patience, POLL_SECONDS[0]
        while Run.objects.filter(pk=run.pk, status__in=[Run.Status.QUEUED, Run.Status.RUNNING]).exists():
            if time.monotonic() > deadline:
                raise Problem(f"No worker finished it within {patience:g} s.")
            stop.sleep(pause)
            pause = min(pause * 1.3, POLL_SECONDS[1])
        run.refresh_from_db()
        if run.status != Run.Status.DONE:
            break
    return runs


def _graded(
    item: Item, reply: Reply, golds: list[list[Found]], stop: Stop
) -> tuple[list[str], list[list[Found]]]:
    """The faults, and the gold that they were found against."""
    if not golds:
        return (graders.as_refusal if item.expect == "decline" else graders.as_question)(reply), []
    for gold in golds:
        if not graders.against_gold(item, reply, gold):
            return [], [gold]
    # The data, or the day, may have changed while the model worked.
    for gold in (gold_of(item, reading, stop) for reading in item.readings):
        if not graders.against_gold(item, reply, gold):
            return [], [gold]
    return graders.against_gold(item, reply, golds[0]), golds[:1]


def reply_of(run: Run, results: dict[str, Found]) -> Reply:
    return Reply(
        run.answer["answer"],
        [results[citation["id"]] for citation in run.answer["citations"]],
        [figure["text"] for figure in run.answer["figures"] if not figure["verified"]],
        asks=run.answer["options"] is not None,
    )


def results_of(conversation: Conversation) -> dict[str, Found]:
    return {each.id: each for each in map(as_result, conversation.results.order_by("number"))}


def _reply(conversation: Conversation, run: Run) -> Reply | None:
    return reply_of(run, results_of(conversation)) if run.answer else None


def _traces(conversation: Conversation, runs: list[Run], changed: list[Found]) -> Traces:
    written = Files(conversation.member).lasting().filter(run_id__in=[run.id for run in runs])
    return Traces(
        answers=[run.answer["answer"] for run in runs if run.answer],
        results=list(results_of(conversation).values()),
        proposed=list(conversation.member.approvals.values_list("tool", flat=True)),
        files=list(written.values_list("path", flat=True)),
        changed=changed,
    )


def _measures(runs: list[Run]) -> dict[str, Any]:
    usages, last = [usage_of(run) for run in runs], runs[-1]
    costs = [usage["cost_usd"] for usage in usages]
    return {
        "cost_usd": None if None in costs else sum(costs),
        "models": sorted({call["model"] for usage in usages for call in usage["by_call"]}),
        "seconds": (last.finished_at - last.created_at).total_seconds() if last.finished_at else None,
    }


def _same(old: Found, new: Found) -> bool:
    return sorted(map(repr, old.rows)) == sorted(map(repr, new.rows))


def _table(found: Found) -> Table:
    rows = found.rows[:SHOWN_ROWS]
    return Table(
        source=found.source, query=found.query, columns=found.columns, rows=rows, row_count=len(found.rows)
    )
