"""Answers a verified question without a model: through the guard, cited and checked like any other."""

import logging
import time
from functools import partial
from zoneinfo import ZoneInfo

from django.conf import settings

from agents.harness.events import EventType
from agents.harness.results import Found
from agents.models import Run
from agents.runs import lifecycle
from agents.runs.answer import checking
from agents.runs.briefing.history import earlier_runs
from agents.runs.durability.leases import Lease
from agents.runs.results import StepResults
from agents.runs.transcript import storage
from agents.tools.query import Query
from agents.verified import filling, library
from agents.verified.matching import Pattern, Value
from datasources.stores.errors import StoreError
from datasources.stores.scopes import scope_of, scopes_of
from workspace.common.errors import Problem
from workspace.files.reading import Files
from workspace.knowledge import recall
from workspace.runtime.stop import Stopped

logger = logging.getLogger(__name__)

QUESTION_CHARS = 400


def answer(lease: Lease, results: StepResults) -> bool:
    """False if an engine must answer instead."""
    run = lease.run
    if not run.may_use_verified or len(run.question) > QUESTION_CHARS:
        return False
    try:
        if not (match := _match(lease)):
            return False
        pattern, values = match
        query = Query(run.member, run.id, lease.stop, settings.DESCANT_RESULT_ROWS)
        found, timings = {}, {}
        for name, each in pattern.entry.queries.items():
            started, kind = time.monotonic(), scope_of(run.member, each.source).source.kind
            filled = filling.filled_query(kind, each.query, values, run.member.tenant.timezone)
            found[name] = query.found(each.source, filled)
            timings[name] = round((time.monotonic() - started) * 1000)
        if not (filling.has_rows(pattern.entry, found) or pattern.entry.empty):
            return False
    except (Problem, StoreError, Stopped) as error:
        logger.warning(
            "A verified query failed in run %s, so an engine answers: %s", run.id, type(error).__name__
        )
        return False
    _deliver(lease, results, pattern, values, found, timings)
    return True


def _match(lease: Lease) -> tuple[Pattern, dict[str, Value]] | None:
    run = lease.run
    alike = [each for each in library.patterns_of(run.member) if each.likeness(run.question) >= 0.5]
    if not alike:
        return None
    scopes = scopes_of(run.member)
    today = run.created_at.astimezone(ZoneInfo(run.member.tenant.timezone)).date()
    choices = partial(library.choices_of, run.member, lease.stop)
    matches = [
        (pattern, values)
        for pattern in alike
        if library.is_within(scopes, pattern.entry)
        and (values := pattern.match(run.question, today, choices)) is not None
    ]
    # With two, neither is certain. A later step means that an engine has already begun.
    if len(matches) != 1 or run.steps.count() != 1 or run.messages.exists():
        return None
    return None if _could_be_narrowed(run, matches[0][0]) else matches[0]


def _could_be_narrowed(run: Run, pattern: Pattern) -> bool:
    """Only a model can tell whether "just Leeds, please", said earlier or remembered, bears on this question."""
    if Files(run.member).lasting_sizes() or recall.has_standing(run.member):
        return True
    # An earlier verified question is harmless unless it picked out something that this one leaves open.
    harmless = {pattern.name} | {
        each.name
        for each in library.patterns_of(run.member)
        if all(parameter.type != "name" for parameter in each.entry.parameters.values())
    }
    earlier = earlier_runs(run).values_list("answer", flat=True)
    return any((answer or {}).get("verified_query") not in harmless for answer in earlier)


def _deliver(
    lease: Lease,
    results: StepResults,
    pattern: Pattern,
    values: dict[str, Value],
    found: dict[str, Found],
    timings: dict[str, int],
) -> None:
    run = lease.run
    with lease.changing() as change:
        stored = {name: results.save(change, each) for name, each in found.items()}
        for name, result in stored.items():
            call = {"id": name, "tool": Query.name, "clone": None}
            change.emit(
                run,
                EventType.TOOL_CALL,
                call | {"arguments": {"source": result.source, "query": result.query}},
            )
            rows = {"result": result.id, "row_count": len(result.rows), "truncated": result.truncated}
            change.emit(run, EventType.TOOL_RESULT, call | {"error": None, "ms": timings[name], **rows})
        text = filling.filled_answer(pattern.entry, values, stored)
        event = checking.as_event(checking.checked(run, text, results, *map(str, values.values())))
        event |= {"options": None, "partial": False, "engine": "verified", "verified_query": pattern.name}
        if run.engine == Run.Engine.BRAIN:
            storage.add_exchange(run, stored.values(), event["answer"])
        lease.finish(change)
        lifecycle.deliver(change, run, event | {"files": []})
